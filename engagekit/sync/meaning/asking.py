"""From a study file to the wording that a session keeps."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict

from engagekit.core.event_kinds import AskedForm, AskedItem
from engagekit.core.sections import Item, ProbeSettings, Questionnaire, StudySection, Video
from engagekit.core.toml import parse_toml


class Asking(StudySection):
    """As much of a study file as says what is asked."""

    model_config = ConfigDict(extra="ignore")
    probe: ProbeSettings = ProbeSettings()
    videos: list[Video] = []
    questionnaires: list[Questionnaire] = []


@lru_cache(maxsize=16)
def asking_in(source: str) -> Asking:
    """Raises ``ValueError``."""
    return Asking.model_validate(parse_toml(source))


def wording_of(
    probe: ProbeSettings,
    questionnaires: Sequence[Questionnaire],
    lectures: Sequence[Video],
    quizzed: Sequence[Video],
) -> dict[str, Any]:
    """The fields of ``SessionInfo`` that say what is asked, and where."""
    return {
        "rating_levels": probe.levels,
        "high_from": probe.high_from,
        "probe_question": AskedItem(
            "rating", probe.question, "scale", tuple(probe.labels), probe.levels, probe.low, probe.high
        ),
        "distracted_label": probe.distracted_label if probe.allow_distracted else None,
        "questionnaires": {form.id: tuple(map(_as_asked, form.items)) for form in questionnaires},
        "questionnaire_headings": {f.id: AskedForm(f.title, f.intro, f.when) for f in questionnaires},
        "quizzes": {
            video.id: tuple(AskedItem(q.id, q.text, "choice", tuple(q.options)) for q in video.quiz)
            for video in quizzed
            if video.quiz
        },
        "probes_s": {video.id: tuple(video.probes_s) for video in lectures},
    }


def keys_of(quizzed: Sequence[Video]) -> dict[str, dict[str, str]]:
    """The option that scores, by video and question."""
    return {video.id: {q.id: q.correct for q in video.quiz} for video in quizzed if video.quiz}


def _as_asked(item: Item) -> AskedItem:
    levels = item.levels if item.kind == "scale" else 0
    return AskedItem(item.id, item.text, item.kind, tuple(item.options), levels, item.low, item.high)
