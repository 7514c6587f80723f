"""Which keys go with which version of the file, and which with blocks."""

from collections.abc import Iterator

from engagekit.core.sections import StudySection
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.problem import Problem, is_changed, placed_stimuli

_NEW_AT_THE_TOP = "language", "opt_ins", "label", "factors", "probes", "blocks", "sessions"
_NEW_IN_STIMULI = "pages", "text", "duration_s", "until", "external", "baseline", "probe_pages", "only", "set"
_NEW_IN_QUESTIONS = "part", "image"
_NEW_IN_QUESTIONNAIRES = "file", "total", "only"
_NEW_IN_ITEMS = "first", "step", "labels", "minimum", "maximum", "image", "score", "reverse", "correct"
_MOST_LEVELS_IN_VERSION_1 = 11
_REPLACED_BY_STEPS = {
    "quiz_positions": "Give a block that has the quiz the positions instead",
    "breaks": "Put a break among a block's steps instead",
    "baseline_s": "Add an activity that is the baseline, and make it a step instead",
}


def version_problems(study: Study) -> Iterator[Problem]:
    if study.version == 1:
        for place in _new_in_version_2(study):
            yield Problem(place, "This needs version 2 of the study file. Write version = 2 at its top.")


def replaced_by_blocks(study: Study) -> Iterator[Problem]:
    for key, advice in _REPLACED_BY_STEPS.items():
        if key in study.model_fields_set:
            message = f"The blocks say what happens, so {key} would have no effect. {advice}, and remove it."
            yield Problem((key,), message)
    for number, form in enumerate(study.questionnaires):
        if "when" in form.model_fields_set:
            message = f'The blocks say when {form.id!r} is asked. Make it a step, and remove its "when".'
            yield Problem(("questionnaires", number, "when"), message)


def _changed(section: StudySection, place: Place, keys: tuple[str, ...]) -> list[Place]:
    return [(*place, key) for key in keys if is_changed(section, key)]


def _new_in_version_2(study: Study) -> Iterator[Place]:
    yield from _changed(study, (), _NEW_AT_THE_TOP)
    if study.order == "random":
        yield ("order",)
    if study.stimuli_key == "stimuli":
        yield ("stimuli",)
    for place, stimulus in placed_stimuli(study):
        if place[0] == "stimuli":
            continue
        yield from _changed(stimulus, place, _NEW_IN_STIMULI)
        if stimulus.quiz_file:
            yield (*place, "quiz")
            continue
        for number, question in enumerate(stimulus.quiz):
            yield from _changed(question, (*place, "quiz", number), _NEW_IN_QUESTIONS)
    for number, form in enumerate(study.questionnaires):
        yield from _changed(form, ("questionnaires", number), _NEW_IN_QUESTIONNAIRES)
        for position, item in enumerate([] if form.file else form.items):
            place = ("questionnaires", number, "items", position)
            if item.kind in ("slider", "multiple"):
                yield (*place, "kind")
            elif new := _changed(item, place, _NEW_IN_ITEMS):
                yield from new
            elif item.levels > _MOST_LEVELS_IN_VERSION_1:
                yield (*place, "levels")
