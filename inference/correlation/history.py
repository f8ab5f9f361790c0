"""The evidence on every pair of one event's tracks, and the test for a change of label."""

from collections.abc import Callable

import numpy as np

from acquisition.arrays import Array
from inference.compiling import pair_kernel
from inference.correlation.results import LABELS, Pair
from inference.correlation.sums import STEPS, N, X
from inference.correlation.traces import N_PARTS, PART_FRAMES, POSITION, WINDOW_FRAMES, to_traces
from inference.correlation.windows import Window

MIN_SHARED_FRAMES = 10
# A track that has ended is kept for a while, as a witness to the others. But cost grows as the
# square of the tracks, so in a crowd it goes once the tracker has stopped waiting for it.
KEPT_FRAMES, KEPT_FRAMES_IN_CROWD = 2 * WINDOW_FRAMES, 30
CROWD_TRACKS = 64
RECENT_PARTS = 3 * N_PARTS  # how far back a change can be placed
CHANGE_FRAMES = 40  # shared frames needed on each side of a change
CHANGE_Z = 3.5
CHANGE_CONFIDENCE = 0.95

# What is known of a pair's current entry, beside its sums. It is unused until `first` is set.
ENTRY = np.dtype([("first", "i8"), ("last", "i8"), ("reported", "?")], align=True)
UNSET = -1

type Summer = Callable[[Array], Array]  # a window's traces to (tracks, tracks, parts, sums)
type Judge = Callable[[Array], Array]  # (tracks, tracks, sums) to (tracks, tracks, LABELS)


class EventHistory:
    def __init__(self, summer: Summer, judge: Judge, short_pair_confidence: float) -> None:
        self._summer, self._judge = summer, judge
        self._short_pair_confidence = short_pair_confidence
        self._tracks = np.empty(0, np.int32)
        self._entries = np.empty((0, 0), ENTRY)
        self._totals = np.empty((0, 0, 1))  # over each pair's current entry
        self._recent = np.empty((0, 0, RECENT_PARTS, 1))  # the latest parts of those totals
        self._part_frames = np.zeros(RECENT_PARTS, np.int64)

    def add(self, window: Window) -> list[Pair]:
        """Take in the event's next window, and report the pairs that it adds to."""
        kept_frames = KEPT_FRAMES_IN_CROWD if len(self._tracks) > CROWD_TRACKS else KEPT_FRAMES
        is_kept = self._entries["last"].diagonal() >= window.first_frame - kept_frames
        tracks = np.union1d(self._tracks[is_kept], window.peaks["track"])
        traces = to_traces(window.peaks, tracks, window.first_frame, WINDOW_FRAMES)
        self._accumulate(tracks, self._summer(traces), window.first_frame)
        _extend_entries(self._entries, traces[:, POSITION].copy(), window.first_frame)
        # The pairs that this window added to, and that share enough frames to be judged.
        grown = np.triu(self._entries["last"] >= window.first_frame, 1)
        grown &= self._totals[..., N] >= MIN_SHARED_FRAMES
        if not grown.any():
            return []
        ended = self._split_changed(window.event, grown)
        probabilities = self._judge(self._totals)
        sure = probabilities.max(axis=-1) >= self._short_pair_confidence
        due = grown & (self._entries["reported"] | sure | (self._totals[..., N] >= WINDOW_FRAMES))
        self._entries["reported"] |= due
        return ended + self._pairs(window.event, due, self._totals, probabilities)

    def _accumulate(self, tracks: Array, sums: Array, first_frame: int) -> None:
        """Carry the evidence over to the new list of tracks, and add the window's."""
        entries = np.zeros(sums.shape[:2], ENTRY)
        entries["first"] = entries["last"] = UNSET
        totals = sums.sum(axis=2)
        recent = np.zeros((*sums.shape[:2], RECENT_PARTS, sums.shape[3]))
        recent[:, :, -N_PARTS:] = sums
        _, new, old = np.intersect1d(tracks, self._tracks, True, return_indices=True)
        entries[new[:, None], new] = self._entries[old[:, None], old]
        totals[new[:, None], new] += self._totals[old[:, None], old]
        recent[new[:, None], new, :-N_PARTS] = self._recent[old[:, None], old, N_PARTS:]
        self._tracks, self._entries, self._totals, self._recent = tracks, entries, totals, recent
        self._part_frames[:-N_PARTS] = self._part_frames[N_PARTS:]
        self._part_frames[-N_PARTS:] = first_frame + PART_FRAMES * np.arange(N_PARTS)

    def _split_changed(self, event: int, grown: Array) -> list[Pair]:
        """End the entries whose label has surely changed, and start their successors."""
        splits = _likely_splits(self._totals, self._recent)
        suspect = splits >= 0
        if not (suspect & grown).any():
            return []
        late = np.arange(RECENT_PARTS) >= splits[..., None]
        tail = np.einsum("abp,abps->abs", late, self._recent)
        before = np.where(suspect[..., None], self._totals - tail, self._totals)
        after = np.where(suspect[..., None], tail, self._totals)
        was, now = self._judge(before), self._judge(after)
        changed = suspect & grown & (was.argmax(axis=-1) != now.argmax(axis=-1))
        changed &= _is_settled(before, was) & _is_settled(after, now)
        first, last = self._part_frames[splits[changed]], self._entries["last"][changed]
        self._entries["last"][changed] = first - 1
        ended = self._pairs(event, changed, before, was)
        self._entries["first"][changed], self._entries["last"][changed] = first, last
        self._entries["reported"] |= changed
        changed = changed | changed.T
        self._totals[changed] = after[changed]
        self._recent[changed[..., None] & ~late] = 0
        return ended

    def _pairs(self, event: int, chosen: Array, sums: Array, probabilities: Array) -> list[Pair]:
        a, b = np.nonzero(chosen)
        entries, probabilities = self._entries[a, b], probabilities[a, b]
        rows = zip(
            self._tracks[a].tolist(),
            self._tracks[b].tolist(),
            entries["first"].tolist(),
            entries["last"].tolist(),
            [LABELS[best] for best in probabilities.argmax(axis=-1).tolist()],
            probabilities.max(axis=-1).tolist(),
            (sums[a, b, X] / sums[a, b, N]).tolist(),
            (sums[b, a, X] / sums[a, b, N]).tolist(),
            strict=True,
        )
        return [Pair(event, *row) for row in rows]


