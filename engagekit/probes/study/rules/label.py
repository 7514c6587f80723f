"""Rules for the label: that it has classes, and that the study ever collects it."""

from collections.abc import Iterator

from engagekit.core.design import LabelSettings, ProbeRule
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import RATING_PROBE
from engagekit.core.labels import Target, label_sources, target_of
from engagekit.core.sections import Stimulus
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.coverage import Coverage, can_fire
from engagekit.probes.study.rules.problem import Problem, is_changed, some_of
from engagekit.sync.meaning.asking import asked_in

_FROM: Place = ("label", "from")
_CLASS_KEYS = "positive", "ignore", "cuts", "levels", "high_from"


def label_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    info, label = SessionInfo(**asked_in(study, (), ())), study.label
    try:
        target = target_of(info)
    except InputError as error:
        is_known = not label.source or label.source in label_sources(info)
        keys = [key for key in _CLASS_KEYS if is_known and is_changed(label, key)]
        yield Problem(("label", keys[0]) if keys else _FROM, str(error))
        return
    yield from _key_problems(label, target)
    if coverage.is_complete:
        yield from _collection_problems(study, target, coverage)


def _key_problems(label: LabelSettings, target: Target) -> Iterator[Problem]:
    for key in _CLASS_KEYS:
        if not is_changed(label, key):
            continue
        if target.kind == "key":
            message = (
                f'Presses are the high class, and times far from any the low one, so "{key}" has no effect.'
            )
            yield Problem(("label", key), f"{message} Remove it.")
        elif key == "levels" and target.kind != "marker":
            yield Problem(
                ("label", key), "Only another program's ratings need their levels given. Remove this."
            )
        elif key == "high_from" and label.positive:
            yield Problem(("label", key), "The positive answers are the high class already. Remove this.")
    if is_changed(label, "hard_end") and target.kind in ("rating", "factor"):
        advice = "Say it of the rating itself." if target.kind == "rating" else "Remove it."
        yield Problem(("label", "hard_end"), f'For this label "hard_end" has no effect. {advice}')
    if both := [
        value for value in label.positive if target.spelling(value) in map(target.spelling, label.ignore)
    ]:
        yield Problem(("label", "ignore"), f"{both[0]!r} is both positive and ignored. Take it out of one.")


def _gives_label(study: Study, rule: ProbeRule, target: Target) -> bool:
    if target.kind == "rating":
        return rule.ask == RATING_PROBE and not study.questionnaire(RATING_PROBE)
    if target.kind == "factor":
        return rule.on == "marker" and target.holder in rule.groups
    return target.holder == (rule.ask if target.kind in ("item", "score") else rule.id)


def _collection_problems(study: Study, target: Target, coverage: Coverage) -> Iterator[Problem]:
    firing = [rule for stimulus, rule in coverage.running(study) if can_fire(rule, stimulus)]
    if any(_gives_label(study, rule, target) for rule in firing):
        yield from _cut_problems(study, target)
    elif target.kind == "factor":
        yield from _factor_problems(study, target, coverage)
    elif target.kind in ("item", "score") and coverage.forms.get(target.holder):
        yield from _cut_problems(study, target)
        yield from _length_problems(
            study, [s for s in study.stimuli if s.id in coverage.forms[target.holder]]
        )
    elif not study.label.is_plain_rating:
        name = repr(study.label.source) if study.label.source else "the rating"
        why = "No probe that gives it ever comes."
        if target.kind in ("item", "score"):
            why = f"No probe asks {target.holder!r}, and no step asks it after a stimulus."
        yield Problem(_FROM, f"The label comes from {name}, which is never collected. {why}")
    elif firing or study.factors:
        yield Problem(
            _FROM,
            "The study has no label and never asks the rating, so it gives no labelled windows. Choose what "
            "the label comes from, unless you need only the answers and the recordings.",
            warning=True,
        )


def _factor_problems(study: Study, target: Target, coverage: Coverage) -> Iterator[Problem]:
    classes = {
        name: {target.class_of(level) for factor, level in levels if factor == target.holder} - {0}
        for name, levels in coverage.levels.items()
    }
    if missing := {1, 2}.difference(*classes.values()):
        which = {1: "a level that counts as low", 2: "a level that counts as high"}
        lacking = which[min(missing)] if len(missing) == 1 else "a level that counts"
        message = f"The label comes from {target.holder!r}, and no stimulus is ever shown under {lacking}."
        yield Problem(_FROM, message)
    yield from _length_problems(study, [each for each in study.stimuli if classes.get(each.id)])


def _length_problems(study: Study, labelled: list[Stimulus]) -> Iterator[Problem]:
    if short := [each for each in labelled if 0 < each.duration_s < study.window_s]:
        yield Problem(
            (study.stimuli_key, study.stimuli.index(short[0]), "duration_s"),
            f"A window lasts {study.window_s:g} s, so none fits into {some_of(repr(s.id) for s in short)}. "
            "Lengthen the activity or shorten the window.",
            warning=True,
        )


def _cut_problems(study: Study, target: Target) -> Iterator[Problem]:
    """Only where the values that can come are known."""
    form = study.questionnaire(target.holder) if target.kind == "item" else None
    items = [item for item in form.items if item.id == target.name and item.is_ranked] if form else []
    values = items[0].values if items else target.steps
    if values and (outside := [cut for cut in target.label.cuts if not values[0] < cut <= values[-1]]):
        yield Problem(
            ("label", "cuts"),
            f"The answers run from {values[0]} to {values[-1]}, so a class that begins at {outside[0]:g} "
            "leaves one empty. Move that cut.",
        )
