"""Analysis in this process, with nothing written to disk."""

import io
from collections.abc import Sequence
from pathlib import Path

from acquisition.formats.reader import open_file
from acquisition.stored import StoredScan
from inference.pipeline import Pipeline
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.method import Choices, Method
from ramanlive.batch.part import Part
from ramanlive.batch.scans import analyse_scans
from ramanlive.batch.tables import Tables


def analyse_file(path: Path, choices: Choices) -> Analysed:
    method = choices.method(path)
    file = open_file(path, method.reading)
    return analyse_in_memory(path.stem, file.scans, method, file.notices)


def analyse_in_memory(
    name: str,
    scans: Sequence[StoredScan],
    method: Method,
    notices: Sequence[str] = (),
    first_scan: int = 0,
    first_frame: int = 0,
) -> Analysed:
    part = io.BytesIO()
    analyse_scans(
        scans, Pipeline(method.settings, keep_residual=False), part, first_scan, first_frame
    )
    return Analysed(
        name,
        Tables([Part(part.getvalue())]),
        method.settings,
        [*notices, *method.notices],
        reopen=lambda scan: scans[scan - first_scan],
    )
