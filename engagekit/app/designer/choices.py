"""Which keys apply to a table as it stands, and what each reference can name. No widgets here."""

import string
from typing import Any, Literal, get_args, get_origin

from engagekit.app.designer.wording import RATING_AT_CUES, VALUE_WORDS
from engagekit.app.widgets.forms import Choices
from engagekit.core.design import KEY_NAMES
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import RATING_PROBE
from engagekit.core.labels import LabelKind, label_sources
from engagekit.core.sections import Item, Stimulus
from engagekit.probes.study.arrangement import parse_step
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.references import step_text, value_at, variants_of
from engagekit.sync.meaning.asking import asked_in

_RANKED = {"levels", "first", "step", "low", "high", "labels", "reverse"}
_BY_KIND = {
    "scale": _RANKED,
    "slider": _RANKED,
    "choice": {"options"},
    "multiple": {"options"},
    "text": set(),
    "number": {"minimum", "maximum", "reverse"},
}
_BY_TRIGGER = {
    "cues": set(),
    "interval": {"every_s"},
    "key": {"key", "lead_s"},
    "marker": {"stream", "match", "lead_s"},
    "estimate": {"above", "gap_s", "back"},
}
_BY_MEDIUM = {
    "video": {"file", "subtitles", "probes_s", "baseline"},
    "pages": {"pages", "probe_pages"},
    "activity": {"text", "until", "duration_s", "external", "baseline", "probes_s"},
}
_BY_LABEL = {
    "rating": {"positive", "ignore", "cuts"},
    "scale": {"positive", "ignore", "cuts", "high_from"},
    "number": {"cuts", "high_from"},
    "categories": {"positive", "ignore"},
    "marker": {"positive", "ignore", "cuts", "levels", "high_from"},
    "key": set(),
}
_LONGEST_QUESTION = 50
KIND_KEYS = {"kind", "on", "until"}
"""A change to one of these decides which other keys apply."""


def medium_of(stimulus: Stimulus) -> str:
    """A video whose path is being retyped is still a video."""
    written = stimulus.model_fields_set
    if stimulus.medium != "activity" or stimulus.until or stimulus.duration_s:
        return stimulus.medium
    return "video" if "file" in written else "pages" if "pages" in written else "activity"


def _among(keys_by_kind: dict[str, set[str]], kind: str, key: str) -> bool:
    return key in keys_by_kind[kind] or not any(key in keys for keys in keys_by_kind.values())


def applies(study: Study, place: Place) -> bool:
    """Whether the key that a place ends in means anything there."""
    table = value_at(study, place[:-1])
    match place:
        case (*_, "only"):
            return bool(study.factors)
        case (*_, "set"):
            return any(factor.assign == "set" for factor in study.factors)
        case ("baseline_s" | "breaks" | "quiz_positions",):
            return not study.blocks
        case ("questionnaires", _, "when"):
            return not study.blocks and all(rule.ask != table.id for rule in study.probes)
        case ("stimuli", int(number), "topic"):
            return bool(variants_of(study, number)) or table.topic != table.id
        case ("questionnaires", _, "total"):
            return any(item.score for item in table.items)
        case ("stimuli", _, "duration_s") if table.until:
            return False
        case ("stimuli", _, str(key)) | ("practice", str(key)):
            return _among(_BY_MEDIUM, medium_of(table), key)
        case ("questionnaires", _, "items", _, "score") if table.kind in ("choice", "multiple", "text"):
            return bool(table.correct)
        case ("questionnaires", _, "items", _, str(key)):
            return _among(_BY_KIND, table.kind, key)
        case ("probes", _, str(key)):
            return _among(_BY_TRIGGER, table.on, key)
        case ("blocks", _, "order" | "positions"):
            return bool(table.over)
        case ("blocks", _, "session"):
            return bool(study.sessions)
        case ("probe", "distracted_label"):
            return study.probe.allow_distracted
        case ("label", "cuts" | "levels" | "high_from") if study.label.positive:
            return False
        case ("label", "hard_end"):
            return _sources(study).get(study.label.source, ("rating",))[0] not in ("rating", "factor")
        case ("label", str(key)):
            return _among(_BY_LABEL, _label_values(study)[0], key)
    return True


def _sources(study: Study) -> dict[str, tuple[LabelKind, str, str]]:
    return label_sources(SessionInfo(**asked_in(study, (), ())))


def _label_values(study: Study) -> tuple[str, list[str]]:
    """What sort of thing the label's source gives, and its values if they can be listed."""
    kind, holder, name = _sources(study).get(study.label.source, ("rating", "", ""))
    if kind == "rating":
        return "rating", [str(level) for level in range(1, study.probe.levels + 1)]
    if kind == "factor":
        return "categories", next(factor.levels for factor in study.factors if factor.id == holder)
    if kind != "item":
        return ("number" if kind == "score" else kind), []
    items = (item for form in study.questionnaires if form.id == holder for item in form.items)
    item = next(item for item in items if item.id == name)
    if item.kind in ("choice", "multiple"):
        return "categories", item.options
    return ("scale", list(map(str, item.values))) if item.kind == "scale" else ("number", [])


