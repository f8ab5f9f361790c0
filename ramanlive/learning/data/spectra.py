"""Labelled spectra from many files, brought onto one axis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.formats.options import ReadOptions
from acquisition.formats.reader import open_file
from acquisition.items import Frames
from inference.block import UNUSABLE
from inference.preprocessing.despike import despike
from inference.preprocessing.resample import Resampler, ascending, span
from inference.screening import screen
from ramanlive.learning.data.rows import DataOptions, Row

MIN_POINTS = 16
MIN_SHARED_RANGE = 0.9  # of the usual axis: a file that covers less is more likely a mistake


@dataclass(frozen=True, eq=False)
class Aligned:
    axis: Axis
    spectra: Array  # despiked, and less any dark or background
    flags: Array
    background: Array | None


def align(rows: Sequence[Row], options: DataOptions) -> Aligned:
    runs = [list(run) for _, run in groupby(rows, lambda row: (row.scan, len(row.counts)))]
    axis = _common_axis(runs, options.x_range)
    spectra, flags, backgrounds = [], [], []
    for run in runs:
        scan = run[0].scan
        try:
            resample = Resampler(scan.best_axis, axis, "the other spectra have")
        except UserError as error:
            raise UserError(f"{run[0].origin}: {error}") from None
        block = screen(Frames(np.array([row.counts for row in run]), np.zeros(len(run))), scan, 0)
        spectra.append(resample(despike(block.spectra)))
        flags.append(block.flags)
        if scan.background is not None:
            backgrounds.append(resample(despike(scan.background[None]))[0])

    background = np.mean(backgrounds, axis=0) if backgrounds else None
    if options.background is not None:
        background = mean_spectrum(options.background, options.read, axis)
    for index, run in enumerate(runs):
        if background is not None and run[0].scan.background is None:
            spectra[index] = spectra[index] - background
    return Aligned(axis, np.concatenate(spectra), np.concatenate(flags), background)


def mean_spectrum(path: Path, options: ReadOptions, axis: Axis) -> Array:
    """Of a file's sound frames, on `axis`. Of a recording with backgrounds, only theirs count."""
    scans = open_file(path, options).scans
    total, n_frames = np.zeros(len(axis)), 0
    for stored in [each for each in scans if each.scan.kind == "background"] or scans:
        try:
            resample = Resampler(stored.scan.best_axis, axis, "the samples have")
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        for frames in stored.blocks():
            is_sound = screen(frames, stored.scan, 0).flags & np.uint8(UNUSABLE) == 0
            total += resample(despike(frames.counts[is_sound])).sum(axis=0)
            n_frames += int(is_sound.sum())
    if not n_frames:
        raise UserError(f"{path} holds no sound spectrum. Give --background another file.")
    return (total / n_frames).astype(np.float32)


def _common_axis(runs: list[list[Row]], x_range: tuple[float, float] | None) -> Axis:
    """The most usual axis, cut to what all the spectra cover."""
    axes = [ascending(run[0].scan.best_axis) for run in runs]
    ends = np.array([axis.values[[0, -1]] for axis in axes])
    units = Counter(axis.unit for axis in axes)
    unit = max(units, key=lambda unit: (unit != "unknown", units[unit]))
    off_centre = np.abs(ends - np.median(ends, axis=0)).sum(axis=1)
    usual = min((i for i in range(len(axes)) if axes[i].unit == unit), key=off_centre.__getitem__)
    x = axes[usual].values
    if x_range is not None:
        x = x[(x >= x_range[0]) & (x <= x_range[1])]
    if len(x) < MIN_POINTS:
        raise UserError(
            f"{runs[usual][0].origin} has {len(x)} points{' within --range' if x_range else ''}, "
            f"and a model needs {MIN_POINTS}. It covers {span(axes[usual].values, unit)}."
        )

    shared = np.ones(len(x), bool)
    for run, axis in zip(runs, axes, strict=True):
        covered = (x >= axis.values[0]) & (x <= axis.values[-1])
        if axis.unit not in (unit, "unknown") or covered.mean() < MIN_SHARED_RANGE:
            raise UserError(
                f"{run[0].origin} covers {span(axis.values, axis.unit)}, but "
                f"{runs[usual][0].origin} covers {span(x, unit)}. Leave one out, or give --range "
                "LOW-HIGH with a part that all the spectra cover."
            )
        shared &= covered
    return Axis(x[shared], unit)
