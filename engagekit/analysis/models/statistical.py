"""Regressors on features, with EduGage's settings. They are kept as plain arrays, not library objects."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Options, Prediction
from engagekit.analysis.models.descriptors import all_features, paper_statistics
from engagekit.analysis.models.scaling import fit_robust, scale
from engagekit.analysis.models.trees import leaves_of, pack_trees
from engagekit.core.streams import Array


def statistical_features(batch: Batch, options: Options) -> Encoded:
    """The features that ``gated`` has, or the paper's."""
    if options.features == "paper":
        return Encoded(paper_statistics(batch.data, batch.modality.rate_hz))
    encoded = all_features(batch)
    return Encoded(encoded.features, names=encoded.names)


class Regressor(Model):
    limit = 10.0
    """Scaled features are clipped to this. Trees need no limit, as they see only the order of values."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.uses_features = options.features == "ours"

    def encode(self, batch: Batch) -> Encoded:
        saved_before_summaries = self.state and not self.state.get("channel_summaries")
        if saved_before_summaries and self.options.features == "ours":
            return batch.features
        return statistical_features(batch, self.options)

    def fit(self, examples: Examples) -> None:
        features = self._features(examples)
        scaler = fit_robust(features)
        self.state = {
            "channel_summaries": self.options.features == "ours",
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
    """A fitted forest of scikit-learn, as arrays that can be saved."""
    return pack_trees(forest.estimators_)


def predict_forest(packed: Mapping[str, Array], features: Array) -> Array:
    """(N, 1) values of a regressor or (N, classes) probabilities, for finite (N, F) ``features``."""
    return np.asarray(packed["value"][leaves_of(packed, features)].mean(1))
