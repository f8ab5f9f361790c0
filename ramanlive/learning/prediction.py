"""A model applied to a file, block by block, exactly as it is in a live run."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import structs

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.options import ReadOptions
from acquisition.items import SAMPLE_KINDS
from acquisition.stored import SpectraFile, name_frames
from inference.models.intake import Intake
from inference.models.model import Answers, Classes, Model
from inference.screening import screen
from ramanlive.learning.data.spectra import mean_spectrum

type Columns = dict[str, Array]


def with_background(model: Model, path: Path | None, options: ReadOptions) -> Model:
    """The model, subtracting the mean of this file in place of the background that it stores."""
    if path is None:
        return model
    return structs.replace(model, background=mean_spectrum(path, options, model.axis))


def predict_blocks(model: Model, *files: SpectraFile) -> Iterator[Columns]:
    """The same columns for each block. Every scan's axis is checked before the first is yielded."""
    intakes = [_intakes(model, file) for file in files]
    scans = (each.scan for file in files for each in file.scans if each.scan.kind in SAMPLE_KINDS)
    places = list(dict.fromkeys(name for scan in scans for name in scan.coordinate_names))
    for file, own in zip(files, intakes, strict=True):
        for block in _file_blocks(model, file, own, places):
            paths = np.full(len(block["frame"]), str(file.path))
            yield block | {"file": paths} if len(files) > 1 else block


def _intakes(model: Model, file: SpectraFile) -> dict[int, Intake]:
    """For each scan of a sample, by its number."""
    intakes = {}
    for index, stored in enumerate(file.scans):
        scan = stored.scan
        if scan.kind in SAMPLE_KINDS and stored.n_frames:
            try:
                intakes[index] = Intake(model, scan.best_axis, scan.background is not None)
            except UserError as error:
                raise UserError(f"{file.path}: {error}") from None
    if not intakes:
        raise UserError(f"{file.path} holds no spectrum of a sample. Name another file.")
    return intakes


def _file_blocks(
    model: Model, file: SpectraFile, intakes: dict[int, Intake], place_names: list[str]
) -> Iterator[Columns]:
    starts = np.cumsum([0, *(stored.n_frames for stored in file.scans)])
    for index, intake in intakes.items():
        stored = file.scans[index]
        scan, frame = stored.scan, int(starts[index])
        for frames in stored.blocks():
            places = {name: np.full(len(frames), np.nan) for name in place_names}
            if frames.coordinates is not None:
                places |= dict(zip(scan.coordinate_names, frames.coordinates.T, strict=True))
            answers = intake.answer(model, screen(frames, scan, frame))
            numbers = frame + np.arange(len(frames))
            yield {
                "frame": numbers,
                **_answer_columns(model, answers),
                **places,
                "scan": np.full(len(frames), index),
                "name": name_frames(scan, stored.frame_names, numbers - starts[index]),
                "version": np.full(len(frames), model.revision),
                **_probability_columns(model, answers),
            }
            frame += len(frames)


def _answer_columns(model: Model, answers: Answers) -> Columns:
    outputs = answers.outputs
    if isinstance(model.task, Classes):
        best = np.array(model.task.names)[outputs.argmax(axis=1)]
        confidence = outputs.max(axis=1).round(6)
        return {"prediction": best, "unknown": answers.unknown, "confidence": confidence}
    value = outputs[:, 0]
    low, high = value - answers.half_width, value + answers.half_width
    return {"prediction": value, "unknown": answers.unknown, "low": low, "high": high}


def _probability_columns(model: Model, answers: Answers) -> Columns:
    names = model.task.names if isinstance(model.task, Classes) else []
    return {f"p({name})": answers.outputs[:, i].round(6) for i, name in enumerate(names)}
