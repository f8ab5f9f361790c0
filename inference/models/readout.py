"""The last stage of a model, which is refitted when a user labels spectra during a run.

A new class gets a centre of its own, which competes with those of the trained classes. What is
still wrong at the labelled spectra is then taken up by kernel ridge regression, with training
spectra as anchors at which the correction must vanish. So a label changes the answer for spectra
like it, and a label that the model already agrees with changes next to nothing.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from threadpoolctl import threadpool_limits

from acquisition.arrays import Array
from inference.models.novelty import Centres, Novelty
from inference.preprocessing.rows import project, squared_distances

MAX_LESSONS = 1000  # the latest are kept
_PENALTY = 0.01


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


class Lessons(Struct, frozen=True):
    """The labelled spectra, one to a row."""

    answers: Array  # the index of a class, or a value
    outputs: Array  # what the trained model made of each: probabilities, or a value
    points: Array
    log_level: Array
    noise: Array  # as a multiple of the training spectra's, and at least 1

    def then(self, latest: Lessons) -> Lessons:
        """With one more. If that spectrum was labelled before, the earlier label goes."""
        kept = np.flatnonzero((self.points != latest.points).any(axis=1))[1 - MAX_LESSONS :]
        return Lessons(
            *(
                np.concatenate([getattr(self, name)[kept], getattr(latest, name)])
                for name in self.__struct_fields__
            )
        )


@dataclass(frozen=True)
class _NewClasses:
    points: Array  # the centres of the trained classes, then of the new
    handicaps: Array  # the squared distance that a centre owes to its own noise

    def share_out(self, probabilities: Array, points: Array) -> Array:
        distances = squared_distances(points, self.points) - self.handicaps
        # Noise scatters a squared distance by about the root of the number of dimensions.
        shares = softmax(-distances / np.sqrt(points.shape[1]))
        n_trained = probabilities.shape[1]
        trained = shares[:, :n_trained].sum(axis=1, keepdims=True)
        return np.hstack([trained * probabilities, shares[:, n_trained:]])


class ReadOut:
    """Fitted when it is made. `n_classes` counts the new ones too, and is 0 for a regressor."""

    def __init__(self, novelty: Novelty, lessons: Lessons, n_classes: int) -> None:
        trained, self._is_classifier = novelty.centres, n_classes > 0
        self.centres = Centres(
            np.vstack([trained.points, lessons.points]),
            np.concatenate([trained.log_level, lessons.log_level]),
            # Two spectra of one kind lie further apart than either does from their mean.
            np.concatenate([trained.spread, np.sqrt(2) * lessons.noise]),
        )
        self._new = None
        if n_classes > len(trained.points):
            self._new = _new_classes(trained, lessons, n_classes)

        wanted = np.eye(n_classes)[lessons.answers] if n_classes else lessons.answers[:, None]
        errors = wanted - self._with_new_classes(lessons.outputs, lessons.points)
        self._landmarks = np.vstack([novelty.anchors, lessons.points])
        distances = squared_distances(self._landmarks, self._landmarks).astype(float)
        n_anchors = len(novelty.anchors)
        self._reach = 2 * max(float(np.median(distances[:n_anchors, :n_anchors])), 1.0)
        gram = np.exp(-distances / self._reach) + _PENALTY * np.eye(len(distances))
        with threadpool_limits(1):  # so that a replay rounds as the live run did
            weights = np.linalg.solve(gram, np.pad(errors, ((n_anchors, 0), (0, 0))))
        self._weights = np.ascontiguousarray(weights.T, np.float32)

    def __call__(self, outputs: Array, points: Array) -> Array:
        similarities = np.exp(-squared_distances(points, self._landmarks) / self._reach)
        outputs = self._with_new_classes(outputs, points) + project(similarities, self._weights)
        if self._is_classifier:
            outputs = np.maximum(outputs, 1e-6)
            outputs /= outputs.sum(axis=1, keepdims=True)
        return outputs

    def _with_new_classes(self, outputs: Array, points: Array) -> Array:
        return outputs if self._new is None else self._new.share_out(outputs, points)


def _new_classes(trained: Centres, lessons: Lessons, n_classes: int) -> _NewClasses:
    points, handicaps = list(trained.points), [0.0] * len(trained.points)
    for index in range(len(trained.points), n_classes):
        own = lessons.answers == index
        if own.any():
            points.append(lessons.points[own].mean(axis=0))
            handicaps.append(len(points[0]) * np.mean(lessons.noise[own] ** 2) / own.sum())
        else:  # its only spectrum has since been given another label
            points.append(points[0])
            handicaps.append(-np.inf)
    return _NewClasses(np.array(points), np.array(handicaps))
