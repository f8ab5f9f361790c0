"""Finds the configurations in an archive of events."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.configurations.prototypes import MIN_SIMILARITY, NONE, Prototypes, nearest
from inference.configurations.signature import Resampler, common_grid, signature, unit_length

FLICKER_FRAMES = 100
MAX_CONFIGURATIONS = 20
MAX_FITTED_EVENTS = 2000  # the tree takes memory as the square of this; the rest are assigned
CLEAR_SILHOUETTE = 0.5  # below this, events that are all alike are not divided


@dataclass(frozen=True, eq=False)
class ArchivedEvent:
    scan: Hashable  # anything that tells scans apart, such as (file, scan number)
    first_frame: int
    last_frame: int
    axis: Axis
    spectrum: Array  # its EventSpectrum's
    n_frames: int = 1


@dataclass(frozen=True, eq=False)
class Clustering:
    prototypes: Prototypes
    labels: Array  # int (events,): the configuration, or NONE (-1) for one that is like none
    occurrences: Array  # int (events,), from 0: events that are one, flickering, share a number
    silhouettes: dict[int, float]  # for each number of clusters that was tried


def find_configurations(events: Sequence[ArchivedEvent], number: int | None = None) -> Clustering:
    """Cluster one event or more. Without `number`, the best silhouette decides how many."""
    axes = {id(event.axis): event.axis for event in events}
    grid = common_grid(list(axes.values()))
    resamplers = {key: Resampler(axis, grid) for key, axis in axes.items()}
    cells = np.array([resamplers[id(event.axis)](event.spectrum) for event in events])
    occurrences, spectra = _merge_flicker(events, cells)
    signatures = np.array([signature(spectrum) for spectrum in spectra])
    with_lines = signatures[signatures.any(axis=1)]
    if not len(with_lines):
        no_prototypes = Prototypes(grid, cells[:0], cells[:0], [])
        return Clustering(no_prototypes, np.full(len(events), NONE), occurrences, {})
    fitted = with_lines[:: -(-len(with_lines) // MAX_FITTED_EVENTS)]
    fitted = fitted if number else _without_one_offs(fitted)
    clusters, silhouettes = _cluster(fitted, number)
    centres = np.array([_centre(fitted[clusters == each]) for each in np.unique(clusters)])
    sizes = np.bincount(nearest(signatures, centres) + 1, minlength=len(centres) + 1)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    labels = nearest(signatures, centres[order])
    scaled = spectra / np.maximum(spectra.max(axis=1, keepdims=True), 1e-30)
    means = np.array([scaled[labels == each].mean(axis=0) for each in range(len(order))])
    prototypes = Prototypes(grid, means, centres[order], sizes[order].tolist())
    return Clustering(prototypes, labels[occurrences], occurrences, silhouettes)


def _merge_flicker(events: Sequence[ArchivedEvent], cells: Array) -> tuple[Array, Array]:
    """Each event's occurrence, and the mean spectrum of each occurrence."""
    occurrences = np.empty(len(events), np.int64)
    sums: list[Array] = []
    weights: list[int] = []
    recent: dict[Hashable, dict[int, int]] = {}  # by scan, the last frame of each occurrence
    for index in sorted(range(len(events)), key=lambda index: events[index].first_frame):
        event = events[index]
        near = recent[event.scan] = {
            number: last_frame
            for number, last_frame in recent.get(event.scan, {}).items()
            if event.first_frame - last_frame <= FLICKER_FRAMES
        }
        likeness = {number: signature(sums[number]) @ signature(cells[index]) for number in near}
        number = max(likeness, key=likeness.__getitem__, default=NONE)
        if likeness.get(number, 0) < MIN_SIMILARITY:
            number = len(sums)
            sums.append(np.zeros(cells.shape[1]))
            weights.append(0)
        sums[number] += event.n_frames * cells[index]
        weights[number] += event.n_frames
        occurrences[index], near[number] = number, event.last_frame
    return occurrences, np.array(sums) / np.array(weights)[:, None]


def _without_one_offs(signatures: Array) -> Array:
    """Where most events recur, one that is like no other should not found a configuration."""
    recurs = (signatures @ signatures.T >= MIN_SIMILARITY).sum(axis=1) > 1
    return signatures[recurs] if recurs.mean() > 0.5 else signatures


def _cluster(signatures: Array, number: int | None) -> tuple[Array, dict[int, float]]:
    """Cut Ward's tree. Events that are all alike stay one cluster."""
    n_events = len(signatures)
    similarity = signatures @ signatures.T
    together = np.zeros(n_events, np.int64)
    if n_events == 1 or number == 1:
        return together, {}
    distances = np.sqrt(np.maximum(2 - 2 * similarity, 0))
    np.fill_diagonal(distances, 0)
    tree = linkage(distances[np.triu_indices(n_events, 1)], "ward")
    tried = [number] if number else range(2, max(min(MAX_CONFIGURATIONS, n_events - 1), 2) + 1)
    cuts = {k: np.unique(fcluster(tree, k, "maxclust"), return_inverse=True)[1] for k in tried}
    silhouettes = {k: silhouette(distances, cut) for k, cut in cuts.items()}
    best = max(silhouettes, key=silhouettes.__getitem__)
    mean_similarity = (similarity.sum() - n_events) / (n_events * (n_events - 1))
    if not number and mean_similarity >= MIN_SIMILARITY and silhouettes[best] < CLEAR_SILHOUETTE:
        return together, silhouettes
    return cuts[best], silhouettes


def silhouette(distances: Array, clusters: Array) -> float:
    """Rousseeuw's mean silhouette of clusters numbered from 0. A lone member scores 0."""
    member = np.eye(clusters.max() + 1)[clusters]
    sizes, totals = member.sum(axis=0), distances @ member
    if len(sizes) < 2:
        return 0.0
    own = (totals * member).sum(axis=1) / np.maximum(sizes[clusters] - 1, 1)
    other = np.where(member, np.inf, totals / sizes).min(axis=1)
    scores = (other - own) / np.maximum(np.maximum(own, other), 1e-30)
    return float(np.where(sizes[clusters] > 1, scores, 0).mean())


def _centre(signatures: Array) -> Array:
    """The mean of a cluster's core, so that stray events do not smear its prototype."""
    typical = signatures[(signatures @ signatures.mean(axis=0)).argmax()]
    core = signatures[signatures @ typical >= MIN_SIMILARITY**2]
    centre = unit_length(core.mean(axis=0))
    return centre if centre @ typical >= MIN_SIMILARITY else typical
