"""Saying what a rating means, in the words of the study that asked for it and in no others."""

from engagekit.core.event_kinds import AskedItem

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
    """By level, those that had a label."""
    labels = enumerate(item.options, 1) if item.options else [(1, item.low), (item.levels, item.high)]
    return {level: label for level, label in labels if label}


def question_in_words(question: AskedItem | None) -> str:
    if question is None:
        return UNKNOWN_QUESTION
    labels = ", ".join(f"{level} is “{label}”" for level, label in scale_labels(question).items())
    scale = f"Ratings run from 1 to {question.levels}{f': {labels}' if labels else ''}."
    return f"The question was “{question.text}” {scale}"
