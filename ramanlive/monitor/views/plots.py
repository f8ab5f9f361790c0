"""Keeps one page's spectrum and waterfall up to date, sending only the rows that it lacks."""

from typing import Annotated

from msgspec import Meta, Struct

from acquisition.commands import FrameNumber
from acquisition.items import Frames
from inference.results import Results
from ramanlive.monitor.run.alerts import analysis_is_stuck
from ramanlive.monitor.run.watch import Watch
from ramanlive.monitor.views.axes import ShownAxis
from ramanlive.monitor.views.blocks import PEAK_DELAY_FRAMES, Blocks, Piece
from ramanlive.monitor.views.picture import MAX_SPAN_FRAMES, Layer, Picture, frames_per_row
from ramanlive.monitor.views.spectrum import spectrum

_AUTO_SPANS = (500, 1_000, 2_500, 5_000, 10_000)
_AUTO_SPAN_S = 15.0
_INTERLUDES = ("focus", "dark", "background")


class View(Struct, frozen=True):
    """What a page asks to see; static/js/view.js explains each field."""

    stop: FrameNumber | None = None
    frame: FrameNumber | None = None
    span: Annotated[int, Meta(ge=1, le=MAX_SPAN_FRAMES)] | None = None
    layer: Layer = "residual"
    max_rows: Annotated[int, Meta(ge=1, le=10_000)] = 400
    visible: bool = True


class Plots:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._frames_feed, self._results_feed = watch.frames(), watch.results()
        self._frames = Blocks(self._frames_feed, Frames)
        self._results = Blocks(self._results_feed, Results)
        self._axis: ShownAxis | None = None
        self._auto_span = _AUTO_SPANS[0]
        self._sent: object = None  # all that the last update depended on
        self._sent_style: object = None  # what rows must share to be joined
        self.shown = range(0)  # the frames that the page holds

    def close(self) -> None:
        self._frames_feed.close()
        self._results_feed.close()

    def update(self, view: View) -> dict[str, object]:
        """Empty when the page has it all."""
        watch = self._watch
        if not watch.acquisition.answering:
            return {}
        with_results = watch.processor.answering and not analysis_is_stuck(watch)
        stop = self._stop(view, with_results)
        frame = stop - 1 if view.frame is None else min(view.frame, stop - 1)
        span = view.span or self._span_for_rate(view)
        n_analysed = min(watch.processor.extent.n_frames, stop) if view.stop else None
        # The results that close a scan bring its last peaks, but no frames.
        progress = n_analysed if view.stop else watch.processor.extent.n_entries
        wanted = (stop, frame, span, view.layer, view.max_rows, with_results, progress)
        if stop == 0 or wanted == self._sent:
            return {}

        (raw,) = self._frames.between(frame, frame + 1)
        nearby = self._results.between(frame, frame + 1, beyond=PEAK_DELAY_FRAMES)
        reports = list(nearby) if with_results else []
        analysed = next((piece for piece in reports if piece.first < piece.stop), None)
        axis = raw.opening.item.best_axis
        if self._axis is None or (self._axis.axis is not axis and self._axis.axis != axis):
            self._axis = ShownAxis(axis)
        layer = view.layer if _has_residual(analysed, watch) else "raw"
        shown = range(max(stop - span, 0), stop)
        pool = frames_per_row(len(shown), view.max_rows, len(axis))
        is_complete = n_analysed in (None, stop)
        style = (self._axis, layer, pool, with_results, is_complete or n_analysed)
        before = self.shown
        joins = style == self._sent_style and before.start <= shown.start < before.stop <= stop

        first = before.stop if joins else shown.start
        picture = Picture(self._axis, layer, first, stop, pool)
        if layer == "raw" and first < stop:
            for frames in self._frames.between(first, stop):
                picture.add_frames(frames)
        if with_results:
            for results in self._results.between(first, stop, layer == "raw", PEAK_DELAY_FRAMES):
                picture.add_results(results)
        self._sent, self._sent_style, self.shown = wanted, style, shown
        place = {"first": shown.start, "stop": stop, "span": span}
        return {
            "picture": {
                **picture.describe(),
                **place,
                "axis": None if joins else self._axis.describe(),
            },
            "spectrum": spectrum(self._axis, raw, analysed, reports),
        }

    def _stop(self, view: View, with_results: bool) -> int:
        """A live page follows the analysis, so that each frame comes with its results."""
        if view.stop is not None:
            recorded = self._watch.acquisition.extent.n_frames
            return min(view.stop, max(recorded, self.shown.stop))
        follows_results = with_results and not self._watch.context.finished
        feed = self._results_feed if follows_results else self._frames_feed
        return feed.state().extent.n_frames

    def _span_for_rate(self, view: View) -> int:
        """About `_AUTO_SPAN_S`, changed only when it is well out, and never on a frozen page."""
        pulse = self._watch.acquisition
        interval_s = pulse.status and pulse.status.source.frame_interval_s
        frames_per_s = 1 / interval_s if interval_s else pulse.frames_per_s
        if frames_per_s and view.stop is None:
            ideal = _AUTO_SPAN_S * frames_per_s
            if not 0.55 < self._auto_span / ideal < 1.8:
                self._auto_span = min(_AUTO_SPANS, key=lambda span: abs(span - ideal))
        return self._auto_span


def _has_residual(analysed: Piece[Results] | None, watch: Watch) -> bool:
    """Focusing between two particles leaves blank rows, rather than flipping the whole picture."""
    if analysed is None:
        return False
    if analysed.opening.item.kind in _INTERLUDES and watch.processor.status:
        return "tracking" in watch.processor.status.analyses
    return analysed.block.residual_snr is not None
