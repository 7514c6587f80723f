"""What happened in a recording, as the lines of the replay's list."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from engagekit.core.event_kinds import (
    DeviceState,
    LevelsSet,
    Note,
    PageTurn,
    ProbeBegun,
    ProbeText,
    QuestionnaireAnswers,
    QuizAnswers,
    VideoStart,
)
from engagekit.core.events import EVENTS, Event, Probe, probes_of, timed
from engagekit.core.recording import Recording
from engagekit.probes.session.steps import MEDIUM_WORDS, PHASE_WORDS
from engagekit.sync.wording import answers_in_words, probe_sign, quiz_name

MOST_MARKERS = 2000
_MARKER_AGE_S = 0.5  # a marker usually becomes a probe well within this


@dataclass(frozen=True, slots=True)
class ListedEvent:
    time_s: float
    text: str
    sign: str = ""
    """For a probe that paused: the one letter that stands for its answer."""
    marked: bool = True
    """Worth a line across the traces. A device's trouble shows there as a gap."""


def moments_of(recording: Recording, titles: Mapping[str, str]) -> list[ListedEvent]:
    """``titles`` are those of the stimuli that have one, by id."""
    written = timed(recording.events, ProbeText)
    moments = [_probe(probe, written) for probe in probes_of(recording.events)]
    moments += filter(None, (_listed(event, titles) for event in recording.events))
    moments += _markers(recording)
    return sorted(moments, key=lambda moment: moment.time_s)


def _probe(probe: Probe, written: list[tuple[float, ProbeText]]) -> ListedEvent:
    name = f"{'Practice probe' if probe.practice else 'Probe'} {probe.probe_index + 1}"
    if not probe.paused:
        what = "Key press" if probe.trigger == "key" else name
        text = ": ".join(filter(None, [f"{what} ({probe.probe})", answers_in_words(probe.answers)]))
        return ListedEvent(probe.onset_s, text)
    own = (
        text.answers
        for time_s, text in written
        if time_s >= probe.onset_s and (text.video, text.probe_index) == (probe.video, probe.probe_index)
    )
    answers = {**probe.answers, **next(own, {})}
    given = probe.answer or answers_in_words(answers) or "left out"
    outcome = f"{given} after {probe.response_time_s:.1f} s" if probe.answered else "no answer"
    return ListedEvent(probe.onset_s, f"{name}: {outcome}", probe_sign(probe))


def _with_levels(text: str, levels: Mapping[str, str] | None) -> str:
    return f"{text} ({answers_in_words(levels)})" if levels else text


def _listed(event: Event, titles: Mapping[str, str]) -> ListedEvent | None:
    time_s = event.time_s
    match event.fields:
        case VideoStart() as start:
            kind = "Baseline" if start.baseline else MEDIUM_WORDS[start.medium]
            title = titles.get(start.video, start.video)
            return ListedEvent(time_s, _with_levels(f"{kind}: {title}", start.levels))
        case PageTurn(page=page):
            return ListedEvent(time_s, f"Page {page}")
        case LevelsSet(levels=levels, lead_s=lead_s):
            return ListedEvent(time_s - lead_s, f"Condition: {answers_in_words(levels)}")
        case QuestionnaireAnswers(instrument=form, answers=answers, scores=scores):
            scored = f"; score {answers_in_words(scores)}" if scores else ""
            return ListedEvent(time_s, f"Questionnaire {form}: {answers_in_words(answers)}{scored}")
        case QuizAnswers() as quiz:
            name = quiz_name(quiz, titles.get(quiz.video))
            return ListedEvent(time_s, f"{PHASE_WORDS[quiz.phase]} on {name}: {quiz.score} of {quiz.out_of}")
        case Note(text=text):
            return ListedEvent(time_s, f"Note: {text}")
        case DeviceState(device=device, state=state, reason=reason) if reason:
            return ListedEvent(time_s, f"{device.capitalize()} {state}: {reason}", marked=False)
    return None


def _markers(recording: Recording) -> Iterator[ListedEvent]:
    """Other programs' markers, but for those that are listed as the probes which they set off."""
    probed: dict[str | None, list[float]] = {}
    for at_s, probe in timed(recording.events, ProbeBegun):
        probed.setdefault(probe.marker, []).append(at_s)
    for stream in recording:
        if stream.info.holds_markers and stream.name not in (EVENTS.name, "webcam_calibration"):
            for time_s, values in zip(stream.times_s[:MOST_MARKERS].tolist(), stream.values, strict=False):
                text = " ".join(map(str, values))
                if not any(abs(time_s - at_s) < _MARKER_AGE_S for at_s in probed.get(text, ())):
                    yield ListedEvent(time_s, text[:200])
