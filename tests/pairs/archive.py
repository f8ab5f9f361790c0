"""Simulated events of a few recurring kinds."""

from dataclasses import replace

import numpy as np

from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.events import draw_event

EVENT_PERIOD_FRAMES = 200


def draw_kinds(rng, n_kinds):
    """The centres and relative heights of each kind's lines."""
    events = [draw_event(rng, 0, 50, 1.0) for _ in range(n_kinds)]
    return [(event.position_cm1.mean(axis=0), event.height.mean(axis=0)) for event in events]


def event_of_kind(rng, kind, first_frame, n_frames, top_height=0.5):
    """Each event moves the lines by 4 cm-1 and scales them by a factor of 1.5, typically."""
    centres, heights = kind
    lines = np.arange(len(centres))
    event = draw_event(rng, first_frame, n_frames, 1.0)
    lines %= len(event.coupling)
    position, height = event.position_cm1[:, lines], event.height[:, lines]
    heights = heights * rng.lognormal(0, 0.4, len(lines))
    return replace(
        event,
        position_cm1=position - position.mean(axis=0) + rng.normal(centres, 4),
        height=height / height.mean(axis=0) * top_height * heights / heights.max(),
        fwhm_cm1=event.fwhm_cm1[lines],
        coupling=event.coupling[lines],
    )


def scan_of_kinds(seed, kinds, **scene):
    """One event of each of `kinds` in turn."""
    rng = np.random.default_rng(seed)
    events = [
        event_of_kind(rng, kind, 120 + EVENT_PERIOD_FRAMES * n, int(rng.integers(20, 70)))
        for n, kind in enumerate(kinds)
    ]
    return PicocavityScene(seed, events=events, **scene).scan(EVENT_PERIOD_FRAMES * len(kinds))
