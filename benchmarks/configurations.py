"""Event configurations through the real tracker: python -m benchmarks.configurations

Each simulated archive has events of a few known kinds. Beside our distance stands the paper's,
Wasserstein, with the spectra as weights on the axis so that it too sees position.
"""

import argparse

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score

from inference.configurations.clustering import ArchivedEvent, find_configurations
from inference.configurations.labeller import EventLabeller
from inference.configurations.prototypes import NONE
from inference.configurations.settings import ConfigurationSettings
from inference.configurations.signature import Resampler, signature
from ramanlive.pairs.truth import track_scan
from tests.pairs.archive import EVENT_PERIOD_FRAMES, draw_kinds, scan_of_kinds

EVENTS_PER_SCAN = 5


def tracked_events(seed, kinds, n_scans):
    """The longest event found in the place of each true one, and its kind."""
    rng, found = np.random.default_rng(seed), {}
    for number in range(n_scans):
        chosen = rng.integers(len(kinds), size=EVENTS_PER_SCAN)
        scan = scan_of_kinds(1000 * seed + number, [kinds[kind] for kind in chosen])
        tracked = track_scan(scan.axis, scan.counts)
        step = EventLabeller(scan.axis, ConfigurationSettings())
        spectra = {report.event: report for each in tracked for report in step.process(*each)}
        events = {event.event: event for _, tracking in tracked for event in tracking.events}
        for report in sorted(spectra.values(), key=lambda report: report.n_frames):
            first, last = events[report.event].first_frame, events[report.event].last_frame
            place = first // EVENT_PERIOD_FRAMES
            event = ArchivedEvent(number, first, last, scan.axis, report.spectrum, report.n_frames)
            found[number, place] = event, chosen[place]
    return tuple(zip(*found.values(), strict=True))


def by_wasserstein(events):
    spectra = np.array([event.spectrum for event in events])
    weights = np.maximum(spectra - 0.1 * spectra.max(axis=1, keepdims=True), 0)
    shares = np.cumsum(weights, axis=1) / weights.sum(axis=1, keepdims=True)
    distances = squareform(pdist(shares, "cityblock"))
    affinity = np.exp(-distances / distances.std())
    cuts = [
        SpectralClustering(k, affinity="precomputed", random_state=0).fit_predict(affinity)
        for k in range(2, 13)
    ]
    return max(cuts, key=lambda cut: silhouette_score(distances, cut, metric="precomputed"))


def live_labels(prototypes, events):
    resample = Resampler(events[0].axis, prototypes.axis)
    return prototypes.nearest(np.array([signature(resample(each.spectrum)) for each in events]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archives", type=int, default=6)
    parser.add_argument("--seed", type=int, default=900)
    options = parser.parse_args()
    print("kinds  found  Rand index  by Wasserstein  new events right  strangers refused")
    for index in range(options.archives):
        seed, n_kinds = options.seed + 3 * index, 3 + index
        rng = np.random.default_rng(seed)
        kinds = draw_kinds(rng, n_kinds)
        events, true = tracked_events(seed, kinds, 12)
        clustering = find_configurations(events)
        label_of_kind = [
            np.bincount(clustering.labels[np.equal(true, kind)] + 1, minlength=1).argmax() - 1
            for kind in range(n_kinds)
        ]
        new, new_true = tracked_events(seed + 1, kinds, 4)
        labels = live_labels(clustering.prototypes, new)
        right = (labels == np.take(label_of_kind, new_true)) & (labels != NONE)
        strangers, _ = tracked_events(seed + 2, draw_kinds(rng, 100), 4)
        refused = live_labels(clustering.prototypes, strangers) == NONE
        print(
            f"{n_kinds:5}  {len(clustering.prototypes):5}  "
            f"{adjusted_rand_score(true, clustering.labels):10.2f}  "
            f"{adjusted_rand_score(true, by_wasserstein(events)):14.2f}  "
            f"{f'{right.sum()} of {len(right)}':>16}  {f'{refused.sum()} of {len(refused)}':>17}"
        )


if __name__ == "__main__":
    main()
