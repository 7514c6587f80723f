"""Where a study uses a name that it defines, so that renaming or removing it leaves nothing behind.

A name is known by the place that defines it: ``("factors", 0, "id")``, ``("factors", 0, "levels", 1)``,
``("stimuli", 2, "topic")`` and so on.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from engagekit.core.errors import InputError
from engagekit.core.events import RATING_PROBE
from engagekit.probes.study.arrangement import STEP_WORDS, BlockStep, parse_step
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.given import is_given_out
from engagekit.probes.study.ids import step_names
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key

_NAME = re.compile(r"[\w-]{1,64}")
_LABEL: Place = ("label", "from")


@dataclass(frozen=True, slots=True)
class Use:
    place: Place
    """Of the text that holds the name or, with ``is_key``, of the value under it."""
    before: str = ""
    after: str = ""
    """What stands around the name in that text."""
    is_key: bool = False


def step_text(study: Study, action: str, name: str) -> str:
    """A step as a block lists it: by its bare name, unless that would mean something else."""
    if not name:
        return action
    is_both = study.questionnaire(name) and parse_step(study, f"show:{name}").action == "show"
    bare = action != "quiz" and not is_both and parse_step(study, name).action == action
    return name if bare else f"{action}:{name}"


def value_at(study: Study, place: Place) -> Any:
    """As the study has it, with its default if it is not written. None if there is no such place."""
    value: Any = study
    try:
        for key in place:
            is_entry = isinstance(value, list | dict)
            value = value[key] if is_entry else getattr(value, "source" if key == "from" else str(key))
    except (LookupError, AttributeError, TypeError):
        return None
    return value


def uses_of(study: Study, place: Place) -> list[Use]:
    """Those of the name that is defined at a place."""
    name, source = value_at(study, place), study.label.source
    match place:
        case _ if not name:
            return []
        case ("stimuli", _, "topic"):
            return list(_topic_uses(study, name))
        case ("factors", _, "id"):
            return [*_factor_uses(study, name), *_label_uses(source, name)]
        case ("factors", int(number), "levels", _):
            return list(_level_uses(study, study.factors[number].id, name))
        case ("questionnaires", _, "id"):
            asking = [Use(("probes", n, "ask")) for n, rule in enumerate(study.probes) if rule.ask == name]
            return [*_step_uses(study, BlockStep("ask", name)), *asking, *_label_uses(source, name)]
        case ("questionnaires", int(number), "items", _, "id" | "score" as key):
            form = study.questionnaires[number]
            alone = sum(getattr(item, key) == name for item in form.items) == 1
            return [Use(_LABEL, f"{form.id}.")] if alone and source == f"{form.id}.{name}" else []
        case ("stimuli", int(number), "quiz", _, "part"):
            alone = _is_alone_in_part(study, number, name)
            return list(_step_uses(study, BlockStep("quiz", name))) if alone else []
        case (_, _, "items" | "quiz", _, "options", _):
            return list(_option_uses(study, place[:4], name))
        case ("probes", _, "id"):
            blocks = (("blocks", number, "probes") for number in range(len(study.blocks)))
            return [*(use for at in blocks for use in _listed(study, at, name)), *_label_uses(source, name)]
        case ("sessions", _, "id"):
            return [Use(("blocks", n, "session")) for n, b in enumerate(study.blocks) if b.session == name]
        case ("lsl_streams", _):
            return [Use(("probes", n, "stream")) for n, r in enumerate(study.probes) if r.stream == name]
    return []


def _listed(study: Study, place: Place, name: str) -> Iterator[Use]:
    return (Use((*place, n)) for n, entry in enumerate(value_at(study, place) or ()) if entry == name)


def _label_uses(source: str, name: str) -> list[Use]:
    return [Use(_LABEL, after=source.removeprefix(name))] if source.partition(".")[0] == name else []


def _class_uses(study: Study, source: str, value: str) -> Iterator[Use]:
    if study.label.source == source:
        yield from _listed(study, ("label", "positive"), value)
        yield from _listed(study, ("label", "ignore"), value)


def _step_uses(study: Study, step: BlockStep) -> Iterator[Use]:
    for number, block in enumerate(study.blocks):
        for position, text in enumerate(block.steps):
            if parse_step(study, text) == step:
                yield Use(("blocks", number, "steps", position), f"{step.action}:" if ":" in text else "")


def _is_alone_in_part(study: Study, number: int, part: str) -> bool:
    """Whether only one question has this part. Variants with the same quiz count as one."""
    quiz = study.stimuli[number].quiz
    copies = {n for n in variants_of(study, number) if study.stimuli[n].quiz == quiz}
    quizzes = (each.quiz for n, each in enumerate(study.stimuli) if n not in copies)
    return sum(question.part == part for each in quizzes for question in each) == 1


def _topic_uses(study: Study, topic: str) -> Iterator[Use]:
    yield from _step_uses(study, BlockStep("show", topic_key(topic)))
    for number, block in enumerate(study.blocks):
        named = (n for n, each in enumerate(block.over) if topic_key(each) == topic_key(topic))
        yield from (Use(("blocks", number, "over", position)) for position in named)


def _conditions(study: Study, factor: str) -> Iterator[tuple[Place, str | list[str]]]:
    """Each ``only`` and ``set`` that names a factor, with its levels there."""
    for table in ("stimuli", "questionnaires", "probes", "blocks"):
        for number, entry in enumerate(getattr(study, table)):
            for key in ("only", "set"):
                if factor in (conditions := getattr(entry, key, {})):
                    yield (table, number, key, factor), conditions[factor]


def _factor_uses(study: Study, factor: str) -> Iterator[Use]:
    yield from (Use(place, is_key=True) for place, _ in _conditions(study, factor))
    for number, rule in enumerate(study.probes):
        before, found, after = rule.match.partition(f"(?P<{factor}>")
        if found:
            yield Use(("probes", number, "match"), f"{before}(?P<", f">{after}")


def _level_uses(study: Study, factor: str, level: str) -> Iterator[Use]:
    for place, levels in _conditions(study, factor):
        listed = [levels] if isinstance(levels, str) else levels
        yield from (Use((*place, number)) for number, each in enumerate(listed) if each == level)
    yield from _class_uses(study, factor, level)


def _option_uses(study: Study, question: Place, option: str) -> Iterator[Use]:
    asked = value_at(study, question)
    correct = [asked.correct] if isinstance(asked.correct, str) else asked.correct
    yield from (Use((*question, "correct", n)) for n, each in enumerate(correct) if each == option)
    if question[0] == "questionnaires":
        yield from _class_uses(study, f"{value_at(study, question[:2]).id}.{asked.id}", option)


def _written_at(document: StudyDocument, place: Place) -> Place:
    """A list of one may be written as its only entry."""
    return place[:-1] if isinstance(document.get(place[:-1]), str | int | float) else place


def carry(document: StudyDocument, uses: Sequence[Use], name: str) -> None:
    """Write a new name wherever the old one is used."""
    for use in uses:
        if use.is_key:
            entries = document.get(use.place[:-1]).items()
            document.set(use.place[:-1], {name if key == use.place[-1] else key: v for key, v in entries})
        else:
            document.set(_written_at(document, use.place), f"{use.before}{name}{use.after}")


def follow_retyping(document: StudyDocument, began: Study, place: Place, typed: str) -> None:
    """Carry the uses of a score, a quiz part or a pattern's group from ``began`` to what is typed by now.

    What is typed on the way may be empty, broken or another's name. The uses then have the old name again.
    """
    old = value_at(began, place)
    if place[-1] == "match":
        probe, before, after = value_at(began, place[:2]).id, _groups(old), _groups(typed)
        for group in before:
            if began.label.source == f"{probe}.{group}":
                fresh = [name for name in after if name not in before]
                is_renamed = len(fresh) == 1 and set(before) - set(after) == {group}
                carry(document, [Use(_LABEL, f"{probe}.")], fresh[0] if is_renamed else group)
    else:
        has_own_step = place[-1] == "part" and any(_step_uses(began, BlockStep("quiz", typed)))
        carry(document, uses_of(began, place), old if has_own_step or not typed else typed)


def _groups(pattern: str) -> list[str]:
    """Also of a pattern that is half typed."""
    return re.findall(r"\(\?P<(\w+)>", pattern)


def rename(document: StudyDocument, study: Study, place: Place, name: str) -> None:
    """Change an id, a topic or a level, and its uses. Raises ``InputError`` if it cannot have this name."""
    if name == value_at(study, place):
        return
    is_level, uses = isinstance(place[-1], int), uses_of(study, place)
    if is_given_out(study, place):
        raise InputError(
            "Participants were assigned under this name, so it stays: another would upset the balance and "
            "split your results."
        )
    if not name:
        raise InputError("Type a name.")
    if not (is_level or place[-1] == "topic" or _NAME.fullmatch(name)) or (":" in name and not is_level):
        raise InputError("Use up to 64 letters, digits, - and _, with no spaces.")
    if any(use.place[-1] == "match" for use in uses) and not name.isidentifier():
        raise InputError("A probe's pattern sets this factor. Start with a letter, and use no hyphen.")
    if name.casefold() in {each.casefold() for each in _taken(study, place)}:
        raise InputError(f"{name!r} is taken. Choose another name.")
    if place[0] == "stimuli" and len(place) == 3:
        _rename_stimulus(document, study, place, name)
    else:
        document.set(place, name)
        carry(document, uses, name)


def _rename_stimulus(document: StudyDocument, study: Study, place: Place, name: str) -> None:
    """A stimulus with no written topic is called by its id, in blocks and by its variants."""
    topic_place = (*place[:2], "topic")
    names_topic = place == topic_place or not document.get(topic_place)
    document.set(place, name)
    if names_topic:
        carry(document, uses_of(study, topic_place), name)
        for number in variants_of(study, int(place[1])):
            document.set(("stimuli", number, "topic"), name)


def variants_of(study: Study, number: int) -> list[int]:
    """The positions of the other stimuli that have this one's topic."""
    topic = topic_key(study.stimuli[number].topic)
    alike = (n for n, each in enumerate(study.stimuli) if topic and topic_key(each.topic) == topic)
    return [position for position in alike if position != number]


