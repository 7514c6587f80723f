"""The fields that each kind of saved result must have, because its tables and charts read them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

Score = float | None
"""JSON has no NaN, so a score that is undefined is saved as null."""
Interval = Annotated[list[Score], Field(min_length=2, max_length=2)]


class _Metrics(BaseModel):
    mae: Score
    within_1: Score
    binary_accuracy: Score
    macro_f1: Score


class _Intervals(BaseModel):
    mae: Interval
    within_1: Interval
    binary_accuracy: Interval
    macro_f1: Interval
    roc_auc: Interval


class _FoldScores(_Metrics):
    participants: list[str]
    windows: int


class _Scores(_Metrics):
    roc_auc: Score
    windows: int
    guessed: int
    sd: _Metrics
    interval: _Intervals
    per_fold: list[_FoldScores]
    confusion: list[list[int]]


class _ModelScores(_Scores):
    kind: Literal["sensor", "sensor-free"]
    gates: dict[str, Score] = {}


class _ForecastScores(_Scores):
    kind: Literal["forecast"]
    mean_on_same_windows: _Scores


class _ViewingRows(BaseModel):
    participant: str
    rows: list[int]
    ratings: list[int | None]


class _Method(BaseModel):
    windows: int
    participants: int
    rating_levels: int
    folds: str
    context: bool
    notes: list[str]


class _Evaluation(_Method):
    models: dict[str, Annotated[_ModelScores | _ForecastScores, Field(discriminator="kind")]]
    # What --json prints has neither.
    viewings: list[_ViewingRows] = []
    predictions: dict[str, list[Score]] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if "mean" not in self.models:
            raise ValueError("models lacks mean")
        rows = [row for viewing in self.viewings for row in viewing.rows]
        if any(not rows or max(rows) >= len(predicted) for predicted in self.predictions.values()):
            raise ValueError("predictions do not match viewings")
        return self


class _Choice(_Scores):
    subset: list[str]
    devices: list[str]
    chosen_in_folds: int
    chosen_per_fold: list[list[str]]


class _Size(_Choice):
    size: int


class _Subset(BaseModel):
    subset: list[str]
    mae: float


class _Ablation(_Method):
    model: str
    by: str
    mean: _Scores
    best: _Choice
    sizes: list[_Size] = Field(min_length=1)
    subsets: list[_Subset]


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
    "engagekit-evaluation": _Evaluation,
    "engagekit-ablation": _Ablation,
    "daisee-labels": _DaiseeLabels,
    "daisee-scores": _DaiseeScores,
    "daisee-cnn": _DaiseeCnn,
    "open-annotations": _OpenAnnotations,
    "open-samples": _OpenSamples,
    "open-scores": _OpenScores,
    "timeline": _Timeline,
}
"""By a model result's ``format``, or a camera result's ``kind``."""
