"""A trained model: its axis, preprocessing, core, calibration and sense of the unknown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct, structs

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from inference.models.cores import Core
from inference.models.novelty import Novelty, relative_noise
from inference.models.readout import Lessons, ReadOut, softmax

INTERVAL_COVERAGE = 0.95


class Classes(Struct, frozen=True, tag_field="kind", tag="classifier"):
    """Every class is taken to be equally likely beforehand."""

    names: list[str]
    # These turn scores into calibrated probabilities.
    sharpness: float
    offsets: list[float]

    def outputs(self, scores: Array) -> Array:
        return softmax(self.sharpness * scores + self.offsets)

    def half_width(self, outputs: Array) -> Array:
        return np.zeros(len(outputs))


class Quantity(Struct, frozen=True, tag_field="kind", tag="regressor"):
    name: str
    knots: tuple[float, float]  # a low and a high prediction
    half_widths: tuple[float, float]  # of the prediction interval there

    def outputs(self, scores: Array) -> Array:
        return scores

    def half_width(self, outputs: Array) -> Array:
        return np.asarray(np.interp(outputs[:, 0], self.knots, self.half_widths))


@dataclass(frozen=True, eq=False)
class Answers:
    """One row for each spectrum."""

    outputs: Array  # (rows, classes) probabilities, or (rows, 1) values
    half_width: Array  # of the prediction interval; 0 for a classifier
    unknown: Array


class FileFormat(Struct, frozen=True):
    format: str = "ramanlive model"
    version: int = 1


class Model(FileFormat, frozen=True, kw_only=True, dict=True):
    revision: int = 1  # counts up with each label that is learnt; results call it the version
    method: str
    n_spectra: int
    x: Array
    x_unit: XUnit
    background: Array | None  # what was subtracted from the training spectra, if anything
    task: Classes | Quantity
    core: Core
    novelty: Novelty
    lessons: Lessons | None = None
    is_descending: bool = False  # the training spectra were, though `x` always ascends

    @property
    def axis(self) -> Axis:
        return Axis(self.x, self.x_unit)

    @cached_property
    def read_out(self) -> ReadOut | None:
        n_classes = len(self.task.names) if isinstance(self.task, Classes) else 0
        return None if self.lessons is None else ReadOut(self.novelty, self.lessons, n_classes)

    def answer(self, spectra: Array) -> Answers:
        """For despiked spectra on the model's axis."""
        outputs = self._trained_outputs(spectra)
        placed, centres = self.novelty.space.place(spectra), self.novelty.centres
        if self.read_out is not None:
            outputs, centres = self.read_out(outputs, placed.points), self.read_out.centres
        is_known = self.novelty.space.strangeness(placed, centres) <= self.novelty.limits
        return Answers(outputs, self.task.half_width(outputs), np.asarray(~is_known.all(axis=1)))

    def taught(self, spectrum: Array, label: str | float) -> Model:
        """The next revision, which has learnt this class or value for a prepared spectrum."""
        task, space, spectra = self.task, self.novelty.space, spectrum[None]
        answer = label
        if isinstance(task, Classes):
            task = structs.replace(task, names=list(dict.fromkeys([*task.names, str(label)])))
            answer = task.names.index(str(label))
        points, log_level = space.place(spectra)
        noise = relative_noise(spectra, log_level) / self.novelty.relative_noise
        lesson = Lessons(
            np.array([answer]),
            self._trained_outputs(spectra),
            points,
            log_level,
            np.maximum(noise, 1).astype(np.float32),
        )
        lessons = lesson if self.lessons is None else self.lessons.then(lesson)
        return structs.replace(self, revision=self.revision + 1, task=task, lessons=lessons)

    def _trained_outputs(self, spectra: Array) -> Array:
        return self.task.outputs(self.core.scores(spectra).astype(float))
