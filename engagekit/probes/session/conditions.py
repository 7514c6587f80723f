"""Naming steps and stimuli on a console that the participant may see, without giving a condition away."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.model import Study


def has_conditions(study: Study) -> bool:
    """Variants of a topic are conditions too, even where no factor names them."""
    return bool(study.factors) or any(len(variants) > 1 for variants in study.topics.values())


def neutral_title(key: str, title: str) -> str:
    """A step's title without what it is about: ``Video 2: tides-hard`` becomes ``Video 2``."""
    return "Questionnaire" if key.startswith(StepKind.QUESTIONNAIRE) else title.partition(": ")[0]


def step_title(study: Study, step: Step, *, revealed: bool) -> str:
    if not has_conditions(study):
        return step.title
    neutral = neutral_title(step.key, step.title)
    if not revealed or not step.subject or step.kind in (StepKind.BREAK, StepKind.PRACTICE):
        return neutral
    return f"{neutral}: {step.subject}"


def described_step(study: Study, step: Step) -> str:
    """All that the operator may need in order to start an outside task or lead an activity."""
    stimulus = study.stimulus(step.subject)
    title = f" “{stimulus.title}”" if stimulus.title else ""
    levels = ", ".join(f"{factor}: {level}" for factor, level in step.levels.items())
    return f"{stimulus.id}{title}" + (f" ({levels})" if levels else "")


def places_of(study: Study, steps: Sequence[Step], *, revealed: bool) -> dict[str, str]:
    """What to call each showing of a stimulus, by its step's key."""
    concealed = has_conditions(study) and not revealed
    return {
        step.key: neutral_title(step.key, step.title) if concealed else step.subject
        for step in steps
        if step.kind == StepKind.STIMULUS
    }


def without_file_names(study: Study, text: str) -> str:
    """For a message about a stimulus that failed."""
    written = {name for each in study.stimuli for name in (each.file, each.pages) if name}
    names = {*written, *(PureWindowsPath(n).name for n in written), *(str(study.path(n)) for n in written)}
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    if not (longest_first and has_conditions(study)):
        return text
    return re.sub(rf"(?<!\w)({'|'.join(map(re.escape, longest_first))})(?!\w)", "[hidden]", text)
