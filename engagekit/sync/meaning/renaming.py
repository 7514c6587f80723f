"""Rewriting one recording's events in the names, and the wording, that its study's history gives them."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from engagekit.core.asked import AskedForm, AskedItem, StimulusFile
from engagekit.core.event_kinds import (
    Answer,
    FormAnswer,
    ProbeText,
    QuestionnaireAnswers,
    QuizAnswers,
    SessionInfo,
    to_data,
)
from engagekit.core.events import Event, score_quiz
from engagekit.core.step_keys import parse_step_key
from engagekit.sync.meaning.history import Named, StudyHistory
from engagekit.sync.meaning.sessions import Presented
from engagekit.sync.meaning.versions import Version, quiz_holder, score_of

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
        # A quiz may be about what an earlier session showed.
        ever_shown = [*history.shown_to(session.participant), *history.of(session, "video")]
        self._last_shown = {each.version.id: each.name for each in ever_shown}
        self._shown_here = {
            showing.video: each for showing, each in showings if showing and showing.part == part
        }
        in_session = [*history.of(session, "video"), *self._shown_here.values()]
        self._videos = {each.version.id: each.name for each in in_session}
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
            case QuestionnaireAnswers(instrument=form):
                changes = self._form(form, event.data)
            case Answer(video=video, instrument=str(form)) | ProbeText(video=video, instrument=form):
                changes = self._form(form, event.data) | {"video": self._videos.get(video, video)}
            case FormAnswer(step=step, item=item, value=value):
                kind, holder, _ = parse_step_key(step)
                subject = "item" if kind == QuestionnaireAnswers.kind else "question"
                [(changes["item"], changes["value"])] = self._answers(subject, holder, {item: value}).items()
            case fields if isinstance(shown := getattr(fields, "video", None), str):
                changes = {"video": self._videos.get(shown, shown)}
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
            elif version.subject == "marker":
                outcome = "differs from an earlier participant's, so what it gave is not pooled"
            elif version.subject == "level":
                outcome = f"is {version.facts['level']}, which differs from an earlier participant's"
            elif version.subject == "probes":
                outcome = (
                    "differs from an earlier participant's, so compare by position and not by probe_index"
                )
            elif version.subject in {"item", "question"}:
                outcome = f"({version.facts['wording']}) is named {name}, so that each name has one meaning"
            else:
                name = self._quiz_name(version.id, version.holder) if version.subject == "quiz" else name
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
            info = replace(info, quizzes=self._quizzes(kept.quizzes))
        headings = {
            form: self._heading(form, its) for form, its in (info.questionnaire_headings or {}).items()
        }
        pages = {self._videos.get(video, video): after for video, after in (info.probe_pages or {}).items()}
        return replace(
            info,
            questionnaire_headings=info.questionnaire_headings and headings,
            probe_pages=pages or None,
            playlist=info.playlist and tuple(self._last_shown.get(video, video) for video in info.playlist),
            videos=info.videos and tuple(self._videos.get(video, video) for video in info.videos),
            probes_s=info.probes_s and {self._videos.get(v, v): at_s for v, at_s in info.probes_s.items()},
            stimuli=info.stimuli and self._stimuli(),
            versions=dict(self._versions()) or None,
            recorded_as={name: video for video, name in self._videos.items() if name != video} or None,
        )

    def _name(self, subject: str, holder: str, recorded: str) -> str:
        named = self._asked.get((subject, holder, recorded))
        return named.name if named else recorded

    def _heading(self, form: str, heading: AskedForm) -> AskedForm:
        names = {self._name("score", form, score): score for score in heading.scores}
        renamed = {name: score for name, score in names.items() if name != score}
        return replace(heading, scores=tuple(names), recorded_as=renamed or None)

    def _has_another_key(self, form: str, item: str) -> bool:
        named = self._asked.get(("item", form, item))
        now = named and self._now(named)
        return bool(named and now and named.version.facts.get("answer key") != now.facts.get("answer key"))

    def _form(self, form: str, data: Mapping[str, Any]) -> dict[str, Any]:
        """An event's fields that go by item or by score. What an outdated key scored is not marked."""

        def renamed(field: str, subject: str) -> dict[str, Any]:
            return {self._name(subject, form, name): value for name, value in data[field].items()}

        sound = {field for field, value in data.items() if isinstance(value, Mapping)}
        subjects = {"response_times_s": "item", "right": "item", "scores": "score"}
        changes = {field: renamed(field, subject) for field, subject in subjects.items() if field in sound}
        if "answers" in sound:
            changes["answers"] = self._answers("item", form, data["answers"])
        for item in data["right"] if "right" in sound else ():
            if self._has_another_key(form, item):
                changes["right"].pop(self._name("item", form, item))
        return changes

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
                yield version.title(self._quiz_name(version.id, version.holder)), named.marks
            elif version.subject == "level":  # a stimulus that was replaced may rightly give another
                yield version.title(self._videos.get(version.id, version.id)), named.marks
            elif version.subject != "probes":
                yield title, named.marks

    def _items(self, subject: str, holder: str, items: tuple[AskedItem, ...]) -> tuple[AskedItem, ...]:
        return tuple(self._item(subject, holder, item) for item in items)

    def _item(self, subject: str, holder: str, item: AskedItem) -> AskedItem:
        """In the current words, but counted as it was in this session."""
        if (named := self._asked.get((subject, holder, item.id))) is None:
            return item
        score = self._name("score", holder, score_of(item))
        counted = {"score": item.score if score == score_of(item) else score, "reverse": item.reverse}
        recorded_as = "" if named.name == item.id else item.id
        now = self._now(named).asked or item
        return replace(now, id=named.name, recorded_as=recorded_as, part=item.part, **counted)

    def _quizzes(self, quizzes: Mapping[str, tuple[AskedItem, ...]]) -> dict[str, tuple[AskedItem, ...]]:
        """One part of a quiz may have changed while another has not, and they then have different names."""
        renamed: dict[str, tuple[AskedItem, ...]] = {}
        for video, questions in quizzes.items():
            for question in questions:
                name = self._quiz_name(video, quiz_holder(video, question.part))
                renamed[name] = (*renamed.get(name, ()), self._item("question", video, question))
        return renamed

    def _answers(self, subject: str, holder: str, answers: Mapping[str, Any]) -> dict[str, Any]:
        renamed = {}
        for item, answer in answers.items():
            if named := self._asked.get((subject, holder, item)):
                renamed[named.name] = _respelled(answer, named.version.asked, self._now(named).asked)
            else:
                renamed[item] = answer
        return renamed

    def _quiz_name(self, video: str, holder: str) -> str:
        """Before and after, a quiz goes with the last version of its video that this person saw."""
        quiz = self._asked.get(("quiz", holder, video))
        return self._last_shown.get(video, video) + (quiz.name.removeprefix(video) if quiz else "")

    def _quiz(self, quiz: QuizAnswers) -> QuizAnswers:
        name = self._quiz_name(quiz.video, quiz_holder(quiz.video, quiz.quiz_part))
        lecture = self._last_shown.get(quiz.video, quiz.video)
        questions = [
            n
            for (subject, video, _), n in self._asked.items()
            if (subject, video, n.version.facts.get("part")) == ("question", quiz.video, quiz.quiz_part)
        ]
        answers = self._answers("question", quiz.video, quiz.answers)
        quiz = replace(quiz, video=name, lecture=None if name == lecture else lecture, answers=answers)
        if not questions:
            return quiz
        key = {named.name: self._now(named).correct for named in questions}
        return replace(quiz, correct=key, score=score_quiz(key, answers))


def _respelled(answer: Any, old: AskedItem | None, new: AskedItem | None) -> Any:
    """A chosen option in the words of a version that means the same. Reworded options pair up in order."""
    if isinstance(answer, list):
        return [_respelled(each, old, new) for each in answer]
    is_chosen = old and old.kind in ("choice", "multiple") and answer in old.options
    if not (old and new and is_chosen) or answer in new.options:
        return answer
    gone = [option for option in old.options if option not in new.options]
    come = [option for option in new.options if option not in old.options]
    return dict(zip(gone, come, strict=False)).get(answer, answer)
