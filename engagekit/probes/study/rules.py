"""What a study must satisfy beyond the type of each value. No file is opened here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from unicodedata import normalize

from engagekit.core.sections import Questionnaire, Stimulus
from engagekit.core.text import did_you_mean
from engagekit.devices.units import is_unnamed
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study


@dataclass(frozen=True, slots=True)
class Problem:
    place: Place
    message: str
    warning: bool = False
    """The study runs, but perhaps not as intended."""
    line: int | None = None
    declaration: str | None = None
    """For a change since people were run: the line of ``same`` that would pool it, or empty if none can."""

    @property
    def key(self) -> str:
        """The place as people count: ``videos[2].file`` is in the second video."""
        return "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in self.place).lstrip(".")

    def __str__(self) -> str:
        where = ", ".join(filter(None, [f"line {self.line}" if self.line else "", self.key]))
        return f"{where}: {self.message}" if where else self.message


def placed_stimuli(study: Study) -> list[tuple[Place, Stimulus]]:
    lectures: list[tuple[Place, Stimulus]] = [
        ((study.stimuli_key, n), video) for n, video in enumerate(study.stimuli)
    ]
    return [*lectures, (("practice",), study.practice)] if study.practice else lectures


def study_problems(study: Study) -> Iterator[Problem]:
    if not study.stimuli:
        yield Problem(
            (study.stimuli_key,), "The study has no lectures yet. Add a [[videos]] table with a file."
        )
    for place, video in placed_stimuli(study):
        yield from _video_problems(video, place, study.version)
        yield from _quiz_problems(video, (*place, "quiz"))
    for number, video in enumerate(study.stimuli):
        yield from _spacing_problems(video, (study.stimuli_key, number, "probes_s"), study.window_s)
    yield from _repeats(((*place, "id"), video.id) for place, video in placed_stimuli(study))
    for number, questionnaire in enumerate(study.questionnaires):
        yield from _questionnaire_problems(questionnaire, ("questionnaires", number))
    yield from _repeats((("questionnaires", n, "id"), q.id) for n, q in enumerate(study.questionnaires))
    yield from _repeats((("devices", n, "device"), entry.device) for n, entry in enumerate(study.devices))
    yield from _probe_problems(study)
    yield from _position_problems(study)
    yield from _topic_problems(study)


def _repeats(names: Iterable[tuple[Place, str]]) -> Iterator[Problem]:
    seen = set()
    for place, name in names:
        if name and name.casefold() in seen:
            yield Problem(place, f"{name!r} is used twice. Change or remove one of them.")
        seen.add(name.casefold())


def _video_problems(video: Stimulus, place: Place, version: int) -> Iterator[Problem]:
    if not video.file and version == 1:
        yield Problem((*place, "file"), 'Name the video, as in file = "videos/lecture.mp4".')
    elif not (video.id.replace("-", "").replace("_", "").isalnum() and len(video.id) <= 64):
        yield Problem((*place, "id"), f"{video.id!r} cannot be an id. Use up to 64 letters, digits, - and _.")
    place = (*place, "probes_s")
    if video.probes_s and video.probes_s[0] <= 0:
        yield Problem(place, f"The probe at {video.probes_s[0]:g} s is not after the start. Move it.")
    for before, after in pairwise(video.probes_s):
        if after - before < 0.1:
            yield Problem(place, f"There are two probes at {after:g} s. Remove one.")


def _spacing_problems(video: Stimulus, place: Place, window_s: float) -> Iterator[Problem]:
    if video.file and not video.probes_s:
        yield Problem(place, f"{video.id!r} has no probes, so it gives no ratings. Plan some.", warning=True)
    close = [f"{b:g}" for a, b in pairwise([0.0, *video.probes_s]) if 0.1 <= round(b - a, 3) < window_s]
    if close:
        message = (
            f"Less than one window ({window_s:g} s) plays before the probe at {', '.join(close)} s, "
            "so that window is partly empty. Move the probe or shorten window_s."
        )
        yield Problem(place, message, warning=True)


def _choice_problems(text: str, options: list[str] | None, place: Place) -> Iterator[Problem]:
    if not text.strip():
        yield Problem((*place, "text"), "Write the question.")
    if options is not None:
        if len(options) < 2:
            yield Problem((*place, "options"), "Give at least two options.")
        elif len(set(options)) < len(options):
            yield Problem((*place, "options"), "Two options are the same. Change or remove one.")


def _quiz_problems(video: Stimulus, place: Place) -> Iterator[Problem]:
    for number, question in enumerate(video.quiz):
        yield from _choice_problems(question.text, question.options, (*place, number))
        if question.options and question.correct not in question.options:
            advice = did_you_mean(question.correct, question.options)
            yield Problem((*place, number, "correct"), f"The right answer must be an option. {advice}")
    yield from _repeats(((*place, n, "id"), question.id) for n, question in enumerate(video.quiz))


def _questionnaire_problems(questionnaire: Questionnaire, place: Place) -> Iterator[Problem]:
    if not questionnaire.id:
        yield Problem((*place, "id"), 'Name the questionnaire, as in id = "background".')
    place = (*place, "items")
    if not questionnaire.items:
        yield Problem(place, "The questionnaire has no questions. Add one, or remove it.")
    for number, item in enumerate(questionnaire.items):
        yield from _choice_problems(
            item.text, item.options if item.kind == "choice" else None, (*place, number)
        )
    yield from _repeats(((*place, n, "id"), item.id) for n, item in enumerate(questionnaire.items))


def _probe_problems(study: Study) -> Iterator[Problem]:
    probe = study.probe
    if not probe.question.strip():
        yield Problem(("probe", "question"), "Write the question.")
    if probe.high_from > probe.levels:
        yield Problem(("probe", "high_from"), f"This is above the top rating, {probe.levels}. Lower it.")
    if probe.labels and len(probe.labels) != probe.levels:
        message = f'There are {len(probe.labels)} labels for {probe.levels} ratings. Use "" for a blank one.'
        yield Problem(("probe", "labels"), message)


def _topic_problems(study: Study) -> Iterator[Problem]:
    """A misspelt topic is a topic of its own, which makes everyone's playlist a lecture longer."""
    topics = {topic: normalize("NFKC", topic).casefold() for topic in study.topics}
    for number, video in enumerate(study.stimuli):
        if video.topic != video.id and len(study.topics.get(video.topic, ())) == 1:
            own = topics[video.topic]
            for topic, other in topics.items():
                numbered_alike = re.findall(r"\d+", own) == re.findall(r"\d+", other)
                if topic != video.topic and numbered_alike and get_close_matches(own, [other], cutoff=0.85):
                    message = f"{video.topic!r} is a topic apart from {topic!r}. Should they be the same?"
                    yield Problem((study.stimuli_key, number, "topic"), message, warning=True)
                    return


def _position_problems(study: Study) -> Iterator[Problem]:
    length = len(study.topics)
    for position in study.quiz_positions:
        if length and not 1 <= position <= length:
            message = f"A playlist has the places 1 to {length}, so there is no place {position}."
            yield Problem(("quiz_positions",), message)
    anywhere = study.quiz_positions and study.order == "williams"
    quizzed = {
        video.id for variants in study.topics.values() if any(v.quiz for v in variants) for video in variants
    }
    for number, video in enumerate(study.stimuli):
        if not video.quiz and (anywhere or video.id in quizzed):
            why = "can come at a quizzed place" if anywhere else "is a variant of a quizzed lecture"
            yield Problem(
                (study.stimuli_key, number, "quiz"),
                f"{video.id!r} {why} but has no quiz. Add one.",
                warning=True,
            )


def ready_to(study: Study) -> str:
    """What a study without mistakes is fit for."""
    return "rehearse" if any(map(is_unnamed, study.device_settings)) else "run"
