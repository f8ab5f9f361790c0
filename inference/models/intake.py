"""From the frames of a scan to a model's answers."""

from dataclasses import replace

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.block import Block
from inference.models.model import Answers, Model
from inference.preprocessing.despike import despike
from inference.preprocessing.resample import Resampler

_MAX_COUNTS = 1e15  # the square of a garbled frame must still fit a float32


class Intake:
    """Prepares spectra of one axis for a model, or raises if the axis does not cover the model's.

    A model that was trained on spectra less a background subtracts that same background, unless
    the spectra have had one of their own taken off.
    """

    def __init__(self, model: Model, axis: Axis, has_own_background: bool) -> None:
        self._resample = Resampler(axis, model.axis, "the model needs")
        self._background = None if has_own_background else model.background

    def prepare(self, spectra: Array) -> Array:
        spectra = spectra.clip(-_MAX_COUNTS, _MAX_COUNTS)
        prepared = self._resample(despike(spectra))  # first, while a spike is still narrow
        return prepared if self._background is None else prepared - self._background

    def answer(self, model: Model, block: Block) -> Answers:
        """A flagged frame, such as a saturated one, still gets a best guess, but is unknown."""
        answers = model.answer(self.prepare(block.spectra))
        return replace(answers, unknown=answers.unknown | (block.flags != 0))
