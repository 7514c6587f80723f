"""Recordings and windows in figures: what ``inspect`` and ``windows`` print."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.core.event_kinds import PageTurn, QuestionnaireAnswers, QuizAnswers, VideoStart
from engagekit.core.events import all_of, probes_of
from engagekit.core.recording import Recording, Stream
from engagekit.core.text import counted
from engagekit.sync.clock.spans import clock_groups
from engagekit.sync.contents import channel_groups, empty_signals, marker_counts
from engagekit.sync.inputs import SessionFiles
from engagekit.sync.protocol import has_design
from engagekit.sync.quality import kind_of
from engagekit.sync.quality.gaps import gaps_of
from engagekit.sync.reading import read_parts

if TYPE_CHECKING:  # `inspect` should not wait for h5py
    from engagekit.sync.windows.windows import Windows


def summarise_stream(stream: Stream) -> dict[str, Any]:
    times_s, gaps_s = stream.times_s, np.diff(gaps_of(stream))
    duration_s = float(times_s[-1] - times_s[0]) if len(times_s) else None
    sampled_s = (duration_s or 0) - float(gaps_s.sum())
    return {
        "name": stream.name,
        "type": stream.type,
        "kind": "markers" if stream.info.holds_markers else kind_of(stream.info),
        "samples": len(times_s),
        "key": stream.key,
        "channels": stream.channels,
        "units": stream.units,
        "format": stream.info.format,
        "rate_hz": stream.rate_hz,
        "measured_hz": (len(times_s) - 1 - len(gaps_s)) / sampled_s if sampled_s > 0 else None,
        "start_s": float(times_s[0]) if len(times_s) else None,
        "duration_s": duration_s,
        "gaps": len(gaps_s),
        "gap_s": float(gaps_s.sum()),
        "spoiled_s": [[float(start_s), float(end_s)] for start_s, end_s in stream.spoiled_s],
    }


def _unrelated_clocks(recording: Recording) -> list[str]:
    groups = clock_groups(recording)
    if len(groups) < 2:
        return []
    places = "; ".join(
        f"{', '.join(s.key for s in group)} from {group[0].times_s[0]:,.0f} s" for group in groups
    )
    return [f"These streams never overlap, so they seem to be on unrelated clocks: {places}."]


def _design(recording: Recording) -> dict[str, Any]:
    events = recording.events
    starts = {start.step or start.video: start for start in all_of(events, VideoStart) if not start.practice}
    return {
        "session_id": recording.info.session_id,
        "levels": recording.info.levels or {},
        "shown": [start.video for start in starts.values()],
        "page_turns": len(all_of(events, PageTurn)),
        "questionnaires": len(all_of(events, QuestionnaireAnswers)),
        "quizzes": len(all_of(events, QuizAnswers)),
    }


def protocol_in_words(summary: dict[str, Any]) -> str:
    """What happened in a recording, from its summary. Empty if there is nothing to say."""
    who = f"Participant {summary['participant']}" + (" (dropout)" if summary["dropout"] else "")
    if (design := summary["design"]) is None:
        return (
            f"{who}: {counted(summary['probes'], 'probe')}, {summary['rated']} rated."
            if summary["probes"]
            else ""
        )
    session = [f"session {summary['session']} ({design['session_id']})"] if design["session_id"] else []
    asked = summary["probes"] - summary["stamps"]
    facts = [
        design["shown"] and f"shown {', '.join(design['shown'])}",
        design["page_turns"] and counted(design["page_turns"], "page turn"),
        asked and f"{summary['answered']} of {counted(asked, 'probe')} answered",
        summary["stamps"] and f"{counted(summary['stamps'], 'probe')} that asked nothing",
        design["questionnaires"] and counted(design["questionnaires"], "questionnaire"),
        design["quizzes"] and f"{design['quizzes']} {'quiz' if design['quizzes'] == 1 else 'quizzes'}",
    ]
    heading = ", ".join(
        [who, *session, *(f"{factor} = {level}" for factor, level in design["levels"].items())]
    )
    return f"{heading}: {'; '.join(filter(None, facts)) or 'nothing was shown or asked'}."


def summarise(recording: Recording) -> dict[str, Any]:
    probes = [probe for probe in probes_of(recording.events) if not probe.practice]
    return {
        "file": str(recording.path),
        "participant": recording.participant,
        "session": recording.session,
        "dropout": recording.origin and recording.origin.dropout,
        "simulated": recording.simulated,
        "probes": len(probes),
        "rated": sum(probe.rating > 0 for probe in probes),
        "answered": sum(probe.paused and probe.answered for probe in probes),
        "stamps": sum(not probe.paused for probe in probes),
        "design": _design(recording) if has_design(recording.events) else None,
        "streams": [summarise_stream(stream) for stream in recording],
        "channel_groups": list(channel_groups(recording)),
        "markers": list(marker_counts(recording)),
        "problems": recording.problems + empty_signals(recording) + _unrelated_clocks(recording),
    }


def summarise_session(session: SessionFiles) -> list[dict[str, Any]]:
    return [summarise(recording) for recording in read_parts(session)]


def summarise_windows(cut: "Windows") -> dict[str, Any]:
    return {
        "windows": len(cut),
        "labelled": int((cut.columns["rating"] > 0).sum()),
        "participants": len(set(cut.columns["participant"])),
        "window_s": cut.window_s,
        "simulated": cut.simulated,
        "modalities": {
            name: {
                "source": signal.source,
                "channels": len(signal.channels),
                "rate_hz": signal.rate_hz,
                "present": int(signal.present.sum()),
                "reasons": dict(Counter(signal.reasons[~signal.present]).most_common()),
            }
            for name, signal in cut.signals.items()
        },
    }
