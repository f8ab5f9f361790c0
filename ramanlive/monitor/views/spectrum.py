"""One frame, and all that the analysis said of it."""

import numpy as np

from acquisition.arrays import Array
from acquisition.items import Frames
from inference.block import UNUSABLE, Flag
from inference.results import Results
from inference.tracking.results import PEAK
from ramanlive.monitor.views.axes import ShownAxis
from ramanlive.monitor.views.blocks import PEAK_DELAY_FRAMES, Piece
from ramanlive.monitor.views.picture import traces_in

_FLAG_TEXT = {
    Flag.NOT_FINITE: "not finite",
    Flag.CONSTANT: "constant",
    Flag.SATURATED: "saturated",
    Flag.WRONG_LENGTH: "wrong length",
}


def spectrum(
    shown: ShownAxis,
    raw: Piece[Frames],
    analysed: Piece[Results] | None,
    reports: list[Piece[Results]],
) -> object:
    """`reports` are the results from this frame on, in which its peaks may be."""
    scan, index = raw.opening.item, raw.first - raw.frame
    counts = shown.place(raw.block.counts[index], scan.best_axis)
    residual = _residual(shown, analysed) if analysed else None
    reference = scan.dark if scan.background is None else scan.background
    if residual is None and reference is not None:
        residual = counts - shown.place(reference, scan.best_axis)
    coordinates = () if raw.block.coordinates is None else raw.block.coordinates[index].tolist()
    limit = scan.saturation_counts
    return {
        "frame": raw.first,
        "time_s": raw.block.time_s[index],
        "scan": raw.opening.scan,
        "scan_name": scan.name,
        "scan_kind": scan.kind,
        "coordinates": list(zip(scan.coordinate_names, coordinates, strict=False)),
        "saturation": np.fmax.reduce(counts) / limit if limit else None,
        "counts": counts,
        "residual": residual,
        "background": None if residual is None else counts - residual,
        "peaks": _peak_positions(raw, reports),
        **(_findings(analysed) if analysed else {}),
    }


def _residual(shown: ShownAxis, analysed: Piece[Results]) -> Array | None:
    results, index = analysed.block, analysed.first - analysed.frame
    if results.residual_snr is None or results.noise is None:
        return None
    noise = np.nan if results.flags[index] & UNUSABLE else float(results.noise[index])
    return shown.place(results.residual_snr[index], analysed.opening.item.best_axis) * noise


def _peak_positions(raw: Piece[Frames], reports: list[Piece[Results]]) -> Array:
    """The strongest first. Those of the newest frame are not out yet, so the latest stand in."""
    own = [piece.block.peaks for piece in reports if piece.opening.scan == raw.opening.scan]
    peaks = np.concatenate([np.empty(0, PEAK), *own])
    age = raw.first - peaks["frame"]
    is_recent = (age >= 0) & (age <= PEAK_DELAY_FRAMES)
    peaks = peaks[age == age[is_recent].min(initial=PEAK_DELAY_FRAMES)]
    positions: Array = np.sort(peaks, order="snr")["position"]
    return positions[::-1]


def _findings(analysed: Piece[Results]) -> dict[str, object]:
    results, index = analysed.block, analysed.first - analysed.frame
    calls = [
        {
            "model": each.model,
            "version": each.version,
            "best": each.classes[each.best[index]],
            "confidence": each.confidence[index],
            "unknown": each.unknown[index],
        }
        for each in results.classified
    ]
    values = {
        trace.key: [column[index] for column in (trace.value, trace.low, trace.high, trace.flagged)]
        for trace in traces_in(results)
    }
    return {
        "faults": [text for flag, text in _FLAG_TEXT.items() if results.flags[index] & flag],
        "calls": calls,
        "values": values,
    }
