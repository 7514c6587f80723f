"""Rewriting one recording's events in the names, and the wording, that its study's history gives them."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from engagekit.core.event_kinds import (
    AskedItem,
    FormAnswer,
    QuestionnaireAnswers,
    QuizAnswers,
    SessionInfo,
    StimulusFile,
    to_data,
)
from engagekit.core.events import Event, score_quiz
from engagekit.sync.meaning.history import Named, StudyHistory
from engagekit.sync.meaning.sessions import Presented
from engagekit.sync.meaning.versions import Version

CHANGED = "The study changed: "
"""How each sentence about versions begins. They describe the study, and no damage to the recording."""
_COMPLETED = "probe_question", "distracted_label", "questionnaire_headings", "probes_s"


class PartRenamer:
    """For one part of a session. ``current`` gives, by mark, the version whose wording and key count."""

    def __init__(
        self, history: StudyHistory, session: Presented, part: int, current: Mapping[str, Version]
    ) -> None:
        self._session, self._current = session, current
        self._named = history.of(session)
        showings = [(each.version.showing, each) for each in history.of(session, "video")]
        self._last_shown = {showing.video: each.name for showing, each in showings if showing}
        self._shown_here = {
            showing.video: each for showing, each in showings if showing and showing.part == part
        }
        self._videos = self._last_shown | {video: each.name for video, each in self._shown_here.items()}
        self._asked: dict[tuple[str, str, str], Named] = {
            (n.version.subject, n.version.holder, n.version.id): n for n in self._named
        }

    def event(self, event: Event) -> Event:
        changes: dict[str, Any] = {}
        match event.fields:
            case SessionInfo() as info:
                changes = to_data(self._info(info))
            case QuizAnswers() as quiz:
                changes = to_data(self._quiz(quiz))
            case QuestionnaireAnswers(instrument=form, answers=answers):
                changes = {"answers": self._answers("item", form, answers)}
            case FormAnswer(step=step, item=item, value=value):
                kind, _, holder = step.partition(":")
                subject = "item" if kind == QuestionnaireAnswers.kind else "question"
                [(changes["item"], changes["value"])] = self._answers(subject, holder, {item: value}).items()
            case fields if isinstance(video := getattr(fields, "video", None), str):
                changes = {"video": self._videos.get(video, video)}
        data = {**event.data, **changes}
        return event if data == event.data else Event(event.time_s, event.kind, data)

    def sentences(self) -> Iterator[str]:
        for named in self._named:
            version, name = named.version, named.name
            if version.subject == "video" and self._shown_here.get(version.id) is not named:
                continue
            if version.subject == "question" and self._now(named).mark != version.mark:
                yield f"{CHANGED}{version.title(name)} was scored by a version that is declared the same."
            if name == version.id:
                continue
            if version.subject == "rating":
                outcome = "differs from an earlier participant's, so their ratings are not pooled"
            elif version.subject == "probes":
                outcome = (
                    "differs from an earlier participant's, so compare by position and not by probe_index"
                )
            elif version.subject in {"item", "question"}:
                outcome = f"({version.facts['wording']}) is named {name}, so that each name has one meaning"
            else:
                name = self._quiz_name(version.id) if version.subject == "quiz" else name
                outcome = f"differs from an earlier participant's, and is kept apart as {name}"
            yield f"{CHANGED}{version.title()} {outcome}."

    def _now(self, named: Named) -> Version:
        return self._current.get(named.version.mark, named.version)

    def _info(self, info: SessionInfo) -> SessionInfo:
        kept = self._session.info
        info = replace(info, **{name: getattr(info, name) or getattr(kept, name) for name in _COMPLETED})
        if rating := self._asked.get(("rating", "", "probe")):
            now = self._now(rating)
            info = replace(info, probe_question=now.asked, high_from=now.high_from)
        if kept.questionnaires is not None:
            forms = {form: self._items("item", form, items) for form, items in kept.questionnaires.items()}
            info = replace(info, questionnaires=forms)
        if kept.quizzes is not None:
            quizzes = {
                self._quiz_name(v): self._items("question", v, asked) for v, asked in kept.quizzes.items()
            }
            info = replace(info, quizzes=quizzes)
        return replace(
            info,
            videos=info.videos and tuple(self._videos.get(video, video) for video in info.videos),
            probes_s=info.probes_s and {self._videos.get(v, v): at_s for v, at_s in info.probes_s.items()},
            stimuli=info.stimuli and self._stimuli(),
            versions=dict(self._versions()) or None,
            recorded_as={name: video for video, name in self._videos.items() if name != video} or None,
        )

    def _stimuli(self) -> dict[str, StimulusFile]:
        """What was shown in this part; a video that was not may have been replaced since it was."""
        showings = {each.name: each.version.showing for each in self._shown_here.values()}
        return {name: showing.file for name, showing in showings.items() if showing and showing.file}

    def _versions(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        for named in self._named:
            version, title = named.version, named.version.title(named.name)
            if version.showing and not version.showing.file:
                yield f"{title}, going by its length,", named.marks
            elif version.subject == "quiz":
                yield f"the quiz on {self._quiz_name(version.id)}", named.marks
            elif version.subject != "probes":
                yield title, named.marks

    def _items(self, subject: str, holder: str, items: tuple[AskedItem, ...]) -> tuple[AskedItem, ...]:
        found = ((item, self._asked.get((subject, holder, item.id))) for item in items)
        return tuple(replace(self._now(n).asked or item, id=n.name) if n else item for item, n in found)

    def _answers(self, subject: str, holder: str, answers: Mapping[str, Any]) -> dict[str, Any]:
        renamed = {}
        for item, answer in answers.items():
            if named := self._asked.get((subject, holder, item)):
                renamed[named.name] = _respelled(answer, named.version.asked, self._now(named).asked)
            else:
                renamed[item] = answer
        return renamed

    def _quiz_name(self, video: str) -> str:
        """Before and after, a quiz goes with the last version of its video that this person saw."""
        quiz = self._asked.get(("quiz", video, video))
        return self._last_shown.get(video, video) + (quiz.name.removeprefix(video) if quiz else "")

    def _quiz(self, quiz: QuizAnswers) -> QuizAnswers:
        name, lecture = self._quiz_name(quiz.video), self._last_shown.get(quiz.video, quiz.video)
        questions = [
            n
            for (subject, video, _), n in self._asked.items()
            if (subject, video) == ("question", quiz.video)
        ]
        answers = self._answers("question", quiz.video, quiz.answers)
        quiz = replace(quiz, video=name, lecture=None if name == lecture else lecture, answers=answers)
        if not questions:
            return quiz
        key = {named.name: self._now(named).correct for named in questions}
        return replace(quiz, correct=key, score=score_quiz(key, answers))


def _respelled(answer: Any, old: AskedItem | None, new: AskedItem | None) -> Any:
    """A chosen option in the words of a version that means the same. Reworded options pair up in order."""
    if not (old and new and old.kind == "choice") or answer in new.options or answer not in old.options:
        return answer
    gone = [option for option in old.options if option not in new.options]
    come = [option for option in new.options if option not in old.options]
    return dict(zip(gone, come, strict=False)).get(answer, answer)
