"""What a study must satisfy beyond the type of each value.

A mistake would stop a session, or give a wrong or empty study. A warning is for what may be intended.
What version 1 accepted stays accepted, so the stricter rules hold only from version 2.
"""

from collections.abc import Iterator

from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.blocks import block_problems, session_problems, size_problems
from engagekit.probes.study.rules.conditions import condition_problems
from engagekit.probes.study.rules.coverage import coverage_of
from engagekit.probes.study.rules.label import label_problems
from engagekit.probes.study.rules.omissions import omission_problems
from engagekit.probes.study.rules.outcomes import outcome_problems
from engagekit.probes.study.rules.probes import probe_problems, rating_problems
from engagekit.probes.study.rules.problem import Problem, placed_stimuli, repeats
from engagekit.probes.study.rules.questions import question_problems
from engagekit.probes.study.rules.readiness import contents_of, ready_to, why_only_rehearse
from engagekit.probes.study.rules.stimuli import late_probes, lecture_problems, stimulus_problems
from engagekit.probes.study.rules.translation import translation_problems
from engagekit.probes.study.rules.versions import version_problems

__all__ = [
    "Problem",
    "contents_of",
    "late_probes",
    "placed_stimuli",
    "ready_to",
    "size_problems",
    "study_problems",
    "why_only_rehearse",
]


def study_problems(study: Study) -> Iterator[Problem]:
    """A file that has new keys but not ``version = 2`` is otherwise judged as if it had."""
    too_new = list(version_problems(study))
    is_version_2 = study.version > 1 or bool(too_new)
    yield from too_new
    yield from stimulus_problems(study, is_version_2)
    yield from question_problems(study, is_version_2)
    yield from rating_problems(study)
    yield from repeats((("devices", n, "device"), entry.device) for n, entry in enumerate(study.devices))
    yield from translation_problems(study)
    if too_large := list(size_problems(study)):
        yield from too_large
    elif is_version_2:
        yield from _design_problems(study)
    else:
        yield from lecture_problems(study)


def _design_problems(study: Study) -> Iterator[Problem]:
    yield from condition_problems(study)
    yield from probe_problems(study)
    in_blocks = list(block_problems(study))
    yield from in_blocks
    yield from session_problems(study)
    coverage = coverage_of(study)
    yield from outcome_problems(study, coverage)
    unread = any(stimulus.quiz_file and not stimulus.quiz for stimulus in study.stimuli)
    if not unread and all(problem.warning for problem in in_blocks):  # or these would only follow from that
        yield from omission_problems(study, coverage)
    yield from label_problems(study, coverage)
