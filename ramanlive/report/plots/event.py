"""One event: its lines' positions against time, against each other, and in three dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from acquisition.arrays import Array
from acquisition.axis import COLUMN_SUFFIX, XUnit
from ramanlive.batch.columns import joined, picked
from ramanlive.batch.events import InputScan, telling_events
from ramanlive.batch.tables import ScanResults
from ramanlive.report.plots.parts import UNIT_TEXT, add_colour_bar, box, is_clock
from ramanlive.report.style import COLOURS, MUTED

EVENT_SIZE_IN = (11.0, 3.9)
MOST_FRAMES = 3000
_FEWEST_SHARED_FRAMES = 5
_MOST_EVENTS_TRIED = 5


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Two or three tracks of one event, in the frames in which all were seen."""

    event: int
    tracks: list[int]
    positions: Array  # (frames, tracks)
    times: Array  # (frames,)
    time_label: str
    unit: XUnit


def trajectory(
    scan: ScanResults, event: int, tracks: Sequence[int] | None = None
) -> Trajectory | None:
    """Of `tracks`, or else of strong ones that share many frames. None if no two do."""
    chunks = []
    for rows in scan.chunks("tracks"):
        chunks.append(picked(rows, rows["event"] == event))
        if sum(len(np.unique(chunk["frame"])) for chunk in chunks) >= MOST_FRAMES:
            break
    if not any(len(chunk["frame"]) for chunk in chunks):
        return None
    peaks = joined(chunks)
    frames, first, row = np.unique(peaks["frame_in_scan"], return_index=True, return_inverse=True)
    peaks, row = picked(peaks, row < MOST_FRAMES), row[row < MOST_FRAMES]
    numbers, column = np.unique(peaks["track"], return_inverse=True)
    positions, snr = np.full((2, min(len(frames), MOST_FRAMES), len(numbers)), np.nan)
    positions[row, column] = peaks[f"position_{COLUMN_SUFFIX[scan.summary.unit]}"]
    snr[row, column] = peaks["snr"]

    if tracks is None:
        chosen = _most_telling(positions, snr)
    else:
        chosen = [numbers.tolist().index(track) for track in tracks if track in numbers]
    shared = np.flatnonzero(np.isfinite(positions[:, chosen]).all(axis=1))
    if len(chosen) < max(2, len(tracks or [])) or len(shared) < _FEWEST_SHARED_FRAMES:
        return None
    time_s = peaks["time_s"][first[shared]]
    times, label = (time_s, "Time (s)") if is_clock(time_s) else (frames[shared], "Frame in scan")
    return Trajectory(
        event,
        numbers[chosen].tolist(),
        positions[shared][:, chosen],
        times,
        label,
        scan.summary.unit,
    )


def best_event(scans: Sequence[InputScan]) -> tuple[InputScan, Trajectory] | None:
    """The first that has three lines seen together, or else two."""
    tried = (
        (scan, path)
        for scan, event in telling_events(scans, _MOST_EVENTS_TRIED)
        if (path := trajectory(scan.results, event))
    )
    return max(tried, key=lambda each: len(each[1].tracks), default=None)


def _most_telling(positions: Array, snr: Array) -> list[int]:
    """The best pair and a third, by strength, shared frames, and moving with or against another."""
    strength = np.nan_to_num(np.abs(snr)) ** 0.25
    steps = np.nan_to_num(np.diff(positions, axis=0))
    steps /= np.maximum(np.linalg.norm(steps, axis=0), 1e-30)
    worth = (strength.T @ strength) * (0.2 + np.abs(steps.T @ steps))
    pair = list(map(int, np.unravel_index(np.triu(worth, 1).argmax(), worth.shape)))
    is_seen = np.isfinite(positions)
    n_shared = is_seen[is_seen[:, pair].all(axis=1)].sum(axis=0)
    third = worth[pair].sum(axis=0) * n_shared * (n_shared >= _FEWEST_SHARED_FRAMES)
    third[pair] = 0
    return [*dict.fromkeys(pair), *([int(third.argmax())] if third.any() else [])]


def draw_event(figure: Figure, path: Trajectory) -> None:
    unit, positions = UNIT_TEXT[path.unit], path.positions
    names = [f"Track {track} ({unit})" for track in path.tracks]
    dots: dict[str, Any] = {"c": path.times, "cmap": "viridis", "s": 11, "linewidths": 0}
    thread: dict[str, Any] = {"color": MUTED, "linewidth": 0.4, "alpha": 0.4, "zorder": 0}

    wander = figure.add_axes(box(figure, 0.65, 0.55, 2.5, 3.0), title="Position against time")
    label_height, floor = 0.2 * np.ptp(positions, axis=0).mean() or 1.0, 0.0
    for track, position, colour in zip(path.tracks, positions.T, COLOURS, strict=False):
        wander.plot(path.times, position - position.min() + floor, color=colour, linewidth=0.7)
        floor += np.ptp(position) + 1.5 * label_height
        label = f"Track {track}, at {np.median(position):.5g} {unit}"
        wander.text(path.times[0], floor - 1.25 * label_height, label, color=colour, size=8)
    wander.set(xlabel=path.time_label, ylabel=f"Wander, stacked ({unit})")
    wander.set_ylim(-label_height / 2, floor)

    plane = figure.add_axes(box(figure, 4.0, 0.55, 2.5, 3.0), title="Position against position")
    plane.plot(*positions.T[:2], **thread)
    colours = plane.scatter(*positions.T[:2], **dots)
    plane.set(xlabel=names[0], ylabel=names[1])
    add_colour_bar(plane, colours, path.time_label)
    ticked = [wander.xaxis, wander.yaxis, plane.xaxis, plane.yaxis]

    if len(path.tracks) == 3:
        space: Any = figure.add_axes(box(figure, 7.3, 0.3, 3.25, 3.25), projection="3d")
        space.plot(*positions.T, **thread)
        space.scatter(*positions.T, depthshade=False, **dots)
        space.text2D(0.1, 1.02, "Trajectory", size=10, transform=space.transAxes)
        space.set(xlabel=names[0], ylabel=names[1], zlabel=names[2])
        space.tick_params(labelsize=7, pad=0)
        for axis in (space.xaxis, space.yaxis, space.zaxis):
            axis.set_pane_color((0.97, 0.975, 0.985))
            axis.label.set_size(8)
            ticked.append(axis)
    for axis in ticked:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
