"""Regressors on features, with EduGage's settings. They are kept as plain arrays, not library objects."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Options, Prediction
from engagekit.analysis.models.descriptors import paper_statistics
from engagekit.analysis.models.scaling import fit_robust, scale
from engagekit.core.streams import Array


def statistical_features(batch: Batch, options: Options) -> Encoded:
    if options.features == "paper":
        return Encoded(paper_statistics(batch.data, batch.modality.rate_hz))
    return batch.features


class Regressor(Model):
    limit = 10.0
    """Scaled features are clipped to this. Trees need no limit, as they see only the order of values."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.uses_features = options.features == "ours"

    def encode(self, batch: Batch) -> Encoded:
        return statistical_features(batch, self.options)

    def fit(self, examples: Examples) -> None:
        features = self._features(examples)
        scaler = fit_robust(features)
        self.state = {
            "scaler": scaler,
            "mean": examples.ratings.mean(),
            **self._fit(scale(features, scaler, self.limit), examples.ratings),
        }

    def predict(self, examples: Examples) -> Prediction:
        rating = self._predict(scale(self._features(examples), self.state["scaler"], self.limit))
        return Prediction(rating, rating - self.state["mean"])

    def feature_scalers(self, examples: Examples) -> dict[str, Array]:
        ends = np.cumsum([encoded.features.shape[1] for encoded in examples.inputs.values()])
        return dict(zip(examples.inputs, np.split(self.state["scaler"], ends, axis=1)[:-1], strict=True))

    def _features(self, examples: Examples) -> Array:
        features = examples.feature_matrix()
        if self.options.features == "paper":  # its only context is progress, to one decimal
            return np.column_stack([features[:, :-4], examples.context[:, 0].round(1)])
        return features

    @abstractmethod
    def _fit(self, features: Array, ratings: Array) -> dict[str, Any]: ...

    @abstractmethod
    def _predict(self, features: Array) -> Array: ...


class Ridge(Regressor):
    def _fit(self, features: Array, ratings: Array) -> dict[str, Any]:
        from sklearn import linear_model

        # With hundreds of features, the paper's penalty of 1 is next to none.
        alpha = 1.0 if self.options.features == "paper" else float(features.shape[1])
        fitted = linear_model.Ridge(alpha).fit(features, ratings)
        return {"slopes": fitted.coef_, "intercept": fitted.intercept_}

    def _predict(self, features: Array) -> Array:
        return np.asarray(features @ self.state["slopes"] + self.state["intercept"])


class Svm(Regressor):
    def _fit(self, features: Array, ratings: Array) -> dict[str, Any]:
        from sklearn.svm import SVR

        gamma = 1 / (features.shape[1] * features.var() or 1)
        fitted = SVR(gamma=gamma).fit(features, ratings)
        return {
            "gamma": gamma,
            "vectors": fitted.support_vectors_,
            "weights": fitted.dual_coef_[0],
            "intercept": fitted.intercept_[0],
        }

    def _predict(self, features: Array) -> Array:
        from scipy.spatial.distance import cdist

        kernel = np.exp(-self.state["gamma"] * cdist(features, self.state["vectors"], "sqeuclidean"))
        return np.asarray(kernel @ self.state["weights"] + self.state["intercept"])


class Forest(Regressor):
    limit = 1e6

    def _fit(self, features: Array, ratings: Array) -> dict[str, Any]:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            500,
            min_samples_leaf=2,
            max_features=1.0 if self.options.features == "paper" else "sqrt",
            random_state=self.options.seed,
        )
        return {"forest": pack_forest(forest.fit(features, ratings))}

    def _predict(self, features: Array) -> Array:
        return predict_forest(self.state["forest"], features)[:, 0]


class LightGbm(Regressor):
    limit = 1e6
    _booster: Any = None

    def _fit(self, features: Array, ratings: Array) -> dict[str, Any]:
        import lightgbm

        settings = {
            "learning_rate": 0.03,
            "num_leaves": 15,
            "min_data_in_leaf": 10,
            "bagging_fraction": 0.9,
            "bagging_freq": 1,
            "feature_fraction": 0.8,
            "seed": self.options.seed,
            "num_threads": 1,  # folds are what runs in parallel, and two OpenMP runtimes clash on macOS
            "verbosity": -1,
        }
        self._booster = lightgbm.train(settings, lightgbm.Dataset(features, ratings), 500)
        return {"trees": self._booster.model_to_string()}

    def _predict(self, features: Array) -> Array:
        return np.asarray(self._booster.predict(features, num_threads=1))

    def restore(self, state: dict[str, Any]) -> None:
        import lightgbm

        super().restore(state)
        self._booster = lightgbm.Booster(model_str=state["trees"])


def pack_forest(forest: Any) -> dict[str, Array]:
    """All trees' nodes as plain arrays, tied to no version of scikit-learn. A leaf's children are -1."""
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
    while (unfinished := packed["children"][nodes, 0] >= 0).any():  # each row goes down every tree at once
        rows, trees = np.nonzero(unfinished)
        at = nodes[rows, trees]
        right = values[rows, packed["feature"][at]] > packed["threshold"][at]
        below = packed["children"][at, right.astype(int)]
        if (below <= at).any():
            raise ValueError("A tree loops back on itself.")
        nodes[rows, trees] = below
    return np.asarray(packed["value"][nodes].mean(1))