def _taken(study: Study, place: Place) -> set[str]:
    own = value_at(study, place)
    forms = {form.id for form in study.questionnaires}
    match place:
        case ("stimuli", int(number), "id" | "topic" as key):
            others = [each for n, each in enumerate(study.stimuli) if n != number]
            topics = {each.topic for each in others} - {study.stimuli[number].topic}
            return {*STEP_WORDS, *forms, *topics, *(each.id for each in others if key == "id")}
        case ("questionnaires", _, "id"):
            taken = {*step_names(study), RATING_PROBE}
            return (taken | _label_holder(study)) - {own}
        case ("factors" | "probes", _, "id"):
            return {*(e.id for e in value_at(study, place[:1])), *_label_holder(study), RATING_PROBE} - {own}
        case (*levels, int()):
            return set(value_at(study, tuple(levels))) - {own}
    return {entry.id for entry in (value_at(study, place[:-2]) if len(place) > 2 else ())} - {own}


def _label_holder(study: Study) -> set[str]:
    """Anything else that got this name would be taken for the label's source."""
    return {study.label.source.partition(".")[0]}


def uses_of_entry(study: Study, place: Place) -> list[Use]:
    """What would be left without it if the entry, question or level at a place were removed."""
    match place:
        case ("stimuli", int(number)):
            return [] if variants_of(study, number) else uses_of(study, (*place, "topic"))
        case ("factors", _, "levels", _):
            return uses_of(study, place)
        case ("sessions", 0) if study.sessions[1:]:  # the first also has the blocks that name none
            own = ("", study.sessions[0].id)
            return [Use(("blocks", n, "session")) for n, b in enumerate(study.blocks) if b.session in own]
    return [*uses_of(study, (*place, "id")), *uses_of(study, (*place, "score"))]


def goes_with_it(use: Use) -> bool:
    """A step or a condition can simply go. Anything else would change its meaning, so stays as a mistake."""
    return use.is_key or (use.place[0] == "blocks" and use.place[2] in ("steps", "over", "probes"))


def drop(document: StudyDocument, uses: Sequence[Use]) -> None:
    for use in reversed(uses):  # so that each place still holds
        if goes_with_it(use):
            document.remove(use.place)
            if use.is_key and not document.get(use.place[:-1]):
                document.remove(use.place[:-1])
