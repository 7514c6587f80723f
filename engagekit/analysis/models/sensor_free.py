"""Baselines that use no sensor. A sensor model is worth something only if it beats these."""

import numpy as np

from engagekit.analysis.models.base import Examples, Model, Prediction


class Mean(Model):
    uses_sensors = False

    def fit(self, examples: Examples) -> None:
        self.state = {"rating": examples.ratings.mean()}

    def predict(self, examples: Examples) -> Prediction:
        return Prediction(np.full(len(examples), float(self.state["rating"])), np.zeros(len(examples)))


class Median(Mean):
    """The constant of least error. Of two middle ratings, the lower."""

    def fit(self, examples: Examples) -> None:
        self.state = {"rating": np.quantile(examples.ratings, 0.5, method="lower")}


class Mode(Mean):
    def fit(self, examples: Examples) -> None:
        self.state = {"rating": np.bincount(examples.ratings).argmax()}


class Random(Model):
    uses_sensors = False

    def fit(self, examples: Examples) -> None:
        self.state = {"shares": np.bincount(examples.ratings) / len(examples)}

    def predict(self, examples: Examples) -> Prediction:
        shares = self.state["shares"]
        drawn = np.random.default_rng(self.options.seed).choice(len(shares), len(examples), p=shares)
        return Prediction(drawn.astype(float))


class Peer(Model):
    """The mean of the training people's ratings within 5 s of the same place in the same video."""

    uses_sensors = False
    NEAR_S = 5.0

    def fit(self, examples: Examples) -> None:
        self.state = {
            "videos": examples.videos.tolist(),
            "positions_s": examples.positions_s,
            "ratings": examples.ratings,
        }

    def predict(self, examples: Examples) -> Prediction:
        videos, ratings = np.array(self.state["videos"]), self.state["ratings"]
        rating, guessed = np.full(len(examples), ratings.mean()), np.ones(len(examples), bool)
        for row, (video, position_s) in enumerate(zip(examples.videos, examples.positions_s, strict=True)):
            near = (videos == video) & (np.abs(self.state["positions_s"] - position_s) <= self.NEAR_S)
            if near.any():
                rating[row], guessed[row] = ratings[near].mean(), False
        return Prediction(rating, rating - ratings.mean(), guessed=guessed)

    def training_scores(self, examples: Examples) -> None:
        """Its scores are centred already, and a training window would count its own rating."""
