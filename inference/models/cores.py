"""The fitted parts of models, as plain arrays or ONNX. None of them needs torch or scikit-learn.

A core's `scores` takes despiked spectra on the model's axis, and gives (rows, outputs): a score
for each class, or one value. A row's scores do not depend on the other rows.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from acquisition.arrays import Array
from inference.models.peaks import PeakShape
from inference.onnx_session import load_session
from inference.preprocessing.recipe import Recipe
from inference.preprocessing.rows import project, squared_distances

KernelShape = Literal["matern", "gaussian"]
SMALLEST_VOTE = 0.01  # keeps the logarithm of a class with no votes finite


class Projection(Struct, frozen=True):
    centre: Array  # (features,)
    directions: Array  # (outputs, features)

    def __call__(self, features: Array) -> Array:
        return project(features - self.centre, self.directions)


class Affine(Projection, frozen=True):
    bias: Array  # (outputs,)

    def __call__(self, features: Array) -> Array:
        values: Array = super().__call__(features) + self.bias
        return values


class OnnxGraph:
    """A graph with one input (1, features), whose last output is the scores."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def __reduce__(self) -> tuple[type[OnnxGraph], tuple[bytes]]:
        return OnnxGraph, (self.content,)

    @cached_property
    def _session(self) -> tuple[Any, str]:
        session = load_session(self.content, "The model's network")
        return session, session.get_inputs()[0].name

    def __call__(self, features: Array) -> Array:
        session, name = self._session
        return np.array([session.run(None, {name: row[None]})[-1][0] for row in features], float)


def similarity(squared_distance: Array, shape: KernelShape) -> Array:
    if shape == "gaussian":
        return np.asarray(np.exp(-squared_distance))
    distance = np.sqrt(squared_distance)
    return np.asarray((1 + distance) * np.exp(-distance))


class _Core(Struct, frozen=True, tag_field="kind"):
    recipe: Recipe

    @property
    def uses_intensity(self) -> bool:
        """Whether the scores change with exposure or laser power."""
        return self.recipe.normalise == "none"

    def scores(self, spectra: Array) -> Array:
        return self.scores_of_features(self.recipe.apply(spectra))

    def scores_of_features(self, features: Array) -> Array:
        raise NotImplementedError


class Linear(_Core, frozen=True, tag="linear"):
    read_out: Affine

    def scores_of_features(self, features: Array) -> Array:
        return self.read_out(features)


class Kernel(_Core, frozen=True, tag="kernel"):
    """A weighted sum of similarities to stored spectra."""

    projection: Projection
    landmarks: Array
    shape: KernelShape
    read_out: Affine

    def scores_of_features(self, features: Array) -> Array:
        points = self.projection(features)
        return self.read_out(similarity(squared_distances(points, self.landmarks), self.shape))


class Neighbours(_Core, frozen=True, tag="neighbours"):
    projection: Projection
    landmarks: Array
    targets: Array  # (landmarks, outputs)
    n_neighbours: int

    def scores_of_features(self, features: Array) -> Array:
        distances = squared_distances(self.projection(features), self.landmarks)
        nearest = np.argpartition(distances, self.n_neighbours - 1)[:, : self.n_neighbours]
        return _votes_as_scores(self.targets[nearest].mean(axis=1, dtype=float))


class Network(_Core, frozen=True, tag="network"):
    graph: OnnxGraph

    def scores_of_features(self, features: Array) -> Array:
        return self.graph(features)


class Trees(_Core, frozen=True, tag="trees"):
    graph: OnnxGraph

    def scores_of_features(self, features: Array) -> Array:
        return _votes_as_scores(self.graph(features))


class EchoState(Struct, frozen=True):
    """A leaky reservoir. It starts at rest for each spectrum, so no label leaks to the next."""

    drive: Affine
    recurrence: Array
    leak: float
    n_steps: int

    def __call__(self, features: Array) -> Array:
        """The input and the reservoir's last state, side by side."""
        drive = self.drive(features)
        state = self.leak * np.tanh(drive)
        for _ in range(self.n_steps - 1):
            state += self.leak * (np.tanh(drive + project(state, self.recurrence)) - state)
        return np.hstack([features, state])


class Reservoir(_Core, frozen=True, tag="reservoir"):
    echo: EchoState
    read_out: Affine

    def scores_of_features(self, features: Array) -> Array:
        return self.read_out(self.echo(features))


class Peaks(_Core, frozen=True, tag="peaks"):
    shape: PeakShape
    read_out: Affine

    def scores_of_features(self, features: Array) -> Array:
        return self.read_out(self.shape.terms(features))


class Blend(Struct, frozen=True, tag_field="kind", tag="blend"):
    members: list[Linear | Kernel]
    discriminant: Affine | None = None  # applied to the members' mean

    @property
    def uses_intensity(self) -> bool:
        return any(member.uses_intensity for member in self.members)

    def scores(self, spectra: Array) -> Array:
        recipes = {member.recipe for member in self.members}  # which several often share
        features = {recipe: recipe.apply(spectra) for recipe in recipes}
        first, *others = (each.scores_of_features(features[each.recipe]) for each in self.members)
        total = sum(others, first.astype(float))
        mean = total / len(self.members)
        return mean if self.discriminant is None else self.discriminant(mean)


type Core = Linear | Kernel | Neighbours | Network | Trees | Reservoir | Peaks | Blend


def _votes_as_scores(votes: Array) -> Array:
    """Shares of the classes become logarithms, and a regressor's one value stays as it is."""
    return votes if votes.shape[1] == 1 else np.log(votes + SMALLEST_VOTE)
