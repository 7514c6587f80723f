"""Rules for factors, for the ``only`` and ``set`` that name them, and for a topic's variants."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from engagekit.core.design import Factor, StepBlock, holds
from engagekit.core.roster import id_key, level_key
from engagekit.core.sections import Only, Stimulus
from engagekit.core.text import counted, did_you_mean
from engagekit.probes.study.arrangement import blocks_of, parse_step, topics_with_levels
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.rules.problem import Problem, id_problems, in_words, repeats, unknown

_MOST_CELLS = 1000


def condition_problems(study: Study) -> Iterator[Problem]:
    factors = {factor.id: factor for factor in study.factors}
    carriers = {f.id: topics_with_levels(study, f.id) for f in study.factors if f.assign == "within"}
    for number, factor in enumerate(study.factors):
        yield from _factor_problems(factor, ("factors", number))
        yield from _use_problems(study, factor, ("factors", number), carriers)
    yield from repeats(((("factors", n, "id"), f.id) for n, f in enumerate(study.factors)), level_key)
    for place, only in placed_conditions(study):
        yield from _only_problems(only, place, factors)
    for place, levels in _placed_settings(study):
        yield from _setting_problems(levels, place, factors)
    yield from _variant_problems(study, factors, carriers)


def placed_conditions(study: Study) -> Iterator[tuple[Place, Only]]:
    for table in ("stimuli", "questionnaires", "probes", "blocks"):
        key = study.stimuli_key if table == "stimuli" else table
        yield from (
            ((key, n, "only"), each.only) for n, each in enumerate(getattr(study, table)) if each.only
        )


def is_well_spelled(study: Study, only: Only) -> bool:
    levels = {factor.id: set(factor.levels) for factor in study.factors}
    return all(wanted and levels.get(name, set()) >= set(wanted) for name, wanted in only.items())


def _placed_settings(study: Study) -> Iterator[tuple[Place, Mapping[str, str]]]:
    yield from (((study.stimuli_key, n, "set"), each.set) for n, each in enumerate(study.stimuli))
    yield from ((("blocks", n, "set"), block.set) for n, block in enumerate(study.blocks))


def _factor_problems(factor: Factor, place: Place) -> Iterator[Problem]:
    yield from id_problems((*place, "id"), factor.id, "factor")
    place = (*place, "levels")
    if len(factor.levels) < 2:
        yield Problem(place, f"Give the factor {factor.id!r} at least two levels.")
    if any(not level or level != level.strip() for level in factor.levels):
        yield Problem(place, "A level is empty, or begins or ends with a space. Correct it.")
    yield from repeats(((place, level) for level in factor.levels), id_key)


def _use_problems(
    study: Study, factor: Factor, place: Place, carriers: Mapping[str, list[str]]
) -> Iterator[Problem]:
    name = factor.id
    if factor.assign == "within":
        yield from _within_problems(study, factor, place, carriers)
    elif factor.assign == "set":
        by_marker = any(name in rule.groups for rule in study.probes)
        if not (by_marker or any(name in levels for _, levels in _placed_settings(study))):
            message = f"No stimulus, block or marker sets {name!r}, so it never has a level."
            yield Problem((*place, "id"), message, warning=True)
    elif name != study.label.source and not any(name in only for _, only in placed_conditions(study)):
        yield Problem(
            (*place, "id"),
            f"Nothing depends on {name!r}, so all its groups get the same. Is the difference made outside "
            "the program? If not, say what only one of them gets.",
            warning=True,
        )


def _within_problems(
    study: Study, factor: Factor, place: Place, carriers: Mapping[str, list[str]]
) -> Iterator[Problem]:
    if not (topics := carriers[factor.id]):
        yield Problem(
            (*place, "assign"),
            f"No stimulus depends on {factor.id!r}, so no topic gets a level of it. Say of each variant "
            "which levels it is for.",
        )
        return
    crossed = [each for each in study.factors if carriers.get(each.id) == topics and each.levels]
    cells = math.prod(len(each.levels) for each in crossed)
    if factor.levels and len(topics) % len(factor.levels):
        among = f"the {len(factor.levels)} levels of {factor.id!r}"
    elif len(topics) % cells and factor is crossed[-1]:
        among = f"the {cells} combinations of {' and '.join(repr(each.id) for each in crossed)}"
    else:
        return
    yield Problem(
        (*place, "levels"),
        f"{counted(len(topics), 'topic')} cannot be divided evenly among {among}, so each person gets some "
        "of them more often than others. Add or remove a topic.",
        warning=True,
    )


def _only_problems(only: Only, place: Place, factors: Mapping[str, Factor]) -> Iterator[Problem]:
    for name, wanted in only.items():
        yield from unknown((*place, name), name, factors, "factor")
        if factor := factors.get(name):
            yield from _level_problems(factor, wanted, (*place, name))
            if not wanted:
                yield Problem(
                    (*place, name), f"No level of {name!r} is named, so this never holds. Name one."
                )


def _setting_problems(
    levels: Mapping[str, str], place: Place, factors: Mapping[str, Factor]
) -> Iterator[Problem]:
    for name, level in levels.items():
        yield from unknown((*place, name), name, factors, "factor")
        if (factor := factors.get(name)) and factor.assign != "set":
            yield Problem(
                (*place, name),
                f"The levels of {name!r} are given out {factor.assign} people, so nothing can set one. Make "
                'it a factor that is set, or use "only" here.',
            )
        elif factor:
            yield from _level_problems(factor, [level], (*place, name))


def _level_problems(factor: Factor, levels: Sequence[str], place: Place) -> Iterator[Problem]:
    for level in levels:
        if level not in factor.levels:
            advice = did_you_mean(level, factor.levels)
            yield Problem(place, f"The factor {factor.id!r} has no level {level!r}. {advice}")


def _variant_problems(
    study: Study, factors: Mapping[str, Factor], carriers: Mapping[str, list[str]]
) -> Iterator[Problem]:
    """Each topic gets at most one message, on its first variant."""
    uses: dict[str, list[tuple[StepBlock, bool]]] = {}
    for block in blocks_of(study):
        shown = (step.name for text in block.steps if (step := parse_step(study, text)).action == "show")
        for topic, in_rounds in (
            dict.fromkeys(shown, False) | dict.fromkeys(map(topic_key, block.over), True)
        ).items():
            uses.setdefault(topic, []).append((block, in_rounds))
    for topic, variants in study.topics.items():
        if not all(is_well_spelled(study, variant.only) for variant in variants):
            continue
        named = [factors[name] for name in dict.fromkeys(name for each in variants for name in each.only)]
        dealt = [f for f in named if f.assign == "between" or topic_key(topic) in carriers.get(f.id, ())]
        found = (
            problem
            for block, in_rounds in (uses.get(topic_key(topic), ()) if named else ())
            for problem in _missing_variants(study, variants, dealt, block, in_rounds)
        )
        yield from list(islice(found, 1)) or islice(_unnamed_variants(study, variants, dealt), 1)


def _missing_variants(
    study: Study, variants: Sequence[Stimulus], dealt: Sequence[Factor], block: StepBlock, in_rounds: bool
) -> Iterator[Problem]:
    """A lone variant for one group is how something is left out for the others."""
    names = [factor.id for factor in dealt]
    by_block = {name: level for name, level in block.set.items() if any(name in v.only for v in variants)}
    for levels in islice(product(*(block.only.get(f.id, f.levels) for f in dealt)), _MOST_CELLS):
        cell = dict(zip(names, levels, strict=True)) | by_block
        needs = (v.only if in_rounds else {n: v.only[n] for n in names if n in v.only} for v in variants)
        if any(holds(only, cell) for only in needs):
            continue
        between = {f.id for f in dealt if f.assign == "between"}
        for_the_group = any(holds({n: v.only[n] for n in between & v.only.keys()}, cell) for v in variants)
        is_mistake = for_the_group or (in_rounds and len(variants) > 1)
        if is_mistake or in_rounds or len(variants) > 1:
            where = f"for when {in_words(cell)}" if cell else f"that fits the block {block.id!r}"
            yield Problem(
                (study.stimuli_key, study.stimuli.index(variants[0]), "only"),
                f"The topic {variants[0].topic!r} has no variant {where}, so it would be left out then. "
                + (
                    "Add one, or limit its block to the other conditions."
                    if is_mistake
                    else "Is that intended?"
                ),
                warning=not is_mistake,
            )


def _unnamed_variants(
    study: Study, variants: Sequence[Stimulus], dealt: Sequence[Factor]
) -> Iterator[Problem]:
    for factor, variant in product(dealt, variants):
        rivals = (v for v in variants if factor.id in v.only and _can_meet(v.only, variant.only))
        if factor.id not in variant.only and (rival := next(rivals, None)):
            yield Problem(
                (study.stimuli_key, study.stimuli.index(variant), "only"),
                f"{variant.id!r} names no level of {factor.id!r}, so some people get it in place of "
                f"{rival.id!r}. Say which levels it is for.",
                warning=True,
            )


def _can_meet(one: Only, other: Only) -> bool:
    return all(set(one[name]) & set(other[name]) for name in one.keys() & other.keys())
