"""Labelled spectra, and how they are split so that no group is on both sides."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.models.cores import Core

DRIFT_POINTS = 0.7  # a spectrometer's calibration wanders by about this much from day to day
_FEW_VALUES = 12
_ENOUGH_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Samples:
    axis: Axis  # ascending
    spectra: Array  # float32 (rows, points), despiked
    y: Array  # indices into `classes`, or values
    groups: Array  # integers. Spectra of one group are not independent of each other.
    classes: tuple[str, ...] = ()  # none for a regressor
    target: str = "value"
    background: Array | None = None  # the mean of what was subtracted

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Samples:
        return replace(self, spectra=self.spectra[rows], y=self.y[rows], groups=self.groups[rows])

    @cached_property
    def targets(self) -> Array:
        """(rows, outputs): one-hot classes, or one column of values."""
        return np.eye(len(self.classes))[self.y] if self.classes else self.y[:, None].astype(float)

    @cached_property
    def weights(self) -> Array:
        """With a mean of 1, such that every class counts the same."""
        if not self.classes:
            return np.ones(len(self))
        weights = 1 / np.bincount(self.y)[self.y]
        return np.asarray(weights / weights.mean())

    @property
    def strata(self) -> Array:
        """Each row's class. A regressor's rows are all of one."""
        return self.y if self.classes else np.zeros(len(self), int)

    def ungroupable(self) -> list[int]:
        """The strata that lie in one group, so that holding it out leaves nothing to learn from."""
        strata = self.strata
        return [i for i in np.unique(strata) if np.ptp(self.groups[strata == i]) == 0]

    @cached_property
    def has_few_groups(self) -> bool:
        """Too few to show how batches differ, or to choose a model by holding them out."""
        return len(split(self, _ENOUGH_GROUPS)) < _ENOUGH_GROUPS

    @cached_property
    def inner_values(self) -> list[Array]:
        """The rows of each value but the extremes, where a regressor has only a few values."""
        values = np.unique(self.y)
        if self.classes or len(values) > _FEW_VALUES:
            return []
        return [np.flatnonzero(self.y == value) for value in values[1:-1]]

    def loss(self, scores: Array) -> Array:
        """Weighted mean squared error of (..., rows, outputs) scores."""
        return np.asarray(np.square(scores - self.targets).sum(axis=-1) @ self.weights / len(self))


@dataclass(frozen=True, eq=False)
class Fit:
    core: Core
    held_out: Array  # (rows, outputs) scores from fits that had not seen the row's group, or NaN
    remarks: list[str] = field(default_factory=list)  # what was chosen
    curves: dict[str, list[float]] = field(default_factory=dict)  # a network's, by epoch


def split(samples: Samples, max_folds: int, seed: int = 0) -> list[Array]:
    """The rows of each fold. Groups stay whole, and each class is spread over the folds.

    A class that lies in one group is split spectrum by spectrum.
    """
    strata = samples.strata
    alone = np.isin(strata, samples.ungroupable())
    ids = np.where(alone, -1 - np.arange(len(samples)), samples.groups)
    group_of_row = np.unique(ids, return_inverse=True)[1]
    counts = np.zeros((group_of_row.max() + 1, strata.max() + 1))
    np.add.at(counts, (group_of_row, strata), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)

    # Large groups go first, each to the fold that has least of its classes.
    random = np.random.default_rng(seed)
    order = np.argsort(-shares.max(axis=1) * random.uniform(0.5, 1, len(shares)), kind="stable")
    filled = np.zeros((min(max_folds, len(shares)), shares.shape[1]))
    fold_of_group = np.empty(len(shares), int)
    for group in order:
        fold = np.argmin(filled @ shares[group] + 1e-9 * filled.sum(axis=1))
        filled[fold] += shares[group]
        fold_of_group[group] = fold
    fold_of_row = fold_of_group[group_of_row]
    return [np.flatnonzero(fold_of_row == fold) for fold in np.unique(fold_of_row)]


def others(rows: Array, n_rows: int) -> Array:
    return np.setdiff1d(np.arange(n_rows), rows)


def thinned(samples: Samples, at_most: int, seed: int = 0) -> Array:
    """A random choice of rows, in order, in which small classes are kept whole."""
    order = np.random.default_rng(seed).permutation(len(samples))
    rank_in_class = np.empty(len(samples), int)
    for stratum in np.unique(samples.strata):
        rows = order[samples.strata[order] == stratum]
        rank_in_class[rows] = np.arange(len(rows))
    return np.sort(np.argsort(rank_in_class, kind="stable")[:at_most])
