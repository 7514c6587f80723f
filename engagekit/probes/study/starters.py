"""The designs that a new study can start from. Each lacks only what the lab must supply."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Starter:
    title: str
    about: str
    to_supply: str
    values: dict[str, Any] = field(default_factory=dict)
    """The keys of the study file that differ from their defaults."""


_POLAR = {"device": "polar"}
_REST = {"id": "rest", "text": "+", "duration_s": 120, "baseline": True}


def _scale(name: str, text: str, low: str, high: str, **more: Any) -> dict[str, Any]:
    return {"id": name, "text": text, "low": low, "high": high, **more}


def _variants(
    key: str, path: str, topics: list[str], factor: str, levels: list[str], **more: Any
) -> list[Any]:
    return [
        {"id": f"{topic}-{level}", "topic": topic, key: path.format(f"{topic}-{level}")}
        | {"only": {factor: level}, **more}
        for topic in topics
        for level in levels
    ]


_EDUGAGE = {
    "stimuli": [
        {
            "id": f"topic{number}-{version}",
            "topic": f"topic{number}",
            "file": f"videos/topic{number}-{version}.mp4",
        }
        for number in range(1, 5)
        for version in "ab"
    ],
    "devices": [{"device": name} for name in ("muse", "polar", "esense", "ring", "band", "beam")],
}
_TWO_CONDITIONS = {
    "factors": [{"id": "version", "assign": "within", "levels": ["a", "b"]}],
    "stimuli": [*_variants("file", "videos/{}.mp4", ["lecture1", "lecture2"], "version", ["a", "b"]), _REST],
    "questionnaires": [
        {
            "id": "lecture",
            "title": "About this lecture",
            "items": [
                _scale("interest", "How interesting was it?", "Not at all", "Very", levels=7),
                _scale(
                    "effort", "How much effort did it take to follow?", "Very little", "Very much", levels=9
                ),
            ],
        }
    ],
    "probes": [{"id": "sample", "on": "interval", "every_s": [60, 120], "ask": "probe"}],
    "blocks": [
        {"id": "baseline", "steps": ["rest"]},
        {
            "id": "lectures",
            "over": ["lecture1", "lecture2"],
            "steps": ["play", "lecture", "break"],
            "probes": ["sample"],
        },
    ],
    "devices": [_POLAR],
}
_READING = {
    "window_s": 20,
    "instructions": (
        "You will read two texts at your own pace. Now and then you will be asked where your mind was."
    ),
    "label": {"from": "mind.away", "positive": ["Yes"], "hard_end": "high"},
    "factors": [{"id": "difficulty", "assign": "within", "levels": ["easy", "hard"]}],
    "stimuli": _variants(
        "pages", "texts/{}.md", ["text1", "text2"], "difficulty", ["easy", "hard"], probe_pages=[2, 4]
    ),
    "questionnaires": [
        {
            "id": "mind",
            "items": [
                {"id": "away", "text": "Just now, had your mind left the text?", "options": ["No", "Yes"]}
            ],
        },
        {
            "id": "reading",
            "title": "About this text",
            "items": [_scale("hard", "How hard was it to understand?", "Very easy", "Very hard", levels=7)],
        },
    ],
    "probes": [{"id": "turn", "on": "cues", "ask": "mind"}],
    "blocks": [
        {"id": "read", "over": ["text1", "text2"], "steps": ["play", "reading", "break"], "probes": ["turn"]}
    ],
    "devices": [{"device": "webcam"}],
}
_WIDE = {"levels": 21, "first": 0, "step": 5, "score": "total"}
_WORKLOAD = {
    "window_s": 30,
    "instructions": "You will now do a task several times. After each round you will say how it went.",
    "label": {"from": "load", "positive": ["high"]},
    "factors": [{"id": "load", "assign": "set", "levels": ["low", "high"]}],
    "stimuli": [
        _REST,
        {"id": "easy-task", "external": True, "until": "operator", "set": {"load": "low"}},
        {"id": "hard-task", "external": True, "until": "operator", "set": {"load": "high"}},
    ],
    "questionnaires": [
        {
            "id": "workload",
            "title": "About this round",
            "items": [
                _scale("thinking", "How much thinking did it take?", "Very little", "Very much", **_WIDE),
                _scale("rushed", "How rushed did you feel?", "Not at all", "Very", **_WIDE),
                _scale("calm", "How calm did you stay?", "Not at all", "Very", **_WIDE, reverse=True),
            ],
        }
    ],
    "blocks": [
        {"id": "baseline", "steps": ["rest"], "probes": []},
        *(
            {
                "id": name,
                "over": ["easy-task", "hard-task"],
                "steps": ["play", "workload", "break"],
                "probes": [],
            }
            for name in ("first-half", "second-half")
        ),
    ],
    "devices": [_POLAR],
}
_ENGAGED = {"score": "engagement"}
_LIVE_CLASS = {
    "window_s": 60,
    "instructions": "Take part in the class as you usually do. Afterwards you will answer three questions.",
    "label": {"from": "lesson.engagement", "cuts": [3.5]},
    "sessions": [{"id": "class", "repeat": 4}],
    "stimuli": [{"id": "teaching", "text": "The class is under way.", "until": "operator"}],
    "questionnaires": [
        {
            "id": "lesson",
            "title": "About this class",
            "items": [
                _scale("attended", "I kept my mind on the class.", "Not at all", "Throughout", **_ENGAGED),
                _scale("enjoyed", "I enjoyed the class.", "Not at all", "Very much", **_ENGAGED),
                _scale("bored", "I was bored.", "Not at all", "Throughout", **_ENGAGED, reverse=True),
            ],
        }
    ],
    "blocks": [{"id": "class", "steps": ["teaching", "lesson"], "probes": []}],
    "devices": [_POLAR],
}

EMPTY = "empty"
STARTERS = {
    "edugage": Starter(
        "EduGage",
        "Four lectures in a counterbalanced order, each one of two videos on its topic. They pause for a "
        "rating of attention, on six devices.",
        "eight videos, with their probe times and any quiz, and the names of your devices",
        _EDUGAGE,
    ),
    "two-conditions": Starter(
        "Two conditions",
        "A rest, then two lectures that each come in two versions. Everyone gets one lecture in each "
        "version, "
        "and rates their attention every minute or two.",
        "four videos, and the name of your heart strap",
        _TWO_CONDITIONS,
    ),
    "reading": Starter(
        "Reading",
        "Two texts, one easy and one hard for each reader, with a mind-wandering probe after pages 2 and 4 "
        "and gaze from a webcam.",
        "four texts of four pages or more, as Markdown, PDF or pictures",
        _READING,
    ),
    "workload": Starter(
        "Workload blocks",
        "A rest, then an easy and a hard task in another program, twice each, with a rating after each "
        "round. "
        "The load is the label.",
        "the program that runs the task, and the name of your heart strap",
        _WORKLOAD,
    ),
    "live-class": Starter(
        "Live class",
        "Four classes that the operator starts and ends. A short survey after each labels the whole class.",
        "the name of your heart strap",
        _LIVE_CLASS,
    ),
    EMPTY: Starter("Empty", "Only the videos that the folder already holds.", "everything else"),
}
