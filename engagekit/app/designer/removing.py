"""Removing an entry, a question or a level, after saying what uses it."""

from collections.abc import Callable

from PyQt6.QtWidgets import QWidget

from engagekit.app.designer.wording import place_in_words
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets.dialogs import ask
from engagekit.probes.study.ids import write_question_ids
from engagekit.probes.study.lines import Place
from engagekit.probes.study.references import drop, goes_with_it, uses_of_entry


def remove_entry(
    parent: QWidget, state: OpenStudy, place: Place, then: Callable[[], object] = lambda: None
) -> None:
    uses = uses_of_entry(state.study, place)

    def remove() -> None:
        with state.editing() as document:
            if place[-2] in ("items", "quiz"):
                write_question_ids(document, state.study, place[:-1])
            drop(document, uses)
            document.remove(place)
            if not document.get(place[:-1]):
                document.remove(place[:-1])
        then()

    if not uses:
        remove()
        return
    outcomes = {True: "it goes from there too", False: "you must then choose another"}
    lines = dict.fromkeys(
        f"• {place_in_words(state.study, u.place)}: {outcomes[goes_with_it(u)]}" for u in uses
    )
    question = "\n".join(["This is in use:\n", *list(lines)[:15], *(["and more"] if len(lines) > 15 else [])])
    ask(parent, question, [("Remove it", remove)])
