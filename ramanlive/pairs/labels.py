"""Pairs that the user labelled, in a copy of `analyze`'s correlations.csv."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from acquisition.arrays import Array
from acquisition.axis import COLUMN_SUFFIX
from acquisition.errors import UserError
from acquisition.formats.records import Record, read_records
from acquisition.paths import is_file
from inference.correlation.examples import (
    LONGEST_FRAMES,
    UNLABELLED,
    LabelledPair,
    make_example,
)
from inference.correlation.history import MIN_SHARED_FRAMES
from inference.correlation.results import LABELS
from inference.correlation.traces import to_traces
from inference.tracking.results import PEAK

MAX_OTHER_TRACKS = 8
_SPELLINGS: dict[str, int] = {
    **{str(label): index for index, label in enumerate(LABELS)},
    **dict.fromkeys(["positive", "+", "+1", "1"], 0),
    **dict.fromkeys(["negative", "-", "-1"], 1),
    **dict.fromkeys(["none", "0"], 2),
    **dict.fromkeys(["unsure", "?"], UNLABELLED),
}


class Stretch(NamedTuple):
    """Frames that two tracks share."""

    source: Path
    scan: int
    track_a: int
    track_b: int
    first_frame: int
    last_frame: int


class _ScanTracks:
    """One scan's PEAK rows, indexed so that a label costs no more in a long scan."""

    def __init__(self, peaks: Array) -> None:
        self._peaks = peaks[np.argsort(peaks["frame"], kind="stable")]
        self._frames = self._peaks["frame"].copy()
        by_track = pd.Series(self._frames).groupby(self._peaks["track"]).indices
        self.frames_by_track = {int(track): self._frames[rows] for track, rows in by_track.items()}

    def between(self, first_frame: int, last_frame: int) -> Array:
        start, stop = np.searchsorted(self._frames, [first_frame, last_frame + 1])
        return self._peaks[start:stop]


def read_labelled_pairs(paths: Sequence[Path], tracks_path: Path | None) -> list[LabelledPair]:
    """Each table's tracks are in `tracks_path`, or else in the tracks.csv beside it."""
    scans: dict[Path, dict[int, _ScanTracks]] = {}
    labels: dict[Stretch, int] = {}
    for path in paths:
        records = read_records(path, ("track_a", "track_b", "label"))
        source = (tracks_path or path.with_name("tracks.csv")).resolve()
        if source not in scans:
            scans[source] = _read_tracks(source)
        for record in records:
            label = _label(record)
            if label == UNLABELLED:
                continue
            stretch = _stretch(record, source, scans[source])
            if labels.setdefault(stretch, label) != label:
                raise record.error("this pair has another label in an earlier row. Keep one.")
    if not labels:
        raise UserError(f"No pair in {', '.join(map(str, paths))} has a label. Fill some in.")
    return [
        _labelled_pair(stretch, label, scans[stretch.source][stretch.scan])
        for stretch, label in labels.items()
    ]


def _label(record: Record) -> int:
    typed = record.text("label") if record.has("label") else "?"
    word = "".join(filter(str.isalpha, typed.casefold())) or typed.replace("\N{MINUS SIGN}", "-")
    if word not in _SPELLINGS:
        raise record.error(f"the label is {typed!r}. Give {', '.join(LABELS)}, or leave it empty.")
    return _SPELLINGS[word]


def _read_tracks(path: Path) -> dict[int, _ScanTracks]:
    remedy = "Give --tracks the tracks.csv that `ramanlive analyze` wrote, as it was written."
    if not is_file(path):
        raise UserError(f"There is no {path}. {remedy}")
    try:
        table = pd.read_csv(path)
        peaks = np.zeros(len(table), PEAK)
        for name in ("frame", "event", "track", "snr"):
            peaks[name] = table[name].astype(PEAK[name])
        for name in ("position", "fwhm"):  # scans in different units fill different columns
            units = table.filter([f"{name}_{suffix}" for suffix in COLUMN_SUFFIX.values()])
            peaks[name] = units.astype(float).max(axis=1)
        by_scan = table.groupby(table["scan"].astype(int)).indices
    except KeyError, ValueError:
        raise UserError(f"{path} is not a table of tracks. {remedy}") from None
    if not all(np.isfinite(peaks[name]).all() for name in ("position", "fwhm", "snr")):
        raise UserError(f"{path} has rows without a position, width or SNR. {remedy}")
    return {int(scan): _ScanTracks(peaks[rows]) for scan, rows in by_scan.items()}


def _stretch(record: Record, source: Path, scans: dict[int, _ScanTracks]) -> Stretch:
    """Of a pair that lasts longer than the network is trained on, the best-seen part."""
    if len(scans) != 1 and not record.has("scan"):
        raise record.error(f"{source} holds {len(scans)} scans. Name one, in a column `scan`.")
    scan = record.integer("scan") if record.has("scan") else min(scans)
    frames = scans[scan].frames_by_track if scan in scans else {}
    a, b = sorted((record.integer("track_a"), record.integer("track_b")))
    if a == b:
        raise record.error("track_a and track_b are the same. Give two different tracks.")
    for track in (a, b):
        if track not in frames:
            raise record.error(f"{source} has no track {track} in scan {scan}. Check the row.")
    shared = np.intersect1d(frames[a], frames[b])
    if record.has("first_frame"):
        shared = shared[shared >= record.integer("first_frame")]
    if record.has("last_frame"):
        shared = shared[shared <= record.integer("last_frame")]
    n_following = np.searchsorted(shared, shared + LONGEST_FRAMES) - np.arange(len(shared))
    if n_following.max(initial=0) < MIN_SHARED_FRAMES:
        raise record.error(
            f"tracks {a} and {b} share under {MIN_SHARED_FRAMES} frames here. Delete the row."
        )
    best = shared[n_following.argmax() :][: n_following.max()]
    return Stretch(source, scan, a, b, int(best[0]), int(best[-1]))


def _labelled_pair(stretch: Stretch, label: int, scan_tracks: _ScanTracks) -> LabelledPair:
    """The pair among its best-seen companions, since the network consults them too."""
    source, scan, a, b, first, last = stretch
    peaks = scan_tracks.between(first, last)
    present, n_seen = np.unique(peaks["track"], return_counts=True)
    tracks = np.union1d([a, b], present[np.argsort(-n_seen, kind="stable")[:MAX_OTHER_TRACKS]])
    traces = to_traces(peaks[np.isin(peaks["track"], tracks)], tracks, first, last - first + 1)
    labels = np.full((len(tracks), len(tracks)), UNLABELLED)
    labels[tuple(np.searchsorted(tracks, [a, b]))] = label
    return LabelledPair(((source, scan, a), (source, scan, b)), make_example(traces, labels))
