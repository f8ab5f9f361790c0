"""The height or area of one band, frame by frame."""

import numpy as np

from acquisition.errors import UserError
from acquisition.items import Scan
from inference.block import UNUSABLE, Block
from inference.models.results import BandTrace
from inference.models.settings import BandSettings
from inference.preprocessing.despike import despike
from inference.preprocessing.resample import span
from inference.preprocessing.rows import project

_FLANK_SHARE = 0.15  # of the band's points, at each end, through which the baseline is drawn
_AREA_UNIT = "counts \N{MULTIPLICATION SIGN} cm⁻¹"
_MIN_POINTS = 5
_DESPIKE_MARGIN = 24  # points on each side, from which the noise is judged


class LiveBand:
    def __init__(self, settings: BandSettings) -> None:
        self._settings = settings
        blank = np.zeros((1, 2 * _DESPIKE_MARGIN), np.float32)
        project(despike(blank), blank)  # compiles the kernels before the first frame

    def start(self, scan: Scan) -> None:
        settings, x = self._settings, scan.best_axis.as_shift().values
        inside = np.flatnonzero(np.abs(x - settings.centre_cm1) <= settings.width_cm1 / 2)
        inside = inside[np.argsort(x[inside], kind="stable")]
        is_covered = x.min() < settings.centre_cm1 < x.max()
        if not is_covered or len(np.unique(x[inside])) < _MIN_POINTS:
            raise UserError(
                f"The band {settings.name} at {settings.centre_cm1:g} cm-1 has fewer than "
                f"{_MIN_POINTS} points of the axis, which covers {span(x, 'cm-1')}. Check "
                "centre_cm1, or raise width_cm1."
            )
        first = max(int(inside.min()) - _DESPIKE_MARGIN, 0)
        self._nearby = slice(first, inside.max() + 1 + _DESPIKE_MARGIN)
        self._inside = inside - first

        x, n_flank = x[inside], max(round(_FLANK_SHARE * len(inside)), 1)
        self._flanks = np.zeros((2, len(x)), np.float32)
        self._flanks[0, :n_flank] = self._flanks[1, -n_flank:] = 1 / n_flank
        low, high = self._flanks @ x
        self._rise = ((x - low) / (high - low)).astype(np.float32)
        self._steps_cm1 = np.convolve(np.diff(x), [0.5, 0.5])[None]  # the trapezoid rule

    def process(self, block: Block) -> BandTrace:
        settings = self._settings
        band = despike(block.spectra[:, self._nearby])[:, self._inside]
        left, right = np.split(project(band, self._flanks), 2, axis=1)
        band -= left + (right - left) * self._rise
        is_area = settings.measure == "area"
        value = project(band, self._steps_cm1)[:, 0] if is_area else band.max(axis=1)
        value[block.flags & np.uint8(UNUSABLE) != 0] = np.nan
        alert = np.zeros(len(value), bool)
        if settings.alert_above is not None:
            alert |= value > settings.alert_above
        if settings.alert_below is not None:
            alert |= value < settings.alert_below
        return BandTrace(settings.name, value, alert, _AREA_UNIT if is_area else "counts")
