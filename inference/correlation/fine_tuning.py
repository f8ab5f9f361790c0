"""Fine-tunes the network on labelled pairs, and measures what that gains on unseen tracks."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.correlation.examples import UNLABELLED, Example, LabelledPair
from inference.correlation.siamese import SiameseNetwork
from inference.correlation.training import Schedule, fit, hits

LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class Validation:
    """Shares of the labelled pairs that were right. `after` is from folds that never saw them."""

    n_pairs: int
    n_folds: int
    accuracy_before: float
    accuracy_after: float


def folds_by_track(pairs: Sequence[tuple[Hashable, Hashable]], n_folds: int) -> Array:
    """Each pair's fold. Pairs that are joined by a track, however indirectly, share a fold."""
    numbers: dict[Hashable, int] = {}
    a, b = np.array([[numbers.setdefault(track, len(numbers)) for track in p] for p in pairs]).T
    links = coo_array((np.ones(len(a)), (a, b)), shape=(len(numbers), len(numbers)))
    groups = connected_components(links, directed=False)[1][a]
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise UserError(
            "All the labelled pairs are joined by shared tracks, so none can be held out to test "
            "on. Label pairs from two events or more."
        )
    fold_of_group, filled = np.empty(len(sizes), int), np.zeros(min(n_folds, len(sizes)), int)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of_group[group] = filled.argmin()
        filled[fold_of_group[group]] += sizes[group]
    return np.asarray(fold_of_group[groups])


def fine_tune(
    start: SiameseNetwork,
    pairs: Sequence[LabelledPair],
    synthetic: Iterator[Example],
    n_folds: int,
    n_steps: int,
    rng: np.random.Generator,
    advance: Callable[..., None],
) -> tuple[SiameseNetwork, Validation]:
    """A copy of `start` tuned on all the pairs.

    Some synthetic pairs are mixed in, so that a label which the user seldom gave is not forgotten.
    """
    folds = folds_by_track([pair.tracks for pair in pairs], n_folds)
    n_folds = int(folds.max()) + 1
    advance(0, (n_folds + 1) * n_steps)
    # Large ones would fill batches of their own, and so take most of the steps.
    small = (each for each in synthetic if len(each.described) == 1 and len(each.labels) <= 4)
    reminders = [_with_one_label(example, rng) for example in islice(small, len(pairs) // 2)]
    schedule = Schedule(n_steps, learning_rate=LEARNING_RATE, batch_windows=256)

    def examples(chosen: Array) -> list[Example]:
        return [pair.example for pair in compress(pairs, chosen)]

    def tuned(chosen: Array) -> SiameseNetwork:
        network = deepcopy(start)
        fit(network, examples(chosen) + reminders, schedule, rng, advance)
        return network

    everything = np.ones(len(pairs), bool)
    after = [hits(tuned(folds != fold), examples(folds == fold)) for fold in range(n_folds)]
    before = hits(start, examples(everything))
    accuracies = (round(float(right.mean()), 4) for right in (before, np.concatenate(after)))
    return tuned(everything), Validation(len(pairs), n_folds, *accuracies)


def _with_one_label(example: Example, rng: np.random.Generator) -> Example:
    """A user's example has one, so this weighs the same."""
    labels = np.full_like(example.labels, UNLABELLED)
    kept = rng.choice(np.flatnonzero(example.labels != UNLABELLED))
    labels.flat[kept] = example.labels.flat[kept]
    return replace(example, labels=labels)