def _source_choices(study: Study) -> Choices:
    words = {
        "item": "The answer to “{question}” in {holder}",
        "score": "The score “{name}” of {holder}",
        "marker": "“{name}” in the markers of {holder}",
        "key": "The key presses of {holder}",
        "factor": "The factor {holder}",
    }
    questions = {(form.id, item.id): item.text for form in study.questionnaires for item in form.items}
    named = []
    for source, (kind, holder, name) in _sources(study).items():
        question = " ".join(questions.get((holder, name), "").split()) or name
        if len(question) > _LONGEST_QUESTION:
            question = f"{question[:_LONGEST_QUESTION]}… ({name})"
        named.append((source, words[kind].format(holder=holder, name=name, question=question)))
    return [("", "The rating"), *named]


def _step_choices(study: Study, over: list[str]) -> Choices:
    parts = dict.fromkeys(q.part for stimulus in study.stimuli for q in stimulus.quiz if q.part)
    return [
        *([("play", "Show this round's topic")] if over else []),
        *((step_text(study, "show", topic), f"Show {topic}") for topic in study.topics),
        *((step_text(study, "ask", form.id), f"Ask {form.id}") for form in study.questionnaires),
        ("quiz", "Ask its quiz"),
        *((f"quiz:{part}", f"Ask its quiz, part {part}") for part in parts),
        ("break", "Take a break"),
    ]


def as_offered(study: Study, place: Place, value: Any) -> Any:
    """A file may spell a step or a topic in more than one way."""
    topics = {topic_key(topic): topic for topic in study.topics}
    if place[0] == "blocks" and place[-1] == "over":
        return [topics.get(topic_key(topic), topic) for topic in value]
    if place[0] == "blocks" and place[-1] == "steps":
        steps = ((text, parse_step(study, text)) for text in value)
        return [
            text
            if step.action == "unknown"
            else step_text(study, step.action, topics[step.name] if step.action == "show" else step.name)
            for text, step in steps
        ]
    if place[0] == "blocks" and place[-1] == "probes" and value is None:
        return [RATING_PROBE]
    if place[0] == "blocks" and place[-1] == "session" and study.sessions:
        return value or study.sessions[0].id
    return value


def _plain(values: Any) -> Choices:
    return [(value, str(value)) for value in values]


def literal_choices(key: str, values: Any) -> Choices:
    words = VALUE_WORDS.get(key, {})
    return [
        (value, words.get(value, str(value)))
        for value in (*(v for v in words if v in values), *(v for v in values if v not in words))
    ]


def choices_at(study: Study, place: Place, kind: Any) -> Choices | None:
    """None for a value that is typed."""
    table = value_at(study, place[:-1])
    match place:
        case ("label", "from"):
            return _source_choices(study)
        case ("label", "positive" | "ignore"):
            return _plain(values) if (values := _label_values(study)[1]) else None
        case (*_, "correct"):
            if isinstance(table, Item) and table.kind not in ("choice", "multiple"):
                return None
            optional = isinstance(table, Item) and table.kind == "choice"
            return [*([("", "None: it is no test question")] if optional else []), *_plain(table.options)]
        case ("probes", _, "ask"):
            forms = [(form.id, f"The questionnaire {form.id}") for form in study.questionnaires]
            rating = [] if study.questionnaire(RATING_PROBE) else [(RATING_PROBE, "The rating")]
            return [("", "Nothing: the moment is only noted"), *rating, *forms]
        case ("probes", _, "stream"):
            return _plain(study.lsl_streams)
        case ("probes", _, "key"):
            keys = dict.fromkeys([*KEY_NAMES, *string.ascii_lowercase, *string.digits, table.key])
            return [(key, key.capitalize()) for key in keys]
        case ("blocks", _, "steps"):
            return _step_choices(study, table.over)
        case ("blocks", _, "over"):
            return _plain(study.topics)
        case ("blocks", _, "probes"):
            rating = [(RATING_PROBE, RATING_AT_CUES)]
            return list((dict(rating) | {rule.id: rule.id for rule in study.probes}).items())
        case ("blocks", _, "session"):
            return _plain(session.id for session in study.sessions)
        case ("blocks", _, "order"):
            usual = f"As in the study ({VALUE_WORDS['order'][study.order].lower()})"
            return [(None, usual), *VALUE_WORDS["order"].items()]
        case (*_, "until"):
            return list(VALUE_WORDS["until"].items())
    return literal_choices(str(place[-1]), get_args(kind)) if get_origin(kind) is Literal else None
