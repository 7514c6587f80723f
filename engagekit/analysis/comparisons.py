"""Paired comparisons of models on the same people, and the sentence that sums them up."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

from engagekit.analysis.metrics import as_error, main_metric, plain_number
from engagekit.analysis.scoring import Tested
from engagekit.analysis.uncertainty import FEWEST_PEOPLE, SIGNIFICANT
from engagekit.core.text import counted

Scores = Mapping[str, Any]


def compare(model: Tested, other: Tested) -> dict[str, Any]:
    """The model's error (or accuracy) and ``within_r``, less the other's.

    A constant's ``within_r`` counts as 0. A forecast has none, so a pair with one differs only in error.
    """
    main = main_metric(model.scores)
    error, following = (model.scores[name] - other.scores[name] for name in (main, "within_r"))
    error_variance, following_variance = (
        difference.variance * (1 + model.shared_training) for difference in (error, following)
    )
    largest_error = model.repeats[0].examples.levels - 1.0 if main == "mae" else 1.0
    return {
        f"{main}_difference": error.value,
        "interval": error.interval(error_variance, -largest_error, largest_error),
        "p": error.p_if_enough(error_variance),
        "within_r_difference": plain_number(following.value),
        "within_r_interval": following.interval(following_variance, -2.0, 2.0),
        "within_r_p": following.p_if_enough(following_variance),
        "windows": len(model.rows),
    }


def compare_all(models: Mapping[str, Tested]) -> dict[str, dict[str, dict[str, Any]]]:
    """Each model against each other. A forecast and any other model meet on the forecast's windows."""
    fewest = min((tested.rows for tested in models.values()), key=len)
    on_forecast_windows = cache(lambda name: models[name].only(fewest))
    versus: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in models}
    for name, other in permutations(models, 2):
        if len(models[name].rows) == len(models[other].rows):
            versus[name][other] = compare(models[name], models[other])
        else:
            versus[name][other] = compare(on_forecast_windows(name), on_forecast_windows(other))
    return versus


class Candidate(NamedTuple):
    """A model that reads sensors, with its entry in the result and the models that it has to beat."""

    name: str
    scores: Scores
    references: Sequence[str]
    may_be_drift: bool = False

    @property
    def people(self) -> int:
        return len({person for fold in self.scores["per_fold"] for person in fold["participants"]})

    @property
    def is_forecast(self) -> bool:
        """Then it has no ``within_r``, and can win only on error."""
        return self.scores.get("kind") == "forecast"

    @property
    def comparisons(self) -> dict[str, Scores]:
        return {name: self.scores["versus"][name] for name in self.references}

    @property
    def closest(self) -> str:
        """The reference that it is least sure to beat on error; of equals, the last."""
        main = main_metric(self.scores)

        def at_worst(name: str) -> float:
            return max(as_error(main, end) for end in self.comparisons[name]["interval"])

        return max(reversed(self.references), key=at_worst)

    def gain(self, reference: str) -> float:
        """By how much it errs less."""
        main = main_metric(self.scores)
        return -as_error(main, self.comparisons[reference][f"{main}_difference"])

    def errs_less(self, level: float) -> bool:
        return all(self.gain(name) > 0 and each["p"] < level for name, each in self.comparisons.items())

    def follows_better(self, level: float) -> bool:
        comparisons = self.comparisons.values()
        return all(each["within_r_difference"] > 0 and each["within_r_p"] < level for each in comparisons)


def conclude(candidates: Sequence[Candidate]) -> dict[str, Any]:
    """``conclusion``, and ``sensors_added``, which is None where the question cannot be answered.

    A model can win on error or on ``within_r``. Only one tail of each two-sided test is a win, so the two
    together keep to 5%, which is then divided among the models that were tried.
    """
    if not candidates:
        sentence = "No model that reads sensors was scored, so this says nothing about them."
        return {"conclusion": sentence, "sensors_added": None}
    enough = [candidate for candidate in candidates if candidate.people >= FEWEST_PEOPLE]
    if not enough:
        people = max(candidate.people for candidate in candidates)
        sentence = (
            f"There are too few people to tell whether the sensors added anything: {people}, where it takes "
            f"at least {FEWEST_PEOPLE}."
        )
        return {"conclusion": sentence, "sensors_added": None}
    level = SIGNIFICANT / len(enough)

    def merit(candidate: Candidate) -> tuple[bool, bool, bool, bool, bool, float]:
        gain = candidate.gain(candidate.closest)
        alone = not candidate.is_forecast  # what the sensors do alone is the plainer finding
        errs_less, follows_better = candidate.errs_less(level), candidate.follows_better(level)
        beyond_drift = follows_better and not candidate.may_be_drift
        return errs_less and alone, follows_better, beyond_drift, errs_less, alone, gain

    best = max(enough, key=merit)
    errs_less, follows_better = best.errs_less(level), best.follows_better(level)
    tried = f"; this allows for the {len(enough)} models tried, by asking for p < {level:.2g}"
    sentence = f"{_finding(best, errs_less, follows_better)}{tried if len(enough) > 1 else ''}."
    is_open = best.may_be_drift if follows_better else errs_less
    return {"conclusion": sentence, "sensors_added": None if is_open else follows_better}


def _finding(best: Candidate, errs_less: bool, follows_better: bool) -> str:
    name, comparison, within_r = best.name, best.comparisons[best.closest], best.scores["within_r"]
    low, high = comparison["interval"]
    main = main_metric(best.scores)
    error = (
        f"{'MAE' if main == 'mae' else main} {comparison[f'{main}_difference']:+.2f} against {best.closest}, "
        f"95% interval {low:+.2f} to {high:+.2f}"
    )
    if best.is_forecast:
        return _forecast_finding(best, errs_less, error)
    following = "" if math.isnan(within_r) else f" (within-person r {within_r:.2f})"
    if follows_better and best.may_be_drift:
        return (
            f"The sensors may only have drifted: {name} follows people better than every reference"
            f"{following}, but the ratings rise or fall through the session, and it was not shown to follow "
            f"anything but that trend ({error})"
        )
    if errs_less and follows_better:
        return (
            f"The sensors added something: {name} has less error than every reference ({error}) and follows "
            f"people from moment to moment{following}"
        )
    if errs_less:
        return (
            f"The sensors tell people apart, but were not shown to follow a person from moment to moment: "
            f"{name} has less error than every reference ({error}), yet does not clearly follow people "
            f"better than they do{following}"
        )
    if follows_better:
        return (
            f"The sensors added something: {name} follows people from moment to moment better than every "
            f"reference{following}, though its error is not clearly lower ({error})"
        )
    beats_a_constant = best.gain("median") > 0 and best.comparisons["median"]["p"] < SIGNIFICANT
    if beats_a_constant and not best.scores["within_r_p"] < SIGNIFICANT:
        following += ", so at most it can tell people apart"
    return (
        f"There is no evidence that the sensors added anything in these {counted(best.people, 'participant')}"
        f": {name} does not clearly beat every reference, either in error ({error}) or in following a "
        f"person from moment to moment{following}"
    )


def _forecast_finding(best: Candidate, errs_less: bool, error: str) -> str:
    if errs_less:
        return (
            f"The sensors improved the forecast: {best.name} has less error than every reference ({error}), "
            "but only a model without earlier ratings can show whether they follow a person from moment to "
            "moment"
        )
    return (
        f"There is no evidence that the sensors added anything to the forecast in these "
        f"{counted(best.people, 'participant')}: {best.name} does not clearly have less error than every "
        f"reference ({error})"
    )
