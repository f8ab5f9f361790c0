"""A model in a run: it answers for every frame, and learns from the user's labels."""

import hashlib
import re
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.items import Scan
from inference.block import Block
from inference.models.bands import LiveBand
from inference.models.intake import Intake
from inference.models.labels import class_key, label_number
from inference.models.model import Classes
from inference.models.results import Classified, Regressed
from inference.models.settings import ModelSettings
from inference.models.storage import load_model, save_model

__all__ = ["LiveBand", "LiveModel"]


class LiveModel:
    """The same labels in the same order give the same versions, and the same answers."""

    def __init__(self, settings: ModelSettings, versions_folder: Path | None) -> None:
        self._settings, self._versions_folder = settings, versions_folder
        self._model = load_model(settings.path)
        self._has_own_background = False
        # Compiles the kernels and opens any network now, so that the first frame is not late.
        intake = Intake(self._model, self._model.axis, has_own_background=True)
        self._model.answer(intake.prepare(np.zeros((1, len(self._model.x)), np.float32)))

    def start(self, scan: Scan) -> None:
        self._has_own_background = scan.background is not None
        self._intake = Intake(self._model, scan.best_axis, self._has_own_background)

    def process(self, block: Block) -> Classified | Regressed:
        name, model = self._settings.name, self._model
        answers = self._intake.answer(model, block)
        outputs, unknown = answers.outputs, answers.unknown
        if isinstance(model.task, Classes):
            best, confidence = outputs.argmax(axis=1), outputs.max(axis=1)
            return Classified(
                name,
                model.revision,
                model.task.names,
                best.astype(np.int32),
                confidence.astype(np.float32),
                unknown,
            )
        value, half_width = outputs[:, 0], answers.half_width
        low, high = value - half_width, value + half_width
        return Regressed(name, model.revision, model.task.name, value, low, high, unknown)

    def learn(
        self, text: str, spectrum: Array, axis: Axis, has_own_background: bool | None = None
    ) -> str | None:
        """Refit the read-out for a labelled spectrum, which is less its dark or background.

        `has_own_background` is that of the current scan, unless it is given.
        """
        if not self._settings.learn:
            return None
        title, label = f"Model {self._settings.name}", self._understood(text)
        if label is None:
            wanted = "names" if isinstance(self._model.task, Classes) else "numbers, such as 2.5"
            return f'{title} learns from {wanted}, so it left the label "{text}" aside.'
        if has_own_background is None:
            has_own_background = self._has_own_background
        try:
            prepared = Intake(self._model, axis, has_own_background).prepare(spectrum[None])
        except UserError as error:
            return f'{title} could not learn "{text}": {error}'
        self._model = self._model.taught(prepared[0], label)
        self._model.answer(prepared)  # the refit happens on first use
        notice = f'{title} learnt "{text}" and is now at version {self._model.revision}.'
        try:
            self._save()
        except (OSError, UserError) as error:
            return f"{notice} That version could not be saved: {error}"
        return notice

    def _understood(self, text: str) -> str | float | None:
        task = self._model.task
        if not isinstance(task, Classes):
            return label_number(text)
        known = {class_key(name): name for name in task.names}.get(class_key(text))
        if text in task.names or known is not None:
            return text if text in task.names else known
        # A number is meant for a regressor that runs beside this model.
        has_numbered_classes = any(label_number(name) is not None for name in task.names)
        return None if label_number(text) is not None and not has_numbered_classes else text.strip()

    def _save(self) -> None:
        if self._versions_folder is None:
            return
        name = self._settings.name
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
        if stem != name:  # two names must not become one file, even where case is ignored
            stem = f"{stem or 'model'}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        self._versions_folder.mkdir(parents=True, exist_ok=True)
        path = self._versions_folder / f"{stem}.v{self._model.revision}.model"
        save_model(self._model, path)
