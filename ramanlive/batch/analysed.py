"""One input after its analysis: what the report and the Python API draw on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.stored import StoredScan
from inference.results import Results
from inference.settings import AnalysisSettings
from ramanlive.batch.part import ScanSummary
from ramanlive.batch.tables import ScanResults, Tables
from ramanlive.batch.waterfall import Waterfall


@dataclass(frozen=True, eq=False)
class Analysed:
    name: str
    tables: Tables
    settings: AnalysisSettings
    file_notices: Sequence[str]
    reopen: Callable[[int], StoredScan]  # by its number, to analyse it again
    recording: Path | None = None  # if these are the results that it stored live

    @cached_property
    def notices(self) -> list[str]:
        return [*self.file_notices, *self._why_untracked(), *self.tables.notices()]

    def waterfall(self, scan: ScanResults) -> Waterfall:
        if kept := scan.part.waterfall(scan.summary):
            return kept
        from ramanlive.batch.scans import make_waterfall

        return make_waterfall(self.reopen(scan.summary.scan), self.settings)

    def residual(self, scan: ScanSummary, rows: range) -> Array:
        """Counts less the background, for these frames of a tracked scan."""
        assert scan.tracked_axis is not None
        counts = np.full((len(rows), len(scan.tracked_axis)), np.nan, np.float32)
        for first, block in self._results_around(scan, rows):
            if first >= rows.stop:
                break
            if block.residual_snr is not None and block.noise is not None:
                places = first - rows.start + np.arange(len(block))
                wanted = (places >= 0) & (places < len(rows))
                counts[places[wanted]] = block.residual_snr[wanted] * block.noise[wanted, None]
        return counts

    def _results_around(self, scan: ScanSummary, rows: range) -> Iterator[tuple[int, Results]]:
        """Blocks that cover `rows`, each with the place of its first frame in the scan."""
        if self.recording:
            from ramanlive.service.feeds import read_results

            offset = scan.first_frame
            with read_results(self.recording) as journal:
                for entry in journal.entries(offset + rows.start, offset + rows.stop, ["results"]):
                    assert isinstance(entry.item, Results)
                    yield entry.frame - offset, entry.item
            return
        from ramanlive.batch.scans import track_again

        first = 0
        for _, block in track_again(self.reopen(scan.scan), self.settings):
            yield first, block
            first += len(block)

    def _why_untracked(self) -> list[str]:
        summaries = [scan.summary for scan in self.tables.scans]
        if not self.tables.total("n_frames"):
            return ["Nothing was tracked, as it holds no frames."]
        if not self.settings.tracking.enabled:
            return ["Nothing was tracked, as the settings have tracking.enabled = false."]
        if not self.settings.tracking.maps and any(summary.kind == "map" for summary in summaries):
            return [
                "A map's points are different spots and not a kinetic scan, so it was not "
                "tracked. Give --maps to track it all the same."
            ]
        if not any(summary.kind in ("series", "map") for summary in summaries):
            return ["Nothing was tracked, as it holds single spectra and no kinetic scan."]
        return []
