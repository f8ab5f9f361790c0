"""Subtracts the background from one scan and follows its picocavity lines."""

from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import files_of, load_autoencoder
from inference.background.first_estimate import estimate_background
from inference.background.noise import Scaling
from inference.background.opening import CHECKPOINTS
from inference.background.scale import line_width_px
from inference.block import UNUSABLE, Block
from inference.tracking.frames import report_held, track_frames
from inference.tracking.ledger import Ledger
from inference.tracking.results import LATE_FRAMES, OPENING_FRAMES, PEAK, Tracking
from inference.tracking.settings import TrackingSettings
from inference.tracking.state import CONFIRMED, MOST_ROWS_PER_FRAME, ROW, new_tracks

CHUNK_FRAMES = 64  # scaled at a time, which keeps them in the processor's cache
KEPT_TIMES = OPENING_FRAMES + CHUNK_FRAMES + LATE_FRAMES
FEWEST_POINTS = 16
NOTICE_FRAMES = 12  # the sample is judged from this many, or from all of a shorter scan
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
        self._axis, self._width_px = axis, line_width_px(axis)
        self._autoencoder = load_autoencoder(settings.background)
        self._ledger = Ledger(self._width_px)
        self._scaling: Scaling | None = None  # set by the first usable frame
        self._first_frame = self._n_frames = 0  # the run's number for that frame; and frames since
        self._opening: list[tuple[Array, Array, Array]] = []  # frames, sound, usable
        self._times_s = np.zeros(KEPT_TIMES)
        self._rows = np.empty(2 * MOST_ROWS_PER_FRAME, ROW)
        self._all_sound = np.ones((1, len(axis)), np.float32)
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
            sound = self._all_sound if block.saturated is None else ~block.saturated[rows]
            frames = self._scaling.apply(block.spectra[rows])
            numbers = self._n_frames + np.arange(len(frames))
            self._times_s[numbers % KEPT_TIMES] = block.time_s[rows]
            self._advance(
                frames, np.asarray(sound, np.float32), usable[rows], residual[rows], noise[rows]
            )
            residual[rows] *= self._scaling.counts
            noise[rows] *= self._scaling.counts
            start += len(frames)
        self._ledger.close_events(self._n_frames - 1)
        return self._news(residual, noise)

    def finish(self) -> Tracking:
        if self._scaling:
            if self._opening and (self._n_frames not in CHECKPOINTS or not self._is_judged):
                self._reopen(is_last=True)
            report_held(self._tracks, self._rows)
            self._enter(self._rows[: self._tracks.counters["n_rows"][0]])
            self._ledger.close_all()
        return self._news(np.empty((0, len(self._axis)), np.float32), np.empty(0, np.float32))

    def _advance(
        self, frames: Array, sound: Array, usable: Array, residual: Array, noise: Array
    ) -> None:
        """Take frames that go no further than the next checkpoint."""
        is_opening = self._n_frames < OPENING_FRAMES
        self._n_frames += len(frames)
        if is_opening:
            self._opening.append((frames, np.broadcast_to(sound, frames.shape), usable))
        # A checkpoint's own frame is tracked with the new estimate.
        n_plain = len(frames) - (self._n_frames in CHECKPOINTS)
        if n_plain:
            self._enter(
                self._track(frames[:n_plain], sound, usable, not is_opening, residual, noise)
            )
            if not is_opening:
                tracks = self._tracks.tracks
                self._ledger.forget_tracks(
                    but=set(tracks["id"][tracks["status"] == CONFIRMED].tolist())
                )
        if n_plain < len(frames):
            residual[-1], noise[-1] = self._reopen(is_last=False)

    def _reopen(self, is_last: bool) -> tuple[Array, float]:
        """Track the opening again from a new estimate. Returns its last residual and noise."""
        frames, sound, usable = (
            np.concatenate(parts) for parts in zip(*self._opening, strict=True)
        )
        if self._n_frames == OPENING_FRAMES:
            self._opening.clear()
        self._background, self._not_hot, is_fitted = estimate_background(
            frames[usable], sound[usable], self._axis, self._autoencoder
        )
        if not self._is_judged and (is_last or self._n_frames >= NOTICE_FRAMES):
            self._is_judged = True
            self._notices += [] if is_fitted else [NOT_FITTED]
        self._tracks = new_tracks(len(self._axis), self._width_px)
        residual, noise = np.empty_like(frames), np.empty(len(frames), np.float32)
        rows = self._track(frames, sound, usable, False, residual, noise)
        self._ledger.recognise(rows)
        self._enter(rows)
        return residual[-1], noise[-1]

    def _track(
        self,
        frames: Array,
        sound: Array,
        usable: Array,
        is_learning: bool,
        residual: Array,
        noise: Array,
    ) -> Array:
        sound, found, start = np.multiply(sound, self._not_hot, order="C"), [], 0
        while start < len(frames):
            rest = (frames[start:], sound[start % len(sound) :], usable[start:])
            outputs = (residual[start:], noise[start:], self._rows)
            start += track_frames(self._background, self._tracks, *rest, is_learning, *outputs)
            found.append(self._rows[: self._tracks.counters["n_rows"][0]].tobytes())
        return np.frombuffer(b"".join(found), ROW)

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
        signal_snr = 0.0
        if self._scaling:
            (scalars,) = self._background.scalars
            signal_snr = max(
                float(scalars["gain"] * self._background.bands.max() / scalars["noise"]), 0
            )
        events = self._ledger.take_changes(self._first_frame)
        return Tracking(peaks, events, residual, noise, signal_snr, notices)


def model_files(settings: TrackingSettings) -> list[Path]:
    return files_of(settings.background)


def warm_up(settings: TrackingSettings) -> None:
    """Load the model and compile the kernels, so that the first frame does not wait."""
    spectra = np.random.default_rng(0).random((2, 64), np.float32)
    tracker = Tracker(Axis(np.arange(64.0), "pixel"), settings)
    tracker.process(Block(0, spectra, np.zeros(2), np.zeros(2, np.uint8)))
    tracker.finish()
