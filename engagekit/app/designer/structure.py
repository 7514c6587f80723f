"""The tabs for factors, questionnaires, probes, blocks, sessions and the label."""

from typing import Any

from PyQt6.QtWidgets import QWidget

from engagekit.app.designer.entries import Entries
from engagekit.app.designer.form import SettingsForm, form_card
from engagekit.app.designer.preview import preview_button, probe_preview_button, steps_asking
from engagekit.app.designer.questions import Questions
from engagekit.app.designer.wording import VALUE_WORDS
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, card, column, label, row, scrolling
from engagekit.core.design import StepBlock
from engagekit.core.events import RATING_PROBE
from engagekit.core.sections import question_id
from engagekit.core.text import counted
from engagekit.probes.study.ids import new_questionnaire_id, numbered_name
from engagekit.probes.study.lines import Place
from engagekit.probes.study.upgrade import drop_default_arrangement, write_out_blocks

_PROBE_KEYS = (
    "id",
    "on",
    "every_s",
    "key",
    "stream",
    "match",
    "lead_s",
    "above",
    "gap_s",
    "ask",
    "back",
    "only",
)
_BLOCK_KEYS = ("id", "session", "over", "order", "steps", "probes", "only", "set", "positions", "shuffle")
_LABEL_KEYS = ("from", "positive", "ignore", "cuts", "levels", "high_from", "hard_end")


def _new(state: OpenStudy, table: str, stem: str, **values: Any) -> dict[str, Any]:
    return {"id": numbered_name(stem, [entry.id for entry in getattr(state.study, table)]), **values}


def factors_tab(state: OpenStudy) -> QWidget:
    def add() -> None:
        entries.add(_new(state, "factors", "factor", assign="between", levels=["level1", "level2"]))

    after = "Then tick its levels under “Only when”, or choose one under “Counts as”, wherever it matters."
    entries: Entries = Entries(
        state,
        "factors",
        lambda factor: f"{factor.id}\n{', '.join(factor.levels)}",
        lambda place: [
            form_card("Factor", state, place, ["id", "assign", "levels"]),
            label(after, "muted", wrap=True),
        ],
        [button("Add a factor", add, "primary")],
        "A factor is something that you vary, such as a group or the version of a lecture. Its levels are "
        "the conditions. Participants are balanced across them however many take part.",
    )
    return entries


def questionnaires_tab(state: OpenStudy) -> QWidget:
    def details(place: Place) -> list[QWidget]:
        preview = preview_button(state, lambda: steps_asking(state.study.questionnaires[int(place[1])]))
        about = form_card(
            "Questionnaire", state, place, ["id", "title", "intro", "when", "total", "only"], preview
        )
        return [about, Questions(state, (*place, "items"))]

    def add() -> None:
        entries.add({"id": new_questionnaire_id(state.study), "items": [{"id": question_id(1), "text": ""}]})

    entries: Entries = Entries(
        state,
        "questionnaires",
        lambda form: f"{form.id}\n{counted(len(form.items), 'question')}",
        details,
        [button("Add a questionnaire", add, "primary")],
        "A questionnaire is asked as a step of a block, or by a probe. Give questions a right answer to "
        "make it a test.",
    )
    return entries


def probes_tab(state: OpenStudy) -> QWidget:
    def details(place: Place) -> list[QWidget]:
        preview = probe_preview_button(state, lambda: state.study.probes[int(place[1])])
        where = "It runs in the blocks that tick it." if state.study.blocks else "It runs in every stimulus."
        streams = (
            "Another program's stream is offered once it is named under Recording, or found by Devices > "
            "Scan."
        )
        return [
            form_card("Probe", state, place, _PROBE_KEYS, preview),
            label(f"{where} {streams}", "muted", wrap=True),
        ]

    def add() -> None:
        entries.add(_new(state, "probes", "probe", on="interval", every_s=[60, 120], ask=RATING_PROBE))

    entries: Entries = Entries(
        state,
        "probes",
        lambda rule: f"{rule.id}\n{VALUE_WORDS['on'][rule.on]}",
        details,
        [button("Add a probe", add, "primary")],
        "As it stands, each stimulus pauses at its own set times and asks the question under Rating. Add "
        "a probe "
        "to ask something else, or at intervals, on a key press, at another program's markers or by the live "
        "estimate.",
    )
    return entries


def blocks_tab(state: OpenStudy) -> QWidget:
    def name_of(block: StepBlock) -> str:
        rounds = [counted(len(block.over), "round")] if block.over else []
        about = filter(None, [block.session, *rounds, counted(len(block.steps), "step")])
        return f"{block.id}\n{' · '.join(about)}"

    def write_out() -> None:
        with state.editing() as document:
            write_out_blocks(document, state.study)
        entries.select(0)

    def add() -> None:
        with state.editing() as document:
            if not state.study.blocks and (rest := drop_default_arrangement(document, state.study)):
                document.append(("blocks",), {"id": rest, "steps": [rest]})
            block = _new(state, "blocks", "block", steps=[])
            if not state.study.blocks and state.study.probes:  # they ran everywhere until now
                block["probes"] = [rule.id for rule in state.study.probes]
            last = document.append(("blocks",), block)
        entries.select(last)

    def without_blocks() -> list[QWidget]:
        about = (
            "With no blocks, a session has the questionnaires and quizzes that come before, each topic "
            "once, and "
            "those that come after. To arrange it otherwise, turn this into blocks, or add a first one to"
            " start "
            "afresh."
        )
        turn = button("Turn into blocks", write_out)
        turn.setEnabled(bool(state.study.stimuli or state.study.questionnaires))
        form = SettingsForm(state, (), ["baseline_s", "breaks", "quiz_positions"])
        heading = row(label("The usual arrangement", "heading"), None, turn)
        return [card(heading, label(about, "muted", wrap=True), form, spacing=12)]

    entries: Entries = Entries(
        state,
        "blocks",
        name_of,
        lambda place: [form_card("Block", state, place, _BLOCK_KEYS)],
        [button("Add a block", add, "primary")],
        without_blocks,
    )
    return entries


def sessions_tab(state: OpenStudy) -> QWidget:
    entries: Entries = Entries(
        state,
        "sessions",
        lambda session: f"{session.id}\n{'Once' if session.repeat == 1 else f'{session.repeat} times'}",
        lambda place: [form_card("Session", state, place, ["id", "after_days", "repeat"])],
        [button("Add a session", lambda: entries.add(_new(state, "sessions", "session")), "primary")],
        "Each participant comes once. For more visits, add a session for each, the first included, and "
        "say in "
        "each block which it belongs to.",
    )
    return entries


def label_tab(state: OpenStudy) -> QWidget:
    about = (
        "The one thing that a model learns to estimate. A probe labels the window before it. A factor, or a "
        "questionnaire that is a step, labels the whole stimulus. All other answers are kept in the tables."
    )
    parts = (
        label("Label", "heading"),
        label(about, "muted", wrap=True),
        SettingsForm(state, ("label",), _LABEL_KEYS),
    )
    return scrolling(column(card(*parts, spacing=12), None))
