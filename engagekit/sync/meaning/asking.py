"""From a study file to the wording that a session keeps."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict

from engagekit.core.design import Factor, LabelSettings, ProbeRule
from engagekit.core.event_kinds import AskedForm, AskedItem, AskedLabel, AskedProbe
from engagekit.core.scoring import scored_items
from engagekit.core.sections import Item, ProbeSettings, Questionnaire, Stimulus, StudySection
from engagekit.core.study_data import upgraded
from engagekit.core.toml import parse_toml


class Asking(StudySection):
    """As much of a study file as says what is asked."""

    model_config = ConfigDict(extra="ignore")
    probe: ProbeSettings = ProbeSettings()
    stimuli: list[Stimulus] = []
    questionnaires: list[Questionnaire] = []


@lru_cache(maxsize=16)
def asking_in(source: str) -> Asking:
    """Raises ``ValueError``."""
    return Asking.model_validate(upgraded(parse_toml(source)))


def wording_of(
    probe: ProbeSettings,
    questionnaires: Sequence[Questionnaire],
    lectures: Sequence[Stimulus],
    quizzed: Sequence[Stimulus],
    placed: bool = False,
) -> dict[str, Any]:
    """The fields of ``SessionInfo`` that say what is asked, and where. With ``placed``, blocks say when."""
    return {
        "rating_levels": probe.levels,
        "high_from": probe.high_from,
        "probe_question": AskedItem(
            "rating", probe.question, "scale", tuple(probe.labels), probe.levels, probe.low, probe.high
        ),
        "distracted_label": probe.distracted_label if probe.allow_distracted else None,
        "questionnaires": {form.id: tuple(map(_as_asked, form.items)) for form in questionnaires},
        "questionnaire_headings": {
            f.id: AskedForm(f.title, f.intro, "" if placed else f.when, f.total, tuple(scored_items(f)))
            for f in questionnaires
        },
        "quizzes": {
            video.id: tuple(
                AskedItem(q.id, q.text, "choice", tuple(q.options), part=q.part) for q in video.quiz
            )
            for video in quizzed
            if video.quiz
        },
        "probes_s": {video.id: tuple(video.probes_s) for video in lectures},
    }


def design_of(factors: Sequence[Factor], probes: Sequence[ProbeRule], label: LabelSettings) -> dict[str, Any]:
    """The fields of ``SessionInfo`` that say what the conditions, the probes and the label are."""
    levels = {factor.id: tuple(factor.levels) for factor in factors}
    rules = {
        rule.id: AskedProbe(rule.on, rule.ask, tuple(name for name in rule.groups if name not in levels))
        for rule in probes
    }
    classes = tuple(label.positive), tuple(label.ignore), tuple(label.cuts), label.levels, label.high_from
    asked = None if label == LabelSettings() else AskedLabel(label.source, *classes)
    return {"factors": levels or None, "probe_rules": rules or None, "label": asked}


def keys_of(quizzed: Sequence[Stimulus]) -> dict[str, dict[str, str]]:
    """The option that scores, by video and question."""
    return {video.id: {q.id: q.correct for q in video.quiz} for video in quizzed if video.quiz}


def _as_asked(item: Item) -> AskedItem:
    return AskedItem(
        item.id,
        item.text,
        item.kind,
        tuple(item.labels if item.is_ranked and item.labels else item.options),
        item.levels if item.is_ranked else 0,
        item.low,
        item.high,
        item.first,
        item.step,
        item.score,
        item.reverse,
    )
