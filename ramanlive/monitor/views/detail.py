"""All that is known of one event, read back from the results."""

import numpy as np

from acquisition.arrays import Array
from acquisition.items import Scan
from acquisition.wire import Entry
from inference.results import Results
from inference.tracking.results import PEAK
from ramanlive.monitor.run.findings import EventSummary
from ramanlive.monitor.views.axes import ShownAxis
from ramanlive.monitor.views.blocks import PEAK_DELAY_FRAMES, Blocks
from ramanlive.monitor.views.overview import event_row
from ramanlive.monitor.views.picture import MAX_SPAN_FRAMES, Picture, frames_per_row
from ramanlive.service.feeds import ResultsFeed

_MIN_MARGIN_FRAMES = 10
_MAX_ROWS = 300


def event_detail(feed: ResultsFeed, summary: EventSummary) -> dict[str, object]:
    """An event longer than a waterfall can span is drawn from its start."""
    opening = feed.scan_at(summary.first_frame)
    assert opening
    axis = opening.item.best_axis
    shown = ShownAxis(axis)
    margin = max((summary.last_frame - summary.first_frame) // 10, _MIN_MARGIN_FRAMES)
    first = max(summary.first_frame - min(margin, MAX_SPAN_FRAMES // 10), opening.frame)
    n_analysed = feed.state().extent.n_frames
    stop = min(summary.last_frame + 1 + margin, first + MAX_SPAN_FRAMES, n_analysed)
    picture = Picture(
        shown, "residual", first, stop, frames_per_row(stop - first, _MAX_ROWS, len(axis))
    )
    peaks = [np.empty(0, PEAK)]
    total, n_summed = np.zeros(len(axis), np.float32), 0
    for piece in Blocks(feed, Results).between(first, stop, beyond=PEAK_DELAY_FRAMES):
        is_own = (piece.block.peaks["event"] == summary.event) & (
            piece.opening.scan == summary.scan
        )
        peaks.append(piece.block.peaks[is_own])
        picture.add_results(piece, peaks[-1])
        residual, noise = piece.block.residual_snr, piece.block.noise
        if residual is not None and noise is not None and piece.opening.scan == summary.scan:
            frames = piece.frame + np.arange(len(noise))
            seen = (frames >= summary.first_frame) & (frames <= summary.last_frame)
            total += noise[seen] @ residual[seen]
            n_summed += int(seen.sum())

    # The analysis's own mean replaces this one, but a young event has none yet.
    pairs, mean = {}, shown.place(total / max(n_summed, 1), axis)
    for entry in feed.entries(
        having=["pairs", "event_spectra"],
        light=True,
        start=summary.first_entry,
        stop=summary.last_entry + 1,
    ):
        assert isinstance(entry.item, Results)
        pairs.update({pair.key: pair for pair in entry.item.pairs if pair.event == summary.event})
        for reported in entry.item.event_spectra:
            if reported.event == summary.event:
                mean = shown.place(reported.spectrum, axis)

    view = {"axis": shown.describe(), "first": first, "stop": stop}
    return {
        **event_row(summary),
        "scan_name": opening.item.name,
        "replay_frame": _replay_frame(opening, first),
        "picture": picture.describe() | view,
        "mean_spectrum": mean,
        "tracks": _tracks(np.concatenate(peaks)),
        "pairs": list(pairs.values()),
    }


def _replay_frame(opening: Entry[Scan], frame: int) -> int | None:
    source_frame = opening.item.source_frame
    return None if source_frame is None else source_frame + frame - opening.frame


def _tracks(peaks: Array) -> list[dict[str, object]]:
    """The strongest first."""
    tracks = [peaks[peaks["track"] == track] for track in np.unique(peaks["track"])]
    return [
        {
            "track": seen["track"][0],
            "position": seen["position"].mean(),
            "n_frames": len(seen),
            "snr": seen["snr"].mean(),
        }
        for seen in sorted(tracks, key=lambda seen: -seen["snr"].sum())
    ]
