"""The spore paper's conventional models, fitted by scikit-learn and stored without it."""

from collections.abc import Callable

import numpy as np
from sklearn import ensemble, svm

from acquisition.arrays import Array
from inference.models.cores import Core, Kernel, Neighbours, Trees
from inference.models.options import TrainOptions
from inference.models.training.compress import compress
from inference.models.training.paper import augment, paper_recipe
from inference.models.training.ridge import affine
from inference.models.training.samples import Fit, Samples, others, split
from inference.models.training.trees import boosting_graph, forest_graph
from inference.preprocessing.recipe import Recipe

_N_FOLDS = 3
_MAX_POINTS = 512
_SVM_C = 10.0
_N_NEIGHBOURS = 5
_MAX_ROWS_PER_TREE = 2000  # a tree of 256 leaves learns little from more

type _Fitter = Callable[[Recipe, Array, Samples, int], Core]


def fit_classical(method: str, samples: Samples, options: TrainOptions) -> Fit:
    fitters: dict[str, _Fitter] = {
        "random-forest": _forest,
        "boosting": _boosting,
        "svm": _svm,
        "knn": _neighbours,
    }
    recipe = paper_recipe(samples, _MAX_POINTS)
    features = recipe.apply(samples.spectra)

    def fit(rows: Array) -> Core:
        n_copies = options.augment or 0
        enlarged, source = augment(features[rows], n_copies, options.noise_level, options.seed)
        return fitters[method](recipe, enlarged, samples[rows[source]], options.seed)

    held_out = np.full(samples.targets.shape, np.nan)
    for rows in split(samples, _N_FOLDS, options.seed):
        rest = others(rows, len(samples))
        if np.isin(samples.strata, samples.strata[rest]).all():
            held_out[rows] = fit(rest).scores(samples.spectra[rows])
    return Fit(fit(np.arange(len(samples))), held_out)


def _forest(recipe: Recipe, features: Array, samples: Samples, seed: int) -> Core:
    settings = {
        "n_estimators": 200,
        "max_leaf_nodes": 256,
        "max_samples": min(len(samples), _MAX_ROWS_PER_TREE),
        "random_state": seed,
    }
    if samples.classes:
        forest = ensemble.RandomForestClassifier(**settings)
    else:
        forest = ensemble.RandomForestRegressor(max_features=0.1, **settings)
    forest.fit(features, samples.y, sample_weight=samples.weights)
    return Trees(recipe, forest_graph(forest))


def _boosting(recipe: Recipe, features: Array, samples: Samples, seed: int) -> Core:
    """Gradient-boosted trees, in place of the paper's XGBoost."""
    kind = ensemble.GradientBoostingRegressor
    if samples.classes:
        kind = ensemble.GradientBoostingClassifier
    booster = kind(n_estimators=150, max_depth=4, max_features="sqrt", random_state=seed)
    booster.fit(features, samples.y, sample_weight=samples.weights)
    return Trees(recipe, boosting_graph(booster))


def _svm(recipe: Recipe, features: Array, samples: Samples, seed: int) -> Core:
    """With a Gaussian kernel, and one class against the rest."""
    projection = compress(features, distance=1.0)
    points = projection(features)
    weights, biases = np.zeros((samples.targets.shape[1], len(points))), []
    for output, target in enumerate(samples.targets.T):
        if samples.classes:
            mean, deviation = 0.0, 1.0
            machine = svm.SVC(C=_SVM_C, gamma=1.0, random_state=seed)
        else:
            mean, deviation = target.mean(), target.std() or 1.0
            machine = svm.SVR(C=_SVM_C, gamma=1.0)
        machine.fit(points, (target - mean) / deviation, sample_weight=samples.weights)
        weights[output, machine.support_] = deviation * machine.dual_coef_[0]
        biases.append(mean + deviation * machine.intercept_[0])
    support = weights.any(axis=0)
    read_out = affine(np.zeros(support.sum()), weights[:, support], np.array(biases))
    return Kernel(recipe, projection, points[support], "gaussian", read_out)


def _neighbours(recipe: Recipe, features: Array, samples: Samples, seed: int) -> Core:
    projection = compress(features, distance=1.0)
    n_neighbours = min(_N_NEIGHBOURS, len(samples))
    return Neighbours(recipe, projection, projection(features), samples.targets, n_neighbours)
