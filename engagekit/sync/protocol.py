"""Whether a session followed the plain protocol: videos that pause for one rating, and forms around them."""

from collections.abc import Iterable

from engagekit.core.event_kinds import QuizAnswers, SessionInfo, VideoStart
from engagekit.core.events import Event
from engagekit.core.step_keys import parse_step_key


def has_design(events: Iterable[Event]) -> bool:
    """Whether it had more than that. Only then do exports hold its blocks, conditions and kinds of probe."""
    return any(map(_goes_beyond, events))


def _goes_beyond(event: Event) -> bool:
    """The blocks named here are those of a study file that has none of its own."""
    match event.fields:
        case SessionInfo() as info:
            places = {heading.when for heading in (info.questionnaire_headings or {}).values()}
            return bool(info.factors or info.probe_rules or info.session_id or places - {"before", "after"})
        case VideoStart() as start:
            is_lecture = start.medium == "video" and not start.baseline
            is_repeat = parse_step_key(start.step or "").number > 1
            return not is_lecture or start.block not in (None, "main") or is_repeat
        case QuizAnswers() as quiz:
            return bool(quiz.quiz_part) or quiz.block not in (None, "pretest", "posttest")
    return False
