"""Saying what a rating means, in the words of the study that asked for it and in no others."""

from collections.abc import Mapping

from engagekit.core.asked import AskedItem
from engagekit.core.event_kinds import QuizAnswers
from engagekit.core.events import Probe

EDUGAGE_QUESTION = AskedItem(
    "rating",
    "How difficult was it to pay attention during the last part of the lecture?",
    "scale",
    levels=5,
    low="Effortless",
    high="A struggle",
)
"""As its paper gives it. The release's files do not hold it."""
UNKNOWN_QUESTION = "The recordings do not say what was asked, nor what the ends of the scale mean."


def scale_labels(item: AskedItem) -> dict[int, str]:
    """By the value that is stored, the steps that had a label."""
    labels = enumerate(item.options) if item.options else [(0, item.low), (item.levels - 1, item.high)]
    return {item.first + steps * item.step: label for steps, label in labels if label}


def question_in_words(question: AskedItem | None) -> str:
    if question is None:
        return UNKNOWN_QUESTION
    asked = f"The question was “{question.text}”"
    if not question.levels:
        options = ", ".join(f"“{option}”" for option in question.options)
        return f"{asked} The options were {options}." if options else asked
    labels = ", ".join(f"{value} is “{label}”" for value, label in scale_labels(question).items())
    return f"{asked} Ratings run from {scale_range(question)}{f': {labels}' if labels else ''}."


def scale_range(item: AskedItem) -> str:
    steps = f" in steps of {item.step}" if item.step > 1 else ""
    return f"{item.first} to {item.values[-1]}{steps}"


def quiz_name(quiz: QuizAnswers, title: str | None = None) -> str:
    """Quizzes of one name have the same questions. Each part is a quiz of its own."""
    name = title or quiz.video
    return f"{name} ({quiz.quiz_part})" if quiz.quiz_part else name


def probe_sign(probe: Probe) -> str:
    """For a time line: its rating, • for other answers, ? for none, and nothing if it asked nothing."""
    return "" if not probe.paused else probe.answer or ("•" if probe.answered else "?")


def answers_in_words(answers: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {answer_text(given)}" for name, given in answers.items() if given is not None)


def answer_text(answer: object) -> str:
    """The options of a choice of several have ``|`` between them."""
    if isinstance(answer, list | tuple):
        return " | ".join(map(answer_text, answer))
    return "" if answer is None else f"{answer:g}" if isinstance(answer, float) else str(answer)
