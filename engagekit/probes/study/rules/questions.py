"""Rules for quizzes, questionnaires and the consent's opt-ins."""

from collections.abc import Iterator

from engagekit.core.numbers import parse_number
from engagekit.core.scoring import scored_items
from engagekit.core.sections import Item, Questionnaire, Stimulus
from engagekit.core.text import did_you_mean
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules.problem import Problem, id_problems, is_changed, placed_stimuli, repeats

_RANKED, _CHOSEN = ("scale", "slider"), ("choice", "multiple")
_KINDS_WITH = {
    "options": _CHOSEN,
    "first": _RANKED,
    "step": _RANKED,
    "labels": _RANKED,
    "minimum": ("number",),
    "maximum": ("number",),
    "reverse": (*_RANKED, "number"),
}
_LEFT_OVER = "levels", "low", "high"
"""Version 1 allowed these on an item of any kind, so they are only warned of."""
_KIND_WORDS = {
    "scale": "a scale",
    "slider": "a slider",
    "choice": "a choice",
    "multiple": "a choice of several",
    "text": "typed text",
    "number": "a typed number",
}


def question_problems(study: Study, is_version_2: bool) -> Iterator[Problem]:
    for place, stimulus in placed_stimuli(study):
        yield from _quiz_problems(stimulus, (*place, "quiz"))
    for number, form in enumerate(study.questionnaires):
        yield from _questionnaire_problems(form, ("questionnaires", number))
        if is_version_2:
            yield from _naming_problems(form, ("questionnaires", number))
            for position, item in enumerate(form.items):
                yield from _item_problems(item, ("questionnaires", number, "items", position))
    yield from repeats((("questionnaires", n, "id"), form.id) for n, form in enumerate(study.questionnaires))
    yield from _opt_in_problems(study)


def _choice_problems(text: str, options: list[str] | None, place: Place) -> Iterator[Problem]:
    if not text.strip():
        yield Problem((*place, "text"), "Write the question.")
    if options is not None:
        if len(options) < 2:
            yield Problem((*place, "options"), "Give at least two options.")
        elif len(set(options)) < len(options):
            yield Problem((*place, "options"), "Two options are the same. Change or remove one.")


def _right_option_problems(correct: str, options: list[str], place: Place) -> Iterator[Problem]:
    if options and correct not in options:
        advice = did_you_mean(correct, options)
        yield Problem((*place, "correct"), f"The right answer must be an option. {advice}")


def _quiz_problems(stimulus: Stimulus, place: Place) -> Iterator[Problem]:
    for number, question in enumerate(stimulus.quiz):
        yield from _choice_problems(question.text, question.options, (*place, number))
        yield from _right_option_problems(question.correct, question.options, (*place, number))
    yield from repeats(((*place, n, "id"), question.id) for n, question in enumerate(stimulus.quiz))


def _questionnaire_problems(form: Questionnaire, place: Place) -> Iterator[Problem]:
    if not form.id:
        yield Problem((*place, "id"), 'Name the questionnaire, as in id = "background".')
    place = (*place, "items")
    if not form.items:
        yield Problem(place, "The questionnaire has no questions. Add one, or remove it.")
    for number, item in enumerate(form.items):
        yield from _choice_problems(
            item.text, item.options if item.kind in _CHOSEN else None, (*place, number)
        )
    yield from repeats(((*place, n, "id"), item.id) for n, item in enumerate(form.items))


def _naming_problems(form: Questionnaire, place: Place) -> Iterator[Problem]:
    """A running study of version 1 may have spaces in these ids, and can keep them."""
    if form.id != form.id.strip() or set(form.id) & set(".:#"):
        yield from id_problems((*place, "id"), form.id, "questionnaire")
    scores = scored_items(form)
    spellings: dict[str, str] = {}
    for number, item in enumerate(form.items):
        at = (*place, "items", number)
        if item.id.casefold() in map(str.casefold, scores):
            yield Problem((*at, "id"), f"{item.id!r} names both a question and a score. Rename one of them.")
        if (usual := spellings.setdefault(item.score.strip().casefold(), item.score)) != item.score:
            yield Problem((*at, "score"), f"{item.score!r} would be a score apart. Did you mean {usual!r}?")


def _item_problems(item: Item, place: Place) -> Iterator[Problem]:
    kind = _KIND_WORDS[item.kind]
    misplaced = [
        key for key, kinds in _KINDS_WITH.items() if item.kind not in kinds and is_changed(item, key)
    ]
    for key in misplaced:
        message = f'The answer is {kind}, so "{key}" has no effect. Remove it, or change the kind of answer.'
        if item.is_ranked and key in ("minimum", "maximum"):
            message += ' Its range follows from "first", "step" and "levels".'
        yield Problem((*place, key), message)
    if not (item.is_ranked or misplaced) and (
        key := next((k for k in _LEFT_OVER if is_changed(item, k)), "")
    ):
        yield Problem((*place, key), f'The answer is {kind}, so "{key}" has no effect.', warning=True)
    if item.is_ranked and item.labels and len(item.labels) != item.levels:
        message = f'There are {len(item.labels)} labels for {item.levels} steps. Use "" for a blank one.'
        yield Problem((*place, "labels"), message)
    if item.kind in _CHOSEN and not all(map(str.strip, item.options)):
        yield Problem((*place, "options"), "One of the options is empty. Write it, or remove it.")
    if item.minimum is not None and item.maximum is not None and item.minimum > item.maximum:
        yield Problem((*place, "maximum"), f"This is under the minimum, {item.minimum:g}, so no answer fits.")
    yield from _scoring_problems(item, place)


def _scoring_problems(item: Item, place: Place) -> Iterator[Problem]:
    if item.score and not item.correct and item.kind in (*_CHOSEN, "text"):
        yield Problem(
            (*place, "score"),
            f"The answer is {_KIND_WORDS[item.kind]}, which has no value, so {item.score!r} could never be "
            "worked out. Make it a scale with a label for each step, or give its right answer.",
        )
    if item.reverse and item.correct:
        yield Problem((*place, "reverse"), "A question with a right answer cannot be reversed. Remove this.")
    elif item.reverse and item.kind == "number" and None in (item.minimum, item.maximum):
        yield Problem((*place, "reverse"), "A number can only be reversed between a minimum and a maximum.")
    for correct in item.correct:
        if item.kind in _CHOSEN:
            yield from _right_option_problems(correct, item.options, place)
        elif not _can_be_given(item, correct):
            yield Problem((*place, "correct"), f"Nobody can give the answer {correct!r} here. Correct it.")


def _can_be_given(item: Item, answer: str) -> bool:
    if item.kind == "text":
        return bool(answer.strip())
    if (number := parse_number(answer)) is None:
        return False
    if item.is_ranked:
        return number in item.values
    return (item.minimum is None or number >= item.minimum) and (
        item.maximum is None or number <= item.maximum
    )


def _opt_in_problems(study: Study) -> Iterator[Problem]:
    if study.opt_ins and not study.consent:
        yield Problem(("opt_ins",), "Opt-ins are asked with the consent, and there is none. Write its text.")
    for number, opt_in in enumerate(study.opt_ins):
        yield from id_problems(("opt_ins", number, "id"), opt_in.id, "opt-in")
        if not opt_in.text.strip():
            yield Problem(("opt_ins", number, "text"), "Write what the participant may agree to.")
    yield from repeats((("opt_ins", n, "id"), opt_in.id) for n, opt_in in enumerate(study.opt_ins))
