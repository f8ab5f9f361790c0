"""Scans in which an adatom wanders towards and away from one site."""

import numpy as np

from acquisition.items import Frames, Scan
from inference.pipeline import AnalysisSettings, Pipeline
from inference.sites.match import WINDOW_CM1, SiteRanking
from inference.sites.settings import SiteSettings
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.events import Picocavity, wander

SCAN_FRAMES = 1000
N_LINES = 8


def site_event(site, rng, first_frame, n_frames):
    """Lines follow the calculated points, and not the fits that the ranking uses.

    Which lines show is drawn by their calculated intensity, as the adatom's place varies.
    """
    gap_angstrom = rng.uniform(2.4, 2.7) + 0.12 * wander(rng, (n_frames, 1), 8)[:, 0]
    shift_cm1, intensity = (
        np.array(
            [np.interp(gap_angstrom.clip(2.2), site.distance_angstrom, each) for each in values]
        )
        for values in (np.transpose(site.shift_cm1), np.transpose(site.intensity))
    )
    centre_cm1 = shift_cm1.mean(axis=1)
    strength = intensity.mean(axis=1) * rng.lognormal(0, 1, len(centre_cm1))
    strength *= (centre_cm1 > WINDOW_CM1[0]) & (centre_cm1 < WINDOW_CM1[1])
    modes = np.argsort(-strength)[:N_LINES]
    heights = 0.6 * (strength[modes] / strength.max()) ** 0.3
    return Picocavity(
        first_frame,
        shift_cm1[modes].T + 0.3 * wander(rng, (n_frames, N_LINES), 5),
        heights * np.exp(0.25 * wander(rng, (n_frames, 1), 3)),
        rng.uniform(6, 10, N_LINES),
        np.zeros(N_LINES, int),
    )


def site_scans(site, seed, n_scans):
    rng = np.random.default_rng([seed, site.atom])
    for _ in range(n_scans):
        events = [site_event(site, rng, first, 250) for first in (100, 400, 700)]
        scene = PicocavityScene(int(rng.integers(2**31)), top_counts=2000, events=events)
        yield scene.axis, scene.frames(SCAN_FRAMES)


def rank_simulated(site, seed, n_scans, all_sites=False):
    ranking = SiteRanking(SiteSettings(all_sites=all_sites))
    pipeline = Pipeline(AnalysisSettings(), keep_residual=False)
    for axis, counts in site_scans(site, seed, n_scans):
        pipeline.start(Scan(axis), 0)
        ranking.start_scan()
        ranking.add(pipeline.process(Frames(counts, np.arange(SCAN_FRAMES) / 27)).pairs)
        ranking.add(pipeline.finish().pairs)
    return ranking.scores()
