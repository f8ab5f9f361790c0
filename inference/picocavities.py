"""The picocavity analysis of one scan: tracks, then pair labels and event spectra."""

from pathlib import Path

import numpy as np

from acquisition.axis import Axis
from inference.block import Block
from inference.configurations import labeller
from inference.correlation import correlator
from inference.half_precision import in_noise_units
from inference.results import Results
from inference.settings import AnalysisSettings
from inference.tracking import tracker


def model_files(settings: AnalysisSettings) -> list[Path]:
    return [
        *tracker.model_files(settings.tracking),
        *correlator.model_files(settings.correlation),
        *labeller.model_files(settings.configurations),
    ]


class Picocavities:
    def __init__(self, settings: AnalysisSettings, keep_residual: bool) -> None:
        tracker.warm_up(settings.tracking)
        correlator.warm_up(settings.correlation)
        labeller.warm_up(settings.configurations)
        if keep_residual:
            in_noise_units(np.zeros((1, 1), np.float32), np.ones(1, np.float32))
        self._settings, self._keep_residual = settings, keep_residual
        self.signal_snr = 0.0

    def start(self, axis: Axis) -> None:
        self._tracker = tracker.Tracker(axis, self._settings.tracking)
        self._correlator = correlator.Correlator(self._settings.correlation)
        self._labeller = labeller.EventLabeller(axis, self._settings.configurations)

    def process(self, block: Block) -> Results:
        """An empty block ends the scan."""
        tracking = self._tracker.process(block) if len(block) else self._tracker.finish()
        self.signal_snr = float(tracking.signal_snr)
        return Results(
            block.time_s,
            block.flags,
            residual_snr=in_noise_units(tracking.residual, tracking.noise)
            if self._keep_residual
            else None,
            noise=tracking.noise,
            peaks=tracking.peaks,
            events=tracking.events,
            pairs=self._correlator.process(block, tracking),
            event_spectra=self._labeller.process(block, tracking),
            notices=list(tracking.notices),
        )
