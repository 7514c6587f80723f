"""What a made-up participant does and feels in a session: its events, and the truth behind each rating."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engagekit.core.events import DISTRACTED, Event
from engagekit.probes.study.model import Study, Video, score_quiz

SETTLE_S = 12.0
"""From switching the devices on to the first lecture."""
_BREAK_S = 10.0
_DISTRACTED_SHARE = 0.03


@dataclass(slots=True)
class Script:
    """Times count from the start of the session."""

    events: list[Event] = field(default_factory=list)
    difficulty: list[tuple[float, float]] = field(default_factory=list)
    """From each time on, how hard it is to pay attention: 0 to 1."""
    probes: list[dict[str, Any]] = field(default_factory=list)
    """For each probe: video, probe_index, difficulty and answer."""
    end_s: float = SETTLE_S

    def add(self, kind: str, **data: Any) -> None:
        self.events.append(Event(self.end_s, kind, data))


def write_script(
    study: Study, playlist: Sequence[str], duration_s: float, rng: np.random.Generator
) -> Script:
    """People differ in how hard they find it overall, and attention fades as a lecture goes on."""
    script = Script()
    disposition, mood = rng.normal(0.3, 0.1), 0.0
    for order, video in enumerate(map(study.video, playlist), 1):
        script.end_s += _BREAK_S * (order > 1)
        script.add(
            "video_start", video=video.id, position_s=0.0, duration_s=duration_s, practice=False, order=order
        )
        position_s = 0.0
        for index, cue_s in enumerate(video.probes_s):
            mood = 0.4 * mood + rng.normal(0, 0.26)
            level = float(np.clip(disposition + 0.2 * (cue_s / duration_s - 0.5) + mood, 0, 1))
            script.difficulty.append((script.end_s, level))
            script.end_s += cue_s - position_s
            position_s, which = cue_s, {"video": video.id, "probe_index": index}
            script.add("probe", **which, position_s=cue_s, cue_s=cue_s, practice=False)
            levels = study.probe.levels
            rating = int(np.clip(round(1 + (levels - 1) * level + rng.normal(0, 0.35)), 1, levels))
            answer = DISTRACTED if rng.random() < _DISTRACTED_SHARE else str(rating)
            script.end_s += (took_s := round(float(rng.lognormal(0.8, 0.35)), 3))
            script.add("answer", **which, answer=answer, response_time_s=took_s)
            script.probes.append(which | {"difficulty": level, "answer": answer})
            script.end_s += 0.05
            script.add("video_resume", video=video.id, position_s=cue_s)
        script.end_s += duration_s - position_s
        script.add("video_end", video=video.id, position_s=duration_s)
    script.end_s += 2.0
    return script


def quizzes(
    videos: Sequence[Video], phase: str, script: Script, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """The fields of each ``quiz`` event. The easier a lecture was to follow, the more of it is learnt."""
    for video in videos:
        hard = np.mean([probe["difficulty"] for probe in script.probes if probe["video"] == video.id])
        knows = 0.1 if phase == "pre" else 0.9 - 0.8 * hard
        answers = {
            q.id: q.correct if rng.random() < knows else str(rng.choice(q.options)) for q in video.quiz
        }
        result = {"answers": answers, "score": score_quiz(video.quiz, answers), "out_of": len(video.quiz)}
        yield {"video": video.id, "topic": video.topic, "phase": phase, **result}


def split_at_a_crash(script: Script) -> list[Script]:
    """The two parts of a session whose app died just after the middle probe's answer."""
    resumes = [at for at, event in enumerate(script.events) if event.kind == "video_resume"]
    cut = resumes[(len(resumes) - 1) // 2]
    crash = script.events[cut]
    video = next(event for event in reversed(script.events[:cut]) if event.kind == "video_start")
    rest = [Event(crash.time_s, "video_start", {**video.data, **crash.data}), *script.events[cut + 1 :]]
    shift_s = SETTLE_S - crash.time_s
    return [
        Script(script.events[:cut], script.difficulty, end_s=crash.time_s),
        Script(
            [Event(event.time_s + shift_s, event.kind, event.data) for event in rest],
            [(time_s + shift_s, level) for time_s, level in script.difficulty],
            end_s=script.end_s + shift_s,
        ),
    ]
