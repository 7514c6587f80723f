"""Trees of scikit-learn as plain arrays, which can be saved and are tied to no version of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engagekit.core.streams import Array


def pack_trees(estimators: Sequence[Any], columns: Sequence[Array] | None = None) -> dict[str, Array]:
    """All the trees' nodes in one list. A leaf's children are -1.

    Args:
        estimators: Fitted trees.
        columns: For each tree, where the features that it was fitted to are among those it will be given.
    """
    trees = [estimator.tree_ for estimator in estimators]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [np.stack([tree.children_left, tree.children_right], 1) for tree in trees]
    features = [tree.feature for tree in trees]
    if columns is not None:
        features = [own[feature.clip(0)] for own, feature in zip(columns, features, strict=True)]
    return {
        "roots": roots,
        "children": np.concatenate(
            [np.where(nodes < 0, -1, nodes + root) for nodes, root in zip(children, roots, strict=True)]
        ).astype(np.int32),
        "feature": np.concatenate(features).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value[:, 0] for tree in trees]),
    }


def leaves_of(packed: Mapping[str, Array], features: Array) -> Array:
    """(N, trees): the node at which each row of the finite (N, F) ``features`` ends."""
    values = features.astype(np.float32)  # as scikit-learn compares them
    children, trees = packed["children"], len(packed["roots"])
    nodes = np.tile(packed["roots"], len(values))
    going = np.arange(len(nodes))  # each row goes down every tree at once
    while len(going := going[children[nodes[going], 0] >= 0]):
        at = nodes[going]
        right = values[going // trees, packed["feature"][at]] > packed["threshold"][at]
        below = children[at, right.astype(int)]
        if (below <= at).any():
            raise ValueError("A tree loops back on itself.")
        nodes[going] = below
    return nodes.reshape(len(values), trees)
