"""scikit-learn's forests and boosted trees as ONNX graphs, which run without scikit-learn."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from sklearn.base import is_classifier

from acquisition.arrays import Array
from inference.models.cores import OnnxGraph

_OPERATORS = helper.make_opsetid("ai.onnx.ml", 3)  # in later sets a leaf feeds only one output


def forest_graph(forest: Any) -> OnnxGraph:
    """Gives each class's share of the votes, or one value."""
    trees = [member.tree_ for member in forest.estimators_]
    base = np.zeros(trees[0].value.shape[2])
    return _graph(((tree, tree.value[:, 0] / len(trees)) for tree in trees), base, forest, "NONE")


def boosting_graph(booster: Any) -> OnnxGraph:
    """Gives each class's probability, or one value."""
    has_classes = is_classifier(booster)
    n_outputs = booster.n_classes_ if has_classes else 1
    # A stage has a tree for each output, except that the first of two classes stays at zero.
    outputs = np.eye(n_outputs)[-booster.estimators_.shape[1] :]
    trees = [
        (member.tree_, booster.learning_rate * member.tree_.value[:, 0] * output)
        for stage in booster.estimators_
        for member, output in zip(stage, outputs, strict=True)
    ]
    # What the trees start from is private. It is the part of any prediction that is not theirs.
    probe = np.zeros((1, booster.n_features_in_), np.float32)
    total = booster.decision_function(probe) if has_classes else booster.predict(probe)
    base = total.ravel() @ outputs - sum(values[tree.apply(probe)[0]] for tree, values in trees)
    return _graph(trees, base, booster, "SOFTMAX" if has_classes else "NONE")


def _graph(
    trees: Iterable[tuple[Any, Array]], base: Array, estimator: Any, transform: str
) -> OnnxGraph:
    """The sum of `base` and of the trees, each given with its values (nodes, outputs)."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for number, (tree, values) in enumerate(trees):
        for name, column in _columns(number, tree, values).items():
            columns[name] += column.tolist()
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["features"],
        ["scores"],
        domain=_OPERATORS.domain,
        n_targets=len(base),
        base_values=base.tolist(),
        post_transform=transform,
    )
    node.attribute.extend(helper.make_attribute(*column) for column in columns.items())
    features, scores = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])
        for name, width in [("features", estimator.n_features_in_), ("scores", len(base))]
    )
    graph = helper.make_graph([node], "trees", [features], [scores])
    model = helper.make_model_gen_version(graph, opset_imports=[_OPERATORS])
    return OnnxGraph(model.SerializeToString())


def _columns(number: int, tree: Any, values: Array) -> dict[str, Array]:
    is_leaf = tree.children_left < 0
    # Zeros are left out, but ONNX Runtime goes wrong on a leaf or an output that has no value at
    # all. So each leaf gives the first output, and the first tree gives them all.
    is_stored = (values != 0) | (number == 0)
    is_stored[:, 0] = True
    leaves, outputs = np.nonzero(is_leaf[:, None] & is_stored)
    # Rounded down, so that every single-precision feature takes the branch that it was fitted to.
    thresholds = tree.threshold.astype(np.float32)
    below = np.nextafter(thresholds, np.float32(-np.inf))
    return {
        "nodes_treeids": np.full(tree.node_count, number),
        "nodes_nodeids": np.arange(tree.node_count),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": np.where(is_leaf, 0, tree.feature),
        "nodes_values": np.where(thresholds > tree.threshold, below, thresholds),
        "nodes_truenodeids": np.where(is_leaf, 0, tree.children_left),
        "nodes_falsenodeids": np.where(is_leaf, 0, tree.children_right),
        "target_treeids": np.full(len(leaves), number),
        "target_nodeids": leaves,
        "target_ids": outputs,
        "target_weights": values[leaves, outputs],
    }
