"""The fields that each kind of saved result must have, because its tables and charts read them."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from engagekit.analysis.report.saved_scores import Interval, SavedAblation, SavedEvaluation, Score


class _DaiseeLabels(BaseModel):
    clips: int
    levels: dict[str, list[int]]
    policies: dict[str, dict[str, int]]


class _Accuracy(BaseModel):
    accuracy: float
    accuracy_interval: Interval
    confusion: list[list[int]]


class _DaiseeTrial(_Accuracy):
    policy: str
    name: str
    accuracy_sd: Score
    n_train: int
    n_test: int
    by_class: dict[str, dict[str, Score]]


class _DaiseeScores(BaseModel):
    compared: str
    tested_on: str
    repeats: int
    clips: int
    too_few_face_frames: int
    emotion_model: str
    classes: list[str] = Field(min_length=2)
    scores: list[_DaiseeTrial] = Field(min_length=1)


class _DaiseeCnn(BaseModel):
    n_train: int
    n_test: int
    accuracy: float
    true_positive_rates: dict[str, Score]


class _AnnotatorPair(BaseModel):
    annotators: list[str]
    kappa: Score


class _Agreement(BaseModel):
    seconds: int
    fleiss_kappa: Score
    krippendorff_alpha: Score
    cohen_kappa: list[_AnnotatorPair]


class _Components(BaseModel):
    behaviour: _Agreement
    affect: _Agreement
    engagement: _Agreement


class _Runs(BaseModel):
    count: int
    min_s: Score
    median_s: Score
    mean_s: Score
    std_s: Score
    max_s: Score
    bins: list[int]


class _ContextShare(BaseModel):
    seconds: int
    share: Score
    engaged: Score


class _OpenAnnotations(BaseModel):
    sessions: int
    annotators: list[str]
    agreement: _Components
    seconds: dict[str, dict[str, int]]
    states: list[str]
    transitions: list[list[int]]
    runs: _Runs
    context: dict[str, _ContextShare]


class _OpenSamples(BaseModel):
    counts: dict[str, dict[str, int]]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len({frozenset(labels) for labels in self.counts.values()}) != 1 or "variable" not in self.counts:
            raise ValueError("counts lacks a label or a way of cutting")
        return self


class _OpenModel(_Accuracy):
    precision: Score
    recall: Score
    f1: Score
    roc_auc: Score
    pr_auc: Score
    behaviour_accuracy: float | None = None
    affect_accuracy: float | None = None


class _Baselines(BaseModel):
    majority: _OpenModel
    same_as_now: _OpenModel | None = Field(None, alias="same as now")


class _OpenScores(BaseModel):
    task: str
    leaky: bool
    positive: str
    features: str
    source: str
    seconds: int
    strategy: int
    fps: int
    n: int
    participants: int
    dropped: int
    classes: list[str] = Field(min_length=2)
    models: dict[str, _OpenModel] = Field(min_length=1)
    baselines: _Baselines

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for scores in (*self.models.values(), self.baselines.majority):
            if self.task == "components" and None in (scores.behaviour_accuracy, scores.affect_accuracy):
                raise ValueError("a model lacks the accuracy of a component")
        return self


class _Estimate(BaseModel):
    start_s: float
    end_s: float
    engaged: Score
    state: str


class _Timeline(BaseModel):
    source: str
    model: str
    estimates: list[_Estimate] = Field(min_length=1)


FIELDS: dict[str, type[BaseModel]] = {
    "engagekit-evaluation": SavedEvaluation,
    "engagekit-ablation": SavedAblation,
    "daisee-labels": _DaiseeLabels,
    "daisee-scores": _DaiseeScores,
    "daisee-cnn": _DaiseeCnn,
    "open-annotations": _OpenAnnotations,
    "open-samples": _OpenSamples,
    "open-scores": _OpenScores,
    "timeline": _Timeline,
}
"""By a model result's ``format``, or a camera result's ``kind``."""
