"""The fields that each kind of saved result must have, because its tables and charts read them.

Those with a default came with a later version, or are not in what ``--json`` prints.
"""

from typing import Annotated, Any, Literal, Self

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
    balanced_accuracy: Interval = [None, None]
    within_r: Interval = [None, None]


class _FoldScores(_Metrics):
    participants: list[str]
    windows: int
    repeat: int = 0
    fold: int = 0


class _RepeatScores(BaseModel):
    mae: Score
    roc_auc: Score
    within_r: Score


class _Difference(BaseModel):
    mae_difference: Score
    interval: Interval
    p: Score
    within_r_difference: Score
    within_r_interval: Interval
    within_r_p: Score
    windows: int


class _Scores(_Metrics):
    roc_auc: Score
    windows: int
    guessed: int
    sd: _Metrics
    interval: _Intervals
    per_fold: list[_FoldScores]
    confusion: list[list[int]]
    balanced_accuracy: Score = None
    within_r: Score = None
    within_r_p: Score = None
    per_repeat: list[_RepeatScores] = []
    versus: dict[str, _Difference] = {}

    @model_validator(mode="after")
    def _has_what_it_has_intervals_for(self) -> Self:
        if missing := self.interval.model_fields_set - self.model_fields_set:
            raise ValueError(f"{min(missing)} is missing")
        return self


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


class _HeldOut(BaseModel):
    row: list[Annotated[int, Field(ge=0)]]
    repeat: list[int]
    fold: list[int]
    video_fold: list[int] = []
    estimate: list[float]
    score: list[Score]
    guessed: list[bool] = []
    probabilities: list[list[Score]] = []
    gates: list[list[Score]] = []

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len({len(getattr(self, name)) for name in self.model_fields_set}) > 1:
            raise ValueError("its columns differ in length")
        return self


class _Settings(BaseModel):
    modalities: list[str]
    window_s: float | None


class _Method(BaseModel):
    windows: int
    participants: int
    rating_levels: int
    folds: str
    context: bool
    notes: list[str]
    simulated: bool = False
    high_from: int = 0
    seed: int = 0
    normalise: str = "none"
    repeats: int = 1
    hold_out_videos: bool = False
    engagekit_version: str = ""
    settings: _Settings = _Settings(modalities=[], window_s=None)
    conclusion: str = ""
    references: list[Literal["mean", "median", "context"]] = Field(["mean"], min_length=1)
    window_columns: dict[str, list[Any]] = {}
    held_out: dict[str, _HeldOut] = {}

    @model_validator(mode="after")
    def _is_of_one_version(self) -> Self:
        with_settings = {"high_from", "seed", "normalise", "repeats", "hold_out_videos", "engagekit_version"}
        if "settings" in self.model_fields_set and (missing := with_settings - self.model_fields_set):
            raise ValueError(f"{min(missing)} is missing")
        lengths = {len(column) for column in self.window_columns.values()} or {0}
        if len(lengths) > 1 or any(
            row >= min(lengths) for each in self.held_out.values() for row in each.row
        ):
            raise ValueError("held_out does not match window_columns")
        return self


class _Evaluation(_Method):
    models: dict[str, Annotated[_ModelScores | _ForecastScores, Field(discriminator="kind")]]
    viewings: list[_ViewingRows] = []
    predictions: dict[str, list[Score]] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if missing := {"mean", *self.references, *self.held_out} - self.models.keys():
            raise ValueError(f"models lacks {min(missing)}")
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


class _NoSensor(_Scores):
    model: str


class _Ablation(_Method):
    model: str
    by: str
    search: Literal["greedy", "backward", "all"]
    mean: _Scores
    size_0: _NoSensor | None = None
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
