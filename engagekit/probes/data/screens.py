"""What a recording's participant had on their screen at each moment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from engagekit.core.event_kinds import Answer, PageTurn, ProbeShown, SessionInfo, StepStart, VideoStart
from engagekit.core.recording import Recording


@dataclass(frozen=True, slots=True)
class Seen:
    """It holds from ``time_s`` until the next."""

    time_s: float
    medium: Literal["video", "pages", "activity", "step"]
    """``step`` is anything between the stimuli, such as a form or a break."""
    stimulus: str = ""
    page: int = 0
    pages: int = 0
    text: str = ""
    """What stands for an activity or a step."""
    question: str = ""
    """That of the probe on show."""


def seen_in(recording: Recording) -> Iterator[Seen]:
    info, seen = recording.info, None
    for event in recording.events:
        match event.fields:
            case StepStart(step=step, title=title):
                seen = Seen(event.time_s, "step", text=title or step)
            case VideoStart() as start:
                text = _activity_text(start, info) if start.medium == "activity" else ""
                seen = Seen(event.time_s, start.medium, start.video, start.page or 0, start.pages or 0, text)
            case PageTurn(page=page) if seen:
                seen = replace(seen, time_s=event.time_s, page=page)
            case ProbeShown() as probe if seen:
                seen = replace(seen, time_s=event.time_s, question=_question(probe, info))
            case Answer() if seen:
                seen = replace(seen, time_s=event.time_s, question="")
            case _:
                continue
        yield seen


def _activity_text(start: VideoStart, info: SessionInfo) -> str:
    """From the recording, so that it is right even if the study was edited since."""
    shown = (info.stimuli or {}).get(start.video)
    if shown and shown.external:
        return "Another program had the screen."
    return (shown and shown.text) or ("+" if start.baseline else "")


def _question(probe: ProbeShown, info: SessionInfo) -> str:
    rule = (info.probe_rules or {}).get(probe.probe or "")
    items = rule and (info.questionnaires or {}).get(rule.ask)
    return " ".join(item.text for item in items or filter(None, [info.probe_question]))
