"""The two simpler learners that ``gated`` averages with its networks: a ridge regression and random trees.

Each estimate is a sum of parts, one for each *block* of inputs: the modalities, and last the place in the
video. So the part of a sensor that is absent or distrusted can be left out, as a gate would leave it.
N is the number of windows, K of members and B of blocks.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engagekit.analysis.models.base import Examples
from engagekit.analysis.models.trees import leaves_of, pack_trees
from engagekit.core.streams import Array

_PENALTY = 20.0
_HALF_WEIGHT_T = 4.0
"""The t statistic at which a feature gets half of the weight that evidence can give it."""
_LEAST_WEIGHT = 0.05
_PERSON_MEAN_REMOVED = 0.6
"""As in a mixed model, differences between a few people count for less than their many windows suggest."""
_TREES_A_MEMBER = 40


def fit_additive(
    blocks: Sequence[Array], known: Array, examples: Examples, in_training: Array, seed: int
) -> dict[str, Any]:
    """The state of an :class:`Additive`.

    Args:
        blocks: Each (N, 2 F): scaled features, and then their distances from the usual.
        known: (N, B), where each block has values.
        examples: The training windows.
        in_training: (N, K), which rows each member learns from.
        seed: Fixes the trees.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    block_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    # Trees can split at both ends of a feature, so they have no use for the distances.
    plain = np.flatnonzero(np.concatenate([np.arange(b.shape[1]) < b.shape[1] // 2 for b in blocks]))
    features, has_value = np.hstack(blocks), known[:, block_of]
    centres, slopes, trees = [], [], []
    for member, rows in enumerate(in_training.T):
        ratings = examples.ratings[rows].astype(float)
        centres.append((features * has_value)[rows].sum(0) / np.maximum(has_value[rows].sum(0), 1))
        slopes.append(_slopes(((features - centres[-1]) * has_value)[rows], ratings, examples.people[rows]))
        forest = ExtraTreesRegressor(
            _TREES_A_MEMBER, min_samples_leaf=3, max_features=0.2, random_state=(seed + member) % 2**32
        )
        trees += forest.fit((features * has_value)[rows][:, plain], ratings).estimators_
    return {
        "block_of": block_of,
        "centres": np.stack(centres),
        "slopes": np.stack(slopes),
        "trees": pack_trees(trees, [plain] * len(trees)),
    }


class Additive:
    def __init__(self, state: Mapping[str, Any]) -> None:
        self._state = state
        self._in_block = np.equal.outer(state["block_of"], np.unique(state["block_of"])).astype(float)
        self._node_parts = _parts_by_node(state["trees"], self._in_block)

    def parts(self, blocks: Sequence[Array], known: Array) -> Array:
        """(2, N, K, B): what each block adds to the mean rating, by the regression and by the trees."""
        state, members = self._state, len(self._state["slopes"])
        features = np.hstack(blocks) * known[:, state["block_of"]]
        linear = [
            (features - centre) * slopes @ self._in_block
            for centre, slopes in zip(state["centres"], state["slopes"], strict=True)
        ]
        leaves = leaves_of(state["trees"], features).reshape(len(features), members, -1)
        return np.asarray(np.stack([np.stack(linear, 1), self._node_parts[leaves].mean(2)]) * known[:, None])

    def importances(self, blocks: Sequence[Array]) -> list[Array]:
        """For each block, each feature's share of the variance that the regression takes from its columns."""
        slopes, importances = self._state["slopes"].mean(0), []
        for number, block in enumerate(blocks):
            of_values, of_distances = np.split(block * slopes[self._state["block_of"] == number], 2, axis=1)
            variances = (of_values + of_distances).var(0)
            importances.append(variances / (variances.sum() or 1))
        return importances


def t_squared(features: Array, ratings: Array, people: Array) -> Array:
    """Of each feature's covariance with the rating, with people, not windows, as the units."""
    _, person = np.unique(people, return_inverse=True)
    covariation = (features - features.mean(0)) * (ratings - ratings.mean())[:, None]
    by_person = _sums_by(person, covariation)
    variance = np.maximum(len(by_person) * by_person.var(0), len(covariation) * covariation.var(0))
    return np.asarray(covariation.sum(0) ** 2 / (variance + 1e-12))


def _slopes(features: Array, ratings: Array, people: Array) -> Array:
    """Ridge regression, with a lighter penalty on features that follow the rating alike in most people."""
    from sklearn.linear_model import ridge_regression

    _, person = np.unique(people, return_inverse=True)
    table = np.column_stack([features, ratings - ratings.mean()])
    table -= _PERSON_MEAN_REMOVED * (_sums_by(person, table) / np.bincount(person)[:, None])[person]
    features, ratings = table[:, :-1], table[:, -1]
    evidence = t_squared(features, ratings, people)
    weights = (_LEAST_WEIGHT + evidence / (evidence + _HALF_WEIGHT_T**2)) ** 2
    return np.asarray(weights * ridge_regression(features * weights, ratings, _PENALTY))


def _sums_by(person: Array, values: Array) -> Array:
    sums = np.zeros((person.max() + 1, values.shape[1]))
    np.add.at(sums, person, values)
    return sums


def _parts_by_node(trees: Mapping[str, Array], in_block: Array) -> Array:
    """(nodes, B). Each split on the way to a node changes the estimate, which is put down to its block."""
    parts, nodes = np.zeros((len(trees["value"]), in_block.shape[1])), trees["roots"]
    while len(nodes := nodes[trees["children"][nodes, 0] >= 0]):
        below = trees["children"][nodes]
        if (below <= nodes[:, None]).any():
            raise ValueError("A tree loops back on itself.")
        changes = trees["value"][below] - trees["value"][nodes, None]
        parts[below] = parts[nodes, None] + changes * in_block[trees["feature"][nodes], None]
        nodes = np.unique(below)
    return parts
