"""Rules for what the blocks come to: which probes meet which stimuli, and who gets which levels."""

from collections.abc import Iterator
from itertools import combinations

from engagekit.core.design import ProbeRule
from engagekit.core.sections import Stimulus
from engagekit.probes.study.arrangement import blocks_of, topics_with_levels
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.rules.conditions import is_well_spelled
from engagekit.probes.study.rules.coverage import Coverage, can_fire
from engagekit.probes.study.rules.problem import Problem, some_of
from engagekit.probes.study.rules.stimuli import without_probes


def outcome_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    yield from _key_problems(study, coverage)
    yield from _balance_problems(study, coverage)
    if coverage.is_complete:
        yield from _cue_problems(study, coverage)
        yield from _timing_problems(study, coverage)


def _balance_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    if not all(is_well_spelled(study, stimulus.only) for stimulus in study.stimuli):  # which is the cause
        return
    for number, factor in enumerate(study.factors):
        if factor.id in coverage.uneven and not len(topics_with_levels(study, factor.id)) % len(
            factor.levels
        ):
            yield Problem(
                ("factors", number, "levels"),
                f"Some people get the levels of {factor.id!r} unevenly, since not all its topics are shown "
                "to them. Topics take turns at the levels as they are listed, so list each group's together.",
                warning=True,
            )


def _cue_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    running: dict[str, list[ProbeRule]] = {}
    for stimulus, rule in coverage.running(study):
        running.setdefault(stimulus.id, []).append(rule)
    for number, stimulus in enumerate(study.stimuli):
        if stimulus.id not in coverage.levels:
            continue
        place, rules = (study.stimuli_key, number), running.get(stimulus.id, [])
        key = "probe_pages" if stimulus.medium == "pages" else "probes_s"
        if getattr(stimulus, key) and all(rule.on != "cues" for rule in rules):
            yield Problem(
                (*place, key),
                f"These probes of {stimulus.id!r} would never appear, because nothing in its block comes at "
                "set times or pages. Add such a probe to the block, or remove these.",
            )
        elif _is_meant_for_cues(study, stimulus, rules) and not getattr(stimulus, key):
            yield without_probes(place, stimulus)


def _is_meant_for_cues(study: Study, stimulus: Stimulus, rules: list[ProbeRule]) -> bool:
    """The rating runs in any block that names no probes, so a rest or a page of instructions has it too."""
    in_rounds = {topic_key(topic) for block in blocks_of(study) for topic in block.over}
    if stimulus.baseline or not (stimulus.file or topic_key(stimulus.topic) in in_rounds):
        return False
    is_rated = not study.label.source and stimulus.medium != "activity"
    return all(rule.on == "cues" for rule in rules) and any(is_rated or r in study.probes for r in rules)


def _timing_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    running = coverage.running(study)
    for number, rule in enumerate(study.probes):
        stimuli = [stimulus for stimulus, each in running if each.id == rule.id]
        if rule.on == "interval" and stimuli and not any(can_fire(rule, each) for each in stimuli):
            message = (
                f"{_names(stimuli)} would be over before the first probe of {rule.id!r}. Shorten the gap."
            )
            yield Problem(("probes", number, "every_s"), message)
        if rule.back and rule.ask and stimuli and all(each.medium == "activity" for each in stimuli):
            message = f"The probe {rule.id!r} runs only in activities, in which nobody can go back."
            yield Problem(("probes", number, "back"), f"{message} Remove this.")
        rests = [each for each in stimuli if each.baseline and can_fire(rule, each)]
        if rule.ask and rule.on != "cues" and rests:
            message = f"The probe {rule.id!r} can interrupt the baseline {_names(rests)}."
            yield Problem(("probes", number, "on"), f"{message} Give that a block of its own.", warning=True)


def _key_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    running = coverage.running(study)
    together = {pair for _, names in coverage.probes for pair in combinations(sorted(names), 2)}
    keys = [(number, rule) for number, rule in enumerate(study.probes) if rule.on == "key"]
    for number, rule in keys:
        place, stimuli = ("probes", number, "key"), [each for each, its in running if its.id == rule.id]
        if external := [each for each in stimuli if each.external]:
            yield Problem(
                place,
                f"Another program has the keyboard during {_names(external)}, so the key of {rule.id!r} "
                "cannot be heard. Let that program send a marker, or give the activity a block of its own.",
            )
        for other in (other for earlier, other in keys if earlier < number and other.key == rule.key):
            if tuple(sorted([other.id, rule.id])) in together:
                message = (
                    f"{rule.id!r} and {other.id!r} both wait for the key {rule.key!r}. Give one another."
                )
                yield Problem(place, message)


def _names(stimuli: list[Stimulus]) -> str:
    return some_of(repr(stimulus.id) for stimulus in stimuli)
