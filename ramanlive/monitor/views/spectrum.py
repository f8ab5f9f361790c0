"""One frame, and all that the analysis said of it."""

import numpy as np

from acquisition.items import Frames
from inference.block import UNUSABLE, Flag
from inference.results import Results
from ramanlive.monitor.views.axes import ShownAxis
from ramanlive.monitor.views.blocks import Piece
from ramanlive.monitor.views.picture import traces_in

_FLAG_TEXT = {
    Flag.NOT_FINITE: "not finite",
    Flag.CONSTANT: "constant",
    Flag.SATURATED: "saturated",
    Flag.WRONG_LENGTH: "wrong length",
}


def spectrum(shown: ShownAxis, raw: Piece[Frames], analysed: Piece[Results] | None) -> object:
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
        **(_findings(analysed) if analysed else {}),
    }


def _residual(shown: ShownAxis, analysed: Piece[Results]) -> np.ndarray | None:
    results, index = analysed.block, analysed.first - analysed.frame
    if results.residual_snr is None or results.noise is None:
        return None
    noise = np.nan if results.flags[index] & UNUSABLE else float(results.noise[index])
    return shown.place(results.residual_snr[index], analysed.opening.item.best_axis) * noise


def _findings(analysed: Piece[Results]) -> dict[str, object]:
    results, index = analysed.block, analysed.first - analysed.frame
    peaks = results.peaks[results.peaks["frame"] == analysed.first]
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
        "peaks": peaks["position"][np.argsort(-peaks["snr"])],
        "calls": calls,
        "values": values,
    }
