"""Subtracts the background from one scan and follows its picocavity lines."""

from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import files_of, load_autoencoder
from inference.background.noise import Scaling
from inference.background.opening import CHECKPOINTS
from inference.background.scale import line_width_px
from inference.block import UNUSABLE, Block
from inference.compiling import announcing_compilation
from inference.tracking.follower import Follower, Scaled
from inference.tracking.ledger import Ledger
from inference.tracking.results import LATE_FRAMES, OPENING_FRAMES, PEAK, Tracking
from inference.tracking.settings import TrackingSettings

CHUNK_FRAMES = 64  # scaled at a time, which keeps them in the processor's cache
KEPT_TIMES = OPENING_FRAMES + CHUNK_FRAMES + LATE_FRAMES
FEWEST_POINTS = 16
FEWEST_CLEAR_FRAMES = 12
UNANNOUNCED_FRAMES = 4  # an event may have begun in the newest frames without being known yet
NOTICE_FRAMES = 24  # the sample is judged from this many, or from all of a shorter scan
NOT_FITTED = (
    "The autoencoder does not fit this sample or axis, so the background is learnt from the scan "
    "alone. A line that is there from the first frame is found only once it moves or blinks. "
    "`ramanlive train background` makes a model for your sample."
)


class Tracker:
    """One for each scan. Causal, and exactly independent of how frames are cut into blocks.

    At each checkpoint of the opening, the background is estimated from all frames so far and they
    are tracked again, so that lines which were at first taken for background are reported in full.
    """

    def __init__(self, axis: Axis, settings: TrackingSettings) -> None:
        self._axis = axis
        self._autoencoder = load_autoencoder(settings.background)
        self._ledger = Ledger(line_width_px(axis))
        self._scaling: Scaling | None = None  # set by the first usable frame
        self._first_frame = self._n_frames = 0  # the run's number for that frame; and frames since
        # The opening's frames until it is over, and room for their residuals.
        frames, valid, self._scratch = np.empty((3, OPENING_FRAMES, len(axis)), np.float32)
        self._opening: Scaled | None = Scaled(frames, valid, np.empty(OPENING_FRAMES, bool))
        self._times_s = np.zeros(KEPT_TIMES)
        self._pixels = np.arange(len(axis), dtype=np.float64)
        self._peaks: list[bytes] = []
        self._notices: list[str] = []
        self._is_judged = False

    def process(self, block: Block) -> Tracking:
        residual, noise = np.empty_like(block.spectra), np.ones(len(block), np.float32)
        usable = (block.flags & int(UNUSABLE) == 0) & (len(self._axis) >= FEWEST_POINTS)
        start = 0
        if self._scaling is None:
            start = int(usable.argmax()) if usable.any() else len(block)
            residual[:start] = 0
            if start < len(block):
                self._scaling = Scaling.of(block.spectra[start])
                self._first_frame = block.first_frame + start
        while self._scaling and start < len(block):
            ahead = (n - self._n_frames for n in CHECKPOINTS if n > self._n_frames)
            rows = slice(start, start + min(next(ahead, CHUNK_FRAMES), CHUNK_FRAMES))
            saturated = None if block.saturated is None else block.saturated[rows]
            scaled = Scaled(*self._scaling.apply(block.spectra[rows], saturated), usable[rows])
            numbers = self._n_frames + np.arange(len(scaled.frames))
            self._times_s[numbers % KEPT_TIMES] = block.time_s[rows]
            self._advance(scaled, residual[rows], noise[rows])
            residual[rows] *= self._scaling.counts
            noise[rows] *= self._scaling.counts
            start += len(numbers)
        self._ledger.close_events(self._n_frames - 1)
        return self._news(residual, noise)

    def finish(self) -> Tracking:
        if self._scaling:
            if self._opening and (self._n_frames not in CHECKPOINTS or not self._is_judged):
                self._reopen(self._opening, is_last=True)
            self._enter(self._follower.finish())
            self._ledger.close_all()
        return self._news(np.empty((0, len(self._axis)), np.float32), np.empty(0, np.float32))

    def _advance(self, scaled: Scaled, residual: Array, noise: Array) -> None:
        """Take frames that go no further than the next checkpoint."""
        first, self._n_frames = self._n_frames, self._n_frames + len(scaled.frames)
        if self._opening is None:
            self._enter(self._follower.follow(scaled, True, residual, noise))
            self._ledger.forget_tracks(but=self._follower.live_ids)
            return
        for kept, new in zip(self._opening, scaled, strict=True):
            kept[first : self._n_frames] = new
        # A checkpoint's own frame is tracked with the new estimate.
        is_checkpoint = self._n_frames in CHECKPOINTS
        if n_before := len(scaled.frames) - is_checkpoint:
            self._enter(self._follower.follow(scaled.rows(slice(n_before)), False, residual, noise))
        if is_checkpoint:
            residual[-1], noise[-1] = self._reopen(self._opening, is_last=False)
        if self._n_frames == OPENING_FRAMES:
            self._opening = None

    def _reopen(self, opening: Scaled, is_last: bool) -> tuple[Array, float]:
        """Track the opening again from a new estimate. Returns its last residual and noise."""
        opening = opening.rows(slice(self._n_frames))
        # An event that was seen to begin is no part of the background, if enough frames remain.
        is_clear = opening.usable & self._ledger.without_late_events(self._n_frames, CHECKPOINTS[1])
        is_clear[-UNANNOUNCED_FRAMES:] = False
        used = is_clear if is_clear.sum() >= FEWEST_CLEAR_FRAMES else opening.usable
        self._follower = Follower(
            opening if used.all() else opening.rows(used), self._axis, self._autoencoder
        )
        if not self._is_judged and (is_last or self._n_frames >= NOTICE_FRAMES):
            self._is_judged = True
            # A dead particle has no bands to judge by.
            is_dark = self._follower.background.scalars[0]["is_dark"]
            self._notices += [] if self._follower.is_fitted or is_dark else [NOT_FITTED]
        residual, noise = self._scratch[: self._n_frames], np.empty(self._n_frames, np.float32)
        rows = self._follower.follow(opening, False, residual, noise)
        self._ledger.recognise(rows)
        self._enter(rows)
        return residual[-1], noise[-1]

    def _enter(self, rows: Array) -> None:
        if not (len(rows) and self._scaling):
            return
        kept, numbers = self._ledger.enter(rows)
        rows, peaks = rows.take(kept), np.empty(len(kept), PEAK)
        position, half = rows["position"], rows["width"] / 2
        low, high = np.maximum(position - half, 0), np.minimum(position + half, self._pixels[-1])
        x_low, x, x_high = np.interp([low, position, high], self._pixels, self._axis.values)
        peaks["frame"] = self._first_frame + rows["frame"]
        peaks["time_s"] = self._times_s[rows["frame"] % KEPT_TIMES]
        peaks["event"], peaks["track"] = numbers.T
        peaks["position"], peaks["snr"] = x, rows["snr"]
        peaks["fwhm"] = np.abs(x_high - x_low) * rows["width"] / (high - low)
        peaks["height"] = rows["height"] * self._scaling.counts
        self._peaks.append(peaks.tobytes())

    def _news(self, residual: Array, noise: Array) -> Tracking:
        peaks = np.frombuffer(bytearray().join(self._peaks), PEAK)
        notices, self._notices, self._peaks = self._notices, [], []
        signal_snr = self._follower.signal_snr if self._scaling else 0.0
        events = self._ledger.take_changes(self._first_frame)
        return Tracking(peaks, events, residual, noise, signal_snr, notices)


def model_files(settings: TrackingSettings) -> list[Path]:
    return files_of(settings.background)


def warm_up(settings: TrackingSettings) -> None:
    """Load the model and compile the kernels, so that the first frame does not wait."""
    spectra = np.random.default_rng(0).random((2, 64), np.float32)
    tracker = Tracker(Axis(np.arange(64.0), "pixel"), settings)
    with announcing_compilation():
        tracker.process(Block(0, spectra, np.zeros(2), np.zeros(2, np.uint8)))
        tracker.finish()
