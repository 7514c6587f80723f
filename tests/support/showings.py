"""Sessions of a version 2 study, written event by event, with a signal whose value is the time."""

import numpy as np

from engagekit.core import event_kinds as kinds
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo

WINDOW_S = 10
RATE_HZ = 10
THOUGHT = (kinds.AskedItem("about", "About what?", "choice", ("Task", "Else", "Noise")),)
EFFORT = (kinds.AskedItem("hard", "How hard?", "scale", levels=3, first=0, step=50, score="total"),)
DESIGN = {
    "videos": ("a",),
    "window_s": WINDOW_S,
    "factors": {"load": ("rest", "low", "high")},
    "questionnaires": {"thought": THOUGHT, "effort": EFFORT},
    "questionnaire_headings": {"thought": kinds.AskedForm(), "effort": kinds.AskedForm(scores=("total",))},
    "probe_rules": {
        "sample": kinds.AskedProbe("interval", "thought"),
        "caught": kinds.AskedProbe("key"),
        "task": kinds.AskedProbe("marker", groups=("focus",), stream="Task"),
    },
}
LOAD = kinds.AskedLabel("load", ("high",), ("rest",))
ABOUT = kinds.AskedLabel("thought.about", ("Else",), ("Noise",))
CAUGHT = kinds.AskedLabel("caught")
HARD = kinds.AskedLabel("effort.hard")


def part(label, *events, number=1, participant="P1", session="1", seconds=200, **design):
    """``events`` are lists of (time, fields)."""
    info = kinds.SessionInfo(participant, session, number, label=label, **DESIGN | design)
    timed = sorted([(0, info), *(each for group in events for each in group)], key=lambda pair: pair[0])
    times_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    counter = Stream(StreamInfo("counter", "", (Channel("time"),), RATE_HZ), times_s, times_s[:, None])
    return Recording([counter], [Event.of(float(time_s), fields) for time_s, fields in timed])


def shown(video, start_s, end_s=None, count="", position_s=0.0, load=None, **start):
    """Without ``end_s`` the app crashed in it."""
    step = f"video:{video}{count}"
    begun = kinds.VideoStart(video, position_s, step=step, levels=load and {"load": load}, **start)
    return [(start_s, begun), *([(end_s, kinds.VideoEnd(video, 0.0, step=step))] if end_s else [])]


def paused(video, from_s, until_s, position_s):
    return [(from_s, kinds.VideoPause(video, position_s)), (until_s, kinds.VideoResume(video, position_s))]


def asked(video, onset_s, index, about, position_s):
    """The probe ``sample``, answered after 3 s."""
    return [
        (onset_s, kinds.ProbeShown(video, position_s, index, probe="sample", trigger="interval")),
        (onset_s + 3, kinds.Answer(video, index, "", 3.0, "thought", {"about": about})),
        (onset_s + 3, kinds.VideoResume(video, position_s)),
    ]


def pressed(video, *times_s, first_index=0, lead_s=None):
    return [
        (time_s, kinds.ProbeStamp(video, 0.0, index, probe="caught", trigger="key", lead_s=lead_s))
        for index, time_s in enumerate(times_s, first_index)
    ]


def rated(time_s, about, hard, count=""):
    """The form ``effort``, as a step."""
    step = f"questionnaire:effort{count}"
    return [
        (time_s, kinds.QuestionnaireAnswers("effort", {"hard": hard}, step, about, scores={"total": hard}))
    ]


def spans(windows):
    """From when to when each window has values, as the counter itself says, and its rating."""
    found = []
    for (values,), rating in zip(windows["counter"], windows.columns["rating"], strict=True):
        known = values[np.isfinite(values)]
        found.append((round(float(known[0]), 1), round(float(known[-1]) + 1 / RATE_HZ, 1), rating))
    return found
