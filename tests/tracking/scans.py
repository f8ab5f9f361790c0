"""Scans with one awkward thing in each."""

import numpy as np

from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.events import Picocavity, wander
from simulators.scenes.picocavity.particle import camera_axis

AXIS = camera_axis(800, 200, 1750)


def event(first_frame, n_frames, centres=(880, 1160, 1400), height=0.35, seed=0):
    """Lines that wander by 2.5 cm-1 and blink by a quarter."""
    rng = np.random.default_rng(seed)
    shape = (n_frames, len(centres))
    return Picocavity(
        first_frame,
        position_cm1=np.array(centres) + 2.5 * wander(rng, shape, 6),
        height=height * np.exp(0.25 * wander(rng, shape, 1)),
        fwhm_cm1=np.full(len(centres), 8.0),
        coupling=np.zeros(len(centres), int),
    )


def scan(*events, n_frames=300, seed=1, top_counts=800, axis=AXIS, **options):
    scene = PicocavityScene(seed, axis=axis, top_counts=top_counts, events=events, **options)
    return scene.scan(n_frames)


def band(centre_cm1, fwhm_cm1):
    return np.exp2(-4 * ((AXIS.values - centre_cm1) / fwhm_cm1) ** 2)
