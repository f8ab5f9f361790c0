"""`train configurations`: from files to clustered events."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.signal import find_peaks

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.configurations.clustering import Clustering, find_configurations
from ramanlive.batch.events import archived_events
from ramanlive.batch.method import Choices
from ramanlive.batch.run import analyse_files

N_LISTED_LINES = 5


def cluster_files(
    paths: Sequence[Path],
    choices: Choices,
    number: int | None,
    jobs: int | None,
    advance: Callable[[float], None],
) -> Clustering:
    with TemporaryDirectory() as folder:
        outcomes = analyse_files(
            paths, Path(folder), choices, jobs=jobs, report=False, advance=advance
        )
        for outcome in outcomes:
            if outcome.errors:
                raise UserError(f"{outcome.path}: {outcome.errors[0]}")
        analysed = [outcome.analysed for outcome in outcomes if outcome.analysed]
        events = [event for each in analysed for event in archived_events(each)]
    clustering = find_configurations(events, number) if events else None
    if clustering is None or not len(clustering.prototypes):
        raise UserError("These files hold no picocavity event. Give kinetic scans that do.")
    return clustering


def summarise(clustering: Clustering) -> dict[str, Any]:
    prototypes = clustering.prototypes
    n_merged = int(clustering.occurrences.max()) + 1
    silhouettes = {k: round(score, 3) for k, score in clustering.silhouettes.items()}
    return {
        "n_events": len(clustering.labels),
        "n_merged_events": n_merged,
        "n_unlabelled": n_merged - sum(prototypes.n_events),
        "silhouette": max(silhouettes.values()) if len(prototypes) > 1 else None,
        "silhouettes": silhouettes,
        "x_unit": prototypes.axis.unit,
        "configurations": [
            {
                "configuration": index,
                "n_events": n_events,
                "lines": prototypes.axis.values[_strongest_lines(spectrum)].round(1),
            }
            for index, (n_events, spectrum) in enumerate(
                zip(prototypes.n_events, prototypes.spectra, strict=True)
            )
        ],
    }


def _strongest_lines(spectrum: Array) -> Array:
    cells, _ = find_peaks(spectrum, prominence=0.2 * spectrum.max())
    strongest: Array = cells[np.argsort(-spectrum[cells])[:N_LISTED_LINES]]
    return np.sort(strongest)