def _is_settled(sums: Array, probabilities: Array) -> Array:
    """Whether one side of a change can stand as an entry.

    A short stretch that holds a change of sign itself looks uncorrelated, so that takes longer.
    """
    has_sign = probabilities[..., :2].max(axis=-1) >= CHANGE_CONFIDENCE
    is_long = sums[..., N] >= WINDOW_FRAMES
    return np.asarray(has_sign | (is_long & (probabilities[..., 2] >= CHANGE_CONFIDENCE)))


@pair_kernel
def _extend_entries(entries: Array, positions: Array, first_frame: int) -> None:
    for a in range(len(positions)):
        for b in range(a, len(positions)):
            for frame in range(positions.shape[1]):
                if not np.isnan(positions[a, frame] + positions[b, frame]):
                    entries[a, b]["last"] = first_frame + frame
                    if entries[a, b]["first"] == UNSET:
                        entries[a, b]["first"] = first_frame + frame


@pair_kernel
def _likely_splits(totals: Array, recent: Array) -> Array:
    """For each pair, the recent part at which its steps' agreement changed significantly, or -1.

    This is a two-sample test on the share of frames in which both tracks step the same way.
    Steps, unlike positions, are nearly independent from frame to frame.
    """
    splits = np.full(totals.shape[:2], -1)
    for a in range(len(totals)):
        for b in range(a + 1, len(totals)):
            best_z, n_after, after = CHANGE_Z, 0.0, 0.0
            for part in range(RECENT_PARTS - 1, -1, -1):
                n_after += recent[a, b, part, N]
                after += recent[a, b, part, STEPS]
                n_before, before = totals[a, b, N] - n_after, totals[a, b, STEPS] - after
                if min(n_before, n_after) > 0:
                    z = abs(before / n_before - after / n_after)
                    z /= np.sqrt(1 / n_before + 1 / n_after)
                    if z > best_z:
                        # A change that is too fresh waits, and is not put in the wrong place.
                        is_ripe = min(n_before, n_after) >= CHANGE_FRAMES
                        best_z, splits[a, b] = z, part if is_ripe else -1
            splits[b, a] = splits[a, b]
    return splits
