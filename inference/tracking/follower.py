"""One pass through a scan from its first frame: a background, and the tracks on it."""

from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import Autoencoder
from inference.background.first_estimate import estimate_background
from inference.background.fit import has_lit_up
from inference.background.scale import line_width_px
from inference.tracking.frames import report_held, track_frames
from inference.tracking.state import CONFIRMED, MOST_ROWS_PER_FRAME, ROW, new_tracks


class Scaled(NamedTuple):
    """Consecutive frames as the kernels take them."""

    frames: Array  # float32 (frames, points), with a noise of about 1
    valid: Array  # likewise: 0 at saturated pixels, and 1 elsewhere
    usable: Array  # bool (frames,)

    def rows(self, which: slice | Array) -> Scaled:
        return Scaled(self.frames[which], self.valid[which], self.usable[which])


class Follower:
    def __init__(self, opening: Scaled, axis: Axis, autoencoder: Autoencoder) -> None:
        """The background is estimated from `opening`, all of whose frames are usable."""
        self._axis, self._autoencoder = axis, autoencoder
        self._estimate(opening)
        self._tracks = new_tracks(len(axis), line_width_px(axis))
        self._rows = np.empty(2 * MOST_ROWS_PER_FRAME, ROW)

    @property
    def live_ids(self) -> set[int]:
        tracks = self._tracks.tracks
        return set(tracks["id"][tracks["status"] == CONFIRMED].tolist())

    @property
    def signal_snr(self) -> float:
        (scalars,) = self.background.scalars
        return max(float(scalars["gain"] * self.background.bands.max() / scalars["noise"]), 0)

    def follow(self, scaled: Scaled, is_learning: bool, residual: Array, noise: Array) -> Array:
        """Fills in `residual` and `noise`, and returns the ROW rows that fell due."""
        found, start, n_frames = [], 0, len(scaled.frames)
        while start < n_frames:
            inputs = (*scaled.rows(slice(start, None)), is_learning)
            outputs = (residual[start:], noise[start:], self._rows)
            start += track_frames(self.background, self._tracks, *inputs, *outputs)
            found.append(self._written().tobytes())
            if start < n_frames and has_lit_up(self.background):
                self._estimate(scaled.rows(slice(start, start + 1)))
        return np.frombuffer(b"".join(found), ROW)

    def finish(self) -> Array:
        report_held(self._tracks, self._rows)
        return self._written()

    def _estimate(self, scaled: Scaled) -> None:
        self.background, self.is_fitted = estimate_background(
            scaled.frames, scaled.valid, self._axis, self._autoencoder
        )

    def _written(self) -> Array:
        return self._rows[: self._tracks.counters["n_rows"][0]]
