import numpy as np

import ramanlive
from acquisition.items import Frames
from acquisition.recording import read_frames
from inference.results import Results
from ramanlive.service.feeds import read_results


def recorded_counts(recording):
    with read_frames(recording) as journal:
        items = [entry.item for entry in journal.entries()]
    return np.concatenate([item.counts for item in items if isinstance(item, Frames)])


def stored_results(recording):
    with read_results(recording) as journal:
        return [entry.item for entry in journal.entries() if isinstance(entry.item, Results)]


def stored_peaks(recording):
    peaks = np.concatenate([results.peaks for results in stored_results(recording)])
    return np.sort(peaks, order=["frame", "track"])


def assert_same_tracks_as_offline(recording):
    """And that there are some."""
    live, offline = ramanlive.read(recording), ramanlive.analyze(recording)
    assert len(offline.tracks) > 50
    for table in ("tracks", "events", "correlations"):
        assert getattr(live.results, table).equals(getattr(offline, table)), table
