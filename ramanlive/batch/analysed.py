"""One input after its analysis: what the report and the Python API draw on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from inference.settings import AnalysisSettings
from ramanlive.batch.tables import ScanResults, Tables
from ramanlive.batch.waterfall import Waterfall


@dataclass(frozen=True, eq=False)
class Analysed:
    name: str
    tables: Tables
    settings: AnalysisSettings
    file_notices: Sequence[str]
    redraw: Callable[[int], Waterfall]  # analyses a scan again

    @cached_property
    def notices(self) -> list[str]:
        return [*self.file_notices, *self._why_untracked(), *self.tables.notices()]

    def waterfall(self, scan: ScanResults) -> Waterfall:
        return scan.part.waterfall(scan.summary) or self.redraw(scan.summary.scan)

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
