"""Rules for what is written but never takes place, because no block has it or its conditions never hold."""

from collections.abc import Iterator

from engagekit.core.sections import Only
from engagekit.core.text import counted
from engagekit.probes.study.arrangement import blocks_of, parse_step, session_of
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study, topic_key
from engagekit.probes.study.rules.conditions import is_well_spelled
from engagekit.probes.study.rules.coverage import Coverage
from engagekit.probes.study.rules.problem import Problem, in_words


def omission_problems(study: Study, coverage: Coverage) -> Iterator[Problem]:
    yield from _empty_sessions(study, coverage)
    if coverage.is_complete:
        yield from _unshown_stimuli(study, coverage)
        yield from _unasked_questionnaires(study, coverage)
        yield from _unasked_questions(study, coverage)
        yield from _idle_probes(study, coverage)
    else:
        yield Problem(
            ("factors",),
            "There are too many conditions to lay them all out, so it has not been checked that everything "
            "takes place and that the label is collected. Rehearse the conditions that matter most.",
            warning=True,
        )


def _empty_sessions(study: Study, coverage: Coverage) -> Iterator[Problem]:
    """One that has no block at all is reported with the sessions."""
    used = {session_of(study, block) for block in blocks_of(study)}
    for number, name in enumerate([entry.id for entry in study.sessions] or [""]):
        if name in used and (groups := coverage.empty.get(name)):
            session = f"the session {name!r}" if name else "the session"
            when = f" when {in_words(groups[0])}" if groups[0] and name in coverage.filled else ""
            yield Problem(
                ("sessions", number, "id") if study.sessions else ("blocks",),
                f"Nothing happens in {session}{when}. Give it something to show or ask.",
            )


def _never_holds(study: Study, place: Place, only: Only, what: str) -> Iterator[Problem]:
    if only and is_well_spelled(study, only):
        cell = " and ".join(
            f"{factor} is {' or '.join(map(repr, levels))}" for factor, levels in only.items()
        )
        message = f"{what}. It is only for when {cell}, and that never holds in the blocks that have it."
        yield Problem((*place, "only"), message)


def _unshown_stimuli(study: Study, coverage: Coverage) -> Iterator[Problem]:
    placed = set()
    for block in blocks_of(study):
        steps = [parse_step(study, text) for text in block.steps]
        placed |= {step.name for step in steps if step.action == "show"}
        if any(step.action == "play" for step in steps):
            placed |= set(map(topic_key, block.over))
    for number, stimulus in enumerate(study.stimuli):
        if stimulus.id in coverage.levels:
            continue
        place, what = (study.stimuli_key, number), f"{stimulus.id!r} is never shown"
        if topic_key(stimulus.topic) in placed:
            yield from _never_holds(study, place, stimulus.only, what)
        else:
            yield Problem((*place, "id"), f"{what}. Let a block show it, or remove it.", warning=True)


def _unasked_questionnaires(study: Study, coverage: Coverage) -> Iterator[Problem]:
    steps = {parse_step(study, text) for block in blocks_of(study) for text in block.steps}
    placed = {step.name for step in steps if step.action == "ask"}
    placed |= {rule.ask for rule in study.probes if rule.id in _listed_probes(study, coverage)}
    asked = coverage.forms.keys() | {rule.ask for _, rule in coverage.running(study)}
    for number, form in enumerate(study.questionnaires):
        place, what = ("questionnaires", number), f"{form.id!r} is never asked"
        if form.id not in placed:
            yield Problem((*place, "id"), f"{what}. Make it a step, or let a probe ask it.", warning=True)
        elif form.id not in asked:
            yield from _never_holds(study, place, form.only, what)


def _unasked_questions(study: Study, coverage: Coverage) -> Iterator[Problem]:
    for number, stimulus in enumerate(study.stimuli):
        for part in dict.fromkeys(question.part for question in stimulus.quiz):
            if stimulus.id in coverage.levels and (stimulus.id, part) not in coverage.quizzes:
                step = f"quiz:{part}" if part else "quiz"
                questions = counted(len(stimulus.questions(part)), "question")
                message = (
                    f"{questions} of {stimulus.id!r} would never be asked. Give a block the step {step}."
                )
                yield Problem((study.stimuli_key, number, "quiz"), message, warning=True)


def _listed_probes(study: Study, coverage: Coverage) -> set[str]:
    """Those of the blocks that show something."""
    return {name for block in blocks_of(study) if block.id in coverage.showing for name in block.probes or ()}


def _idle_probes(study: Study, coverage: Coverage) -> Iterator[Problem]:
    running, listed = {rule.id for _, rule in coverage.running(study)}, _listed_probes(study, coverage)
    for number, rule in enumerate(study.probes):
        place, what = ("probes", number), f"The probe {rule.id!r} never runs"
        if rule.id in running:
            continue
        if rule.id in listed:
            yield from _never_holds(study, place, rule.only, what)
        else:
            yield Problem((*place, "id"), f"{what}. Add it to a block that shows something.", warning=True)
