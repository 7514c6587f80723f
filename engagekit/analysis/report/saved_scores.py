"""The fields that a saved evaluation or ablation must have, because its tables and charts read them.

Those with a default came with a later version, or are not in what ``--json`` prints.
"""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

Score = float | None
"""JSON has no NaN, so a score that is undefined is saved as null."""
Interval = Annotated[list[Score], Field(min_length=2, max_length=2)]


class _OfEitherLabel(BaseModel):
    """It has all the fields for a rating, or all those for classes that have no order."""

    for_ratings: ClassVar[tuple[str, ...]] = ("mae", "within_1", "binary_accuracy")
    for_categories: ClassVar[tuple[str, ...]] = ("accuracy", "balanced_accuracy")

    @property
    def has_categories(self) -> bool:
        return self.for_categories[0] in self.model_fields_set

    @model_validator(mode="after")
    def _has_all_for_its_label(self) -> Self:
        needed = self.for_categories if self.has_categories else self.for_ratings
        if missing := set(needed) - self.model_fields_set:
            raise ValueError(f"{min(missing)} is missing")
        return self


class _Metrics(_OfEitherLabel):
    mae: Score = None
    within_1: Score = None
    binary_accuracy: Score = None
    accuracy: Score = None
    balanced_accuracy: Score = None
    macro_f1: Score


class _Intervals(_OfEitherLabel):
    mae: Interval = [None, None]
    within_1: Interval = [None, None]
    binary_accuracy: Interval = [None, None]
    accuracy: Interval = [None, None]
    macro_f1: Interval
    roc_auc: Interval
    balanced_accuracy: Interval = [None, None]
    within_r: Interval = [None, None]


class _FoldScores(_Metrics):
    participants: list[str]
    windows: int
    repeat: int = 0
    fold: int = 0


class _RepeatScores(_OfEitherLabel):
    for_ratings = ("mae",)
    for_categories = ("accuracy",)

    mae: Score = None
    accuracy: Score = None
    roc_auc: Score
    within_r: Score


class _Difference(_OfEitherLabel):
    for_ratings = ("mae_difference",)
    for_categories = ("accuracy_difference",)

    mae_difference: Score = None
    accuracy_difference: Score = None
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


class _HeldOut(_OfEitherLabel):
    for_ratings = ("score",)
    for_categories = ("class_scores",)

    row: list[Annotated[int, Field(ge=0)]]
    repeat: list[int]
    fold: list[int]
    video_fold: list[int] = []
    estimate: list[float]
    score: list[Score] = []
    class_scores: list[list[Score]] = []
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


class _Label(BaseModel):
    source: str
    kind: str
    classes: list[str]


class _Method(BaseModel):
    windows: int
    participants: int
    rating_levels: int
    folds: str
    context: bool
    notes: list[str]
    simulated: bool = False
    high_from: int | None = 0
    seed: int = 0
    normalise: str = "none"
    repeats: int = 1
    hold_out_videos: bool = False
    engagekit_version: str = ""
    settings: _Settings = _Settings(modalities=[], window_s=None)
    label: _Label | None = None
    conclusion: str = ""
    references: list[Literal["mean", "median", "random", "context"]] = Field(["mean"], min_length=1)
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

    def _require_class_names(self, scores: _Scores) -> None:
        if scores.has_categories and not (self.label and len(self.label.classes) == self.rating_levels):
            raise ValueError("label does not name the classes")


class SavedEvaluation(_Method):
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
        self._require_class_names(self.models["mean"])
        return self


class _Choice(_Scores):
    subset: list[str]
    devices: list[str]
    chosen_in_folds: int
    chosen_per_fold: list[list[str]]


class _Size(_Choice):
    size: int


class _Subset(_OfEitherLabel):
    for_ratings = ("mae",)
    for_categories = ("accuracy",)

    subset: list[str]
    mae: float = 0.0
    accuracy: float = 0.0


class _NoSensor(_Scores):
    model: str


class SavedAblation(_Method):
    model: str
    by: str
    search: Literal["greedy", "backward", "all"]
    mean: _Scores
    size_0: _NoSensor | None = None
    best: _Choice
    sizes: list[_Size] = Field(min_length=1)
    subsets: list[_Subset]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self._require_class_names(self.mean)
        return self
