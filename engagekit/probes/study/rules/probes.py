"""Rules for the rating and for each kind of probe."""

from collections.abc import Iterator

from engagekit.core.design import KEY_NAMES, ProbeRule
from engagekit.core.events import RATING_PROBE
from engagekit.core.text import did_you_mean
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.problem import Problem, id_problems, is_changed, repeats, unknown

_TRIGGERS_WITH = {
    "every_s": ("interval",),
    "key": ("key",),
    "lead_s": ("key", "marker"),
    "stream": ("marker",),
    "match": ("marker",),
    "above": ("estimate",),
    "gap_s": ("estimate",),
}
_TRIGGER_WORDS = {
    "cues": "comes at set times or pages",
    "interval": "comes at intervals",
    "key": "is set off by a key",
    "marker": "is set off by a marker",
    "estimate": "is set off by the live estimate",
}


def rating_problems(study: Study) -> Iterator[Problem]:
    probe = study.probe
    if not probe.question.strip():
        yield Problem(("probe", "question"), "Write the question.")
    if probe.high_from > probe.levels:
        yield Problem(("probe", "high_from"), f"This is above the top rating, {probe.levels}. Lower it.")
    if probe.labels and len(probe.labels) != probe.levels:
        message = f'There are {len(probe.labels)} labels for {probe.levels} ratings. Use "" for a blank one.'
        yield Problem(("probe", "labels"), message)


def probe_problems(study: Study) -> Iterator[Problem]:
    for number, rule in enumerate(study.probes):
        place: Place = ("probes", number)
        yield from id_problems((*place, "id"), rule.id, "probe")
        yield from _asking_problems(study, rule, place)
        for key, triggers in _TRIGGERS_WITH.items():
            if rule.on not in triggers and is_changed(rule, key):
                yield Problem(
                    (*place, key),
                    f'The probe {rule.id!r} {_TRIGGER_WORDS[rule.on]}, so "{key}" has no effect. Remove it, '
                    "or change what sets the probe off.",
                )
        if rule.on == "interval":
            yield from _interval_problems(study, rule, (*place, "every_s"))
        elif rule.on == "key":
            yield from _key_problems(study, rule, place)
        elif rule.on == "marker":
            yield from _marker_problems(study, rule, place)
        elif rule.on == "estimate":
            yield from _estimate_problems(study, rule, place)
    yield from repeats((("probes", n, "id"), rule.id) for n, rule in enumerate(study.probes))
    for number, form in enumerate(study.questionnaires):
        if form.id == RATING_PROBE:
            message = f"{form.id!r} is the name of the rating. Give the questionnaire another."
            yield Problem(("questionnaires", number, "id"), message, warning=True)
        askers = [rule.id for rule in study.probes if rule.ask == form.id]
        if askers and "when" in form.model_fields_set and not study.blocks:  # beside blocks it is a mistake
            yield Problem(
                ("questionnaires", number, "when"),
                f"The probe {askers[0]!r} asks {form.id!r}, so it is not asked {form.when} the stimuli. "
                'Remove its "when". To ask it there too, use blocks and make it a step.',
                warning=True,
            )


def _asking_problems(study: Study, rule: ProbeRule, place: Place) -> Iterator[Problem]:
    if rule.ask:
        known = [*(form.id for form in study.questionnaires), RATING_PROBE]
        yield from unknown((*place, "ask"), rule.ask, known, "questionnaire")
    elif rule.back:
        message = f"The probe {rule.id!r} asks nothing, so nothing pauses or goes back. Choose what it asks."
        yield Problem((*place, "back"), message)
    elif rule.on in ("cues", "interval"):
        message = f"The probe {rule.id!r} asks nothing, so its moments are only noted. Is that intended?"
        yield Problem((*place, "ask"), message, warning=True)


def _gap_problems(study: Study, rule: ProbeRule, gap_s: float, place: Place) -> Iterator[Problem]:
    if gap_s < study.window_s:
        yield Problem(
            place,
            f"The probes of {rule.id!r} can be {gap_s:g} s apart, which is less than a window "
            f"({study.window_s:g} s), so some windows are partly empty. Lengthen the gap or shorten the "
            "window.",
            warning=True,
        )


def _interval_problems(study: Study, rule: ProbeRule, place: Place) -> Iterator[Problem]:
    if rule.every_s:
        yield from _gap_problems(study, rule, rule.every_s[0], place)
    else:
        yield Problem(
            place, f"Say how many seconds lie between the probes of {rule.id!r}, such as 60 to 120."
        )


def _key_problems(study: Study, rule: ProbeRule, place: Place) -> Iterator[Problem]:
    if len(rule.key) != 1 and rule.key not in KEY_NAMES:
        advice = did_you_mean({"return": "enter", "": "space"}.get(rule.key, rule.key), KEY_NAMES)
        yield Problem(
            (*place, "key"), f"{rule.key!r} is no key's name. {advice} A letter or digit will do too."
        )
    if any(factor.id == rule.id for factor in study.factors):
        yield Problem((*place, "id"), f"{rule.id!r} names both a probe and a factor. Rename one of them.")


def _marker_problems(study: Study, rule: ProbeRule, place: Place) -> Iterator[Problem]:
    if not rule.stream:
        yield Problem(
            (*place, "stream"), f"Name the other program's stream whose markers set off {rule.id!r}."
        )
    elif rule.stream not in study.lsl_streams:
        close = did_you_mean(rule.stream, study.lsl_streams)
        advice = close if close.startswith("Did") else "Add it to the other LSL streams (lsl_streams)."
        message = f"The stream {rule.stream!r} is not recorded, so its markers would never arrive. {advice}"
        yield Problem((*place, "stream"), message)
    if not rule.match:
        message = f"{rule.id!r} has no pattern to match, so every marker counts as a probe. Is that intended?"
        yield Problem((*place, "match"), message, warning=True)
    factors, form = {factor.id.casefold(): factor for factor in study.factors}, study.questionnaire(rule.id)
    for group in rule.groups:
        factor = factors.get(group.casefold())
        if factor and factor.id != group:
            message = (
                f"The group {group!r} would be an answer, and set no factor. Did you mean {factor.id!r}?"
            )
            yield Problem((*place, "match"), message)
        elif factor and factor.assign != "set":
            yield Problem(
                (*place, "match"),
                f"A marker cannot set {group!r}, whose levels are given out to people. Make it a factor that "
                "is set, or rename the group.",
            )
        elif form and any(group in (item.id, item.score) for item in form.items):
            message = f"{rule.id}.{group} names both a marker's answer and a question. Rename one of them."
            yield Problem((*place, "match"), message)


def _estimate_problems(study: Study, rule: ProbeRule, place: Place) -> Iterator[Problem]:
    if not study.live_model:
        message = (
            f"The probe {rule.id!r} waits for the live estimate, and there is no live model. Choose one."
        )
        yield Problem((*place, "on"), message)
    if rule.above >= 1:
        yield Problem((*place, "above"), "The estimate is a probability, and never passes 1. Lower this.")
    yield from _gap_problems(study, rule, rule.gap_s, (*place, "gap_s"))
