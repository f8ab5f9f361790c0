import numpy as np
import pytest
from sklearn import ensemble

from inference.models.training.trees import boosting_graph, forest_graph

RNG = np.random.default_rng(0)
FEATURES = RNG.standard_normal((300, 12)).astype(np.float32)
VALUES = 40 + FEATURES[:, 0] * FEATURES[:, 1] + FEATURES[:, 2]
SEEN = slice(200)
CLASSIFIERS = [
    (ensemble.RandomForestClassifier, forest_graph),
    (ensemble.GradientBoostingClassifier, boosting_graph),
]
REGRESSORS = [
    (ensemble.RandomForestRegressor, forest_graph),
    (ensemble.GradientBoostingRegressor, boosting_graph),
]


def fitted(kind, features, y):
    weights = np.linspace(1, 3, len(y))
    return kind(n_estimators=20, random_state=0).fit(features, y, sample_weight=weights)


@pytest.mark.parametrize("edges", [[40.5], [39, 40, 40.5]])
@pytest.mark.parametrize(("kind", "to_graph"), CLASSIFIERS)
def test_a_graph_gives_scikit_learns_probabilities(kind, to_graph, edges):
    model = fitted(kind, FEATURES[SEEN], np.digitize(VALUES[SEEN], edges))
    np.testing.assert_allclose(to_graph(model)(FEATURES), model.predict_proba(FEATURES), atol=1e-5)


@pytest.mark.parametrize("values", [VALUES, np.zeros(len(VALUES))], ids=["varied", "all zero"])
@pytest.mark.parametrize(("kind", "to_graph"), REGRESSORS)
def test_a_graph_gives_scikit_learns_values(kind, to_graph, values):
    model = fitted(kind, FEATURES[SEEN], values[SEEN])
    np.testing.assert_allclose(to_graph(model)(FEATURES)[:, 0], model.predict(FEATURES), rtol=1e-5)


def test_features_one_rounding_step_apart_take_their_own_branches():
    steps = np.arange(40)
    features = (1000 + steps * np.spacing(np.float32(1000))).astype(np.float32)[:, None]
    model = fitted(ensemble.RandomForestRegressor, features, steps % 2)
    expected = model.predict(features)
    np.testing.assert_allclose(forest_graph(model)(features)[:, 0], expected, atol=1e-6)


def test_classes_that_no_tree_can_tell_apart_keep_their_shares():
    for n_rows in range(6, 36):
        features = np.ones((n_rows, 2), np.float32)
        model = fitted(ensemble.GradientBoostingClassifier, features, np.arange(n_rows) % 3)
        expected = model.predict_proba(features)
        np.testing.assert_allclose(boosting_graph(model)(features), expected, atol=1e-5)
