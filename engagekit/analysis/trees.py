"""A fitted scikit-learn forest as plain arrays, which any later version can load and evaluate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engagekit.core.streams import Array


def pack_forest(forest: Any) -> dict[str, Array]:
    """All trees' nodes, end to end. A leaf's children are -1."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [np.stack([tree.children_left, tree.children_right], 1) for tree in trees]
    return {
        "roots": roots,
        "children": np.concatenate(
            [np.where(nodes < 0, -1, nodes + root) for nodes, root in zip(children, roots, strict=True)]
        ).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value[:, 0] for tree in trees]),
    }


def predict_forest(packed: Mapping[str, Array], features: Array) -> Array:
    """(N, 1) values of a regressor or (N, classes) probabilities, for finite (N, F) ``features``."""
    values = features.astype(np.float32)  # as scikit-learn compares them
    nodes = np.tile(packed["roots"], (len(values), 1))
    while (inner := np.nonzero(packed["children"][nodes, 0] >= 0))[0].size:
        at = nodes[inner]
        right = values[inner[0], packed["feature"][at]] > packed["threshold"][at]
        below = packed["children"][at, right.astype(int)]
        if (below <= at).any():
            raise ValueError("A tree loops back on itself.")
        nodes[inner] = below
    return np.asarray(packed["value"][nodes].mean(1))
