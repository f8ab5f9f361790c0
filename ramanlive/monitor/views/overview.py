"""The panels beside the plots. Call these with the watch's lock held."""

from collections.abc import Callable

import numpy as np

from acquisition.axis import AXIS_LABEL
from inference.models.labels import class_key
from ramanlive.monitor.run.findings import EventSummary
from ramanlive.monitor.run.watch import Watch
from ramanlive.monitor.views.axes import UNIT_TEXT

_LIST_LENGTH = 60
_MAX_MARKS = 100
_MAX_LABELS = 24
_TIMELINE_BINS = 400
_MAX_STAGE_SPOTS = 10_000
_TITLES = {"focus": "", "dark": "dark", "background": "background"}  # of scans of no sample


def event_row(summary: EventSummary) -> dict[str, object]:
    names = ("scan", "event", "first_frame", "last_frame", "n_tracks", "closed", "configuration")
    duration_s = summary.last_s - summary.first_s
    n_frames = summary.last_frame - summary.first_frame + 1
    return {
        **{name: getattr(summary, name) for name in names},
        # From the start of its first frame to the end of its last.
        "duration_s": duration_s * n_frames / (n_frames - 1) if duration_s > 0 else None,
    }


def marks(watch: Watch, first: int, stop: int) -> list[object]:
    """The lines across the waterfall."""
    starts = watch.landmarks.scans.between(max(first, 1), stop, _MAX_MARKS)
    lines = watch.landmarks.log.between(first, stop + 1, _MAX_MARKS)
    found = [("scan", start.frame, _TITLES.get(start.kind, start.name)) for start in starts]
    found += [
        (line.kind, line.frame, line.text) for line in lines if line.kind in ("marker", "gap")
    ]
    return [{"kind": kind, "frame": frame, "text": text} for kind, frame, text in found]


def _events(watch: Watch, stop: int | None) -> object:
    findings = watch.findings
    listed = findings.events.between(0, stop, _LIST_LENGTH + 1)
    n_unread = watch.processor.extent.n_entries - watch.n_results_read
    return {
        "rows": [
            event_row(summary) | {"scan_name": watch.landmarks.scan_name(summary.frame)}
            for summary in listed[: -_LIST_LENGTH - 1 : -1]
        ],
        "earlier_frame": listed[0].frame if len(listed) > _LIST_LENGTH else None,
        "n_events": findings.events.n_ever,
        "has_configurations": findings.has_configurations,
        "fraction_read": watch.n_results_read / (watch.n_results_read + n_unread)
        if n_unread > 10_000
        else None,
    }


def _log(watch: Watch, stop: int | None) -> object:
    lines = watch.landmarks.log.between(0, stop and stop + 1, _LIST_LENGTH)
    return {"lines": lines[::-1], "marker_notes": list(watch.landmarks.marker_notes)}


def _classes(watch: Watch, _: int | None) -> object:
    counts = watch.findings.class_counts
    names = [name for each in counts.values() for name in each if name is not None]
    spellings: dict[str, str] = {}  # of the classes that no model knows, as first typed
    for text in watch.landmarks.label_texts:
        spellings.setdefault(class_key(text), text)
    for name in names:
        spellings.pop(class_key(name), None)
    return {
        "counts": [(model, list(each.items())) for model, each in counts.items()],
        "labels": list(dict.fromkeys([*names, *spellings.values()]))[:_MAX_LABELS],
    }


def _timeline(watch: Watch, _: int | None) -> object:
    """Events along the whole run."""
    n_frames = max(watch.processor.extent.n_frames, 1)
    frames = [summary.frame for summary in watch.findings.events.items]
    counts, _edges = np.histogram(frames, _TIMELINE_BINS, (0, n_frames))
    return {"n_frames": n_frames, "events": counts}


def _matrix(watch: Watch, _: int | None) -> object:
    matrix, axis = watch.findings.matrix, watch.findings.matrix_axis
    if matrix is None or axis is None:
        return {}
    centres = np.array([(each.low + each.high) / 2 for each in matrix.ranges])
    n_pairs = matrix.n_pairs
    a, b = np.nonzero(np.triu(n_pairs))
    return {
        "label": AXIS_LABEL[axis.unit],
        "unit": UNIT_TEXT[axis.unit],
        "bin_width": matrix.ranges[0].high - matrix.ranges[0].low,
        "a": centres[a],
        "b": centres[b],
        "n_pairs": n_pairs[a, b],
        "mean_sign": matrix.mean_sign[a, b],
    }


def _stage(watch: Watch, _: int | None) -> object:
    """A spot for each measurement. A particle whose scan was interrupted still has one."""
    spots: dict[str | int, tuple[float, float, int, int, str]] = {}
    are_particles = True
    for start in watch.landmarks.scans.between(0, None, _MAX_STAGE_SPOTS):
        if start.stage_um and start.kind in ("series", "single"):
            key = start.name if start.is_of_particle else start.scan
            n_before, frame = spots[key][2:4] if key in spots else (0, start.frame)
            n_events = n_before + watch.findings.events_by_scan[start.scan]
            spots[key] = (*start.stage_um[:2], n_events, frame, start.name)
            are_particles &= start.is_of_particle
    return {"spots": list(spots.values()), "noun": "particle" if are_particles else "scan"}


# Each takes the frame at which a frozen page stops, and is made anew after so many seconds.
PANELS: dict[str, tuple[Callable[[Watch, int | None], object], float]] = {
    "events": (_events, 0.25),
    "log": (_log, 0.25),
    "classes": (_classes, 0.25),
    "timeline": (_timeline, 1.0),
    "matrix": (_matrix, 1.0),
    "sites": (lambda watch, _: watch.findings.sites.shown, 0.25),
    "stage": (_stage, 1.0),
}
