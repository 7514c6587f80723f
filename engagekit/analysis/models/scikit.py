"""Any scikit-learn estimator as a model."""

from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.analysis.models.base import (
    CONTEXT_NAMES,
    READY_FEATURES,
    Batch,
    Encoded,
    Examples,
    Model,
    Options,
    Prediction,
)
from engagekit.analysis.models.scaling import fit_robust
from engagekit.analysis.models.statistical import statistical_features
from engagekit.core.streams import Array

if TYPE_CHECKING:
    import pandas as pd


class Scikit(Model):
    """Fits a copy of the estimator to the features as they are, with the training median for missing ones."""

    can_be_saved = False

    def __init__(self, options: Options, estimator: Any) -> None:
        from sklearn.base import clone

        super().__init__(options)
        self.uses_features = options.features == "ours"
        self.estimator = clone(estimator)
        for name, value in self.estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                self.estimator.set_params(**{name: options.seed})

    def encode(self, batch: Batch) -> Encoded:
        return statistical_features(batch, self.options)

    def fit(self, examples: Examples) -> None:
        self.state = {
            "medians": fit_robust(examples.feature_matrix())[0],
            "has_context": bool(np.isfinite(examples.context).any()),
        }
        self.estimator.fit(self._table(examples), examples.ratings)

    def predict(self, examples: Examples) -> Prediction:
        table = self._table(examples)
        rating = np.ravel(self.estimator.predict(table)).astype(float)
        return Prediction(rating, self._classifiers_score(table, examples.high_from))

    def _classifiers_score(self, table: "pd.DataFrame", high_from: int) -> Array | None:
        """How much it favours a high rating, which ranks windows more finely than its classes do."""
        if hasattr(self.estimator, "predict_proba"):
            high = self.estimator.classes_ >= high_from
            return np.asarray(self.estimator.predict_proba(table)[:, high].sum(1))
        if hasattr(self.estimator, "decision_function") and len(self.estimator.classes_) == 2:
            return np.asarray(self.estimator.decision_function(table))
        return None

    def _table(self, examples: Examples) -> "pd.DataFrame":
        """With named columns, so that a pipeline can choose among them."""
        import pandas as pd

        names: list[str] = []
        for name, encoded in examples.inputs.items():
            prefix = "" if examples.modalities[name].kind == READY_FEATURES else f"{name}_"
            names += [f"{prefix}{feature}" for feature in encoded.names or range(encoded.features.shape[1])]
        values = examples.feature_matrix()
        table = pd.DataFrame(
            np.where(np.isfinite(values), values, self.state["medians"]), columns=[*names, *CONTEXT_NAMES]
        )
        return table if self.state["has_context"] else table.iloc[:, : len(names)]
