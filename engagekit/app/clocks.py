"""Whether someone's devices line up, and saving or undoing the corrections: ``align`` as a dialog."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QComboBox, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import Part, button, column, fill_table, label, row, scrolling, table, theme
from engagekit.app.widgets.dialogs import show_dialog
from engagekit.core.catalog import signal_title
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.analysis.alignment import Pair
    from engagekit.probes.data.aligning import Alignment

_SAVING = "A correction is stored beside the recording, which never changes. You can undo it at any time."


def is_correctable(pair: "Pair") -> bool:
    return pair.verdict in ("implausible", "steps", "drifts")


def line_up(
    parent: QWidget,
    folder: Path,
    who: str,
    changed: Callable[[], object] = lambda: None,
    *,
    save: bool = False,
    undo: bool = False,
    keep: str | None = None,
) -> None:
    """``folder`` is a participant's or a session's. ``changed`` follows a dialog that saved or undid."""

    def work(progress: Progress) -> "Alignment":
        from engagekit.probes.data.aligning import align

        done = align(folder, save=save, undo=undo, keep=keep, progress=progress) if save or undo else None
        now = align(folder, progress=progress)  # the lags that are left, and not those that were corrected
        if done:
            now.changes, now.failures = done.changes, list(dict.fromkeys(done.failures + now.failures))
            now.notes = list(dict.fromkeys(done.notes + now.notes))
        return now

    def show(result: "Alignment") -> None:
        def again(*, save: bool = False, undo: bool = False) -> None:
            kept = trusted.currentData() if save else None
            dialog.finished.disconnect(finished)
            dialog.close()
            line_up(parent, folder, who, changed, save=save, undo=undo, keep=kept)

        def finished() -> None:
            if save or undo:
                changed()

        wrong = list(filter(is_correctable, result.pairs))
        trusted, parts, actions = _trusted_choice(wrong), _account(result), []
        if any(each.applied for each in result.recordings):
            actions.append(button("Undo the corrections", lambda: again(undo=True)))
        if wrong:
            parts += [row(label("Whose clock is right"), trusted, None), label(_SAVING, "hint", wrap=True)]
            actions.append(button("Save the corrections", lambda: again(save=True), "primary"))
        dialog = show_dialog(parent, f"{who}: {_heading(result)}", *parts, actions=actions)
        dialog.finished.connect(finished)

    run_with_progress(parent, "Comparing the devices", work, show, cancellable=not (save or undo))


def _trusted_choice(pairs: list["Pair"]) -> QComboBox:
    choice = QComboBox()
    choice.setAccessibleName("Whose clock is right")
    choice.addItem("Let engagekit choose", None)
    for key in dict.fromkeys(key for pair in pairs for key in (pair.a, pair.b)):
        choice.addItem(signal_title(key), key)
    return choice


def _heading(result: "Alignment") -> str:
    if any(pair.raised for pair in result.pairs):
        return "the devices do not line up"
    if result.failures or not any(pair.fit for pair in result.pairs):
        return "whether the devices line up is not known"
    return "the signals that could be compared line up"


def _account(result: "Alignment") -> list[Part]:
    from engagekit.analysis.report.alignment import COLUMNS, pair_row

    moved = "\n".join(result.changes)
    notes = [note for note in result.notes if note.rpartition(": ")[2] not in moved]
    lines = [(text, "bad") for text in (*result.failures, *result.concerns)]
    lines += [(text, "") for text in (*result.changes, *notes)]
    if not result.pairs:
        lines.append(("It takes two signals with heartbeats, or two with motion.", "muted"))
    parts: list[Part] = []
    if lines:
        parts.append(said := scrolling(column(*(label(*line, wrap=True) for line in lines), None, spacing=6)))
        said.setFixedHeight(min(44 * len(lines), 170))
    if pairs := [(each.label, pair) for each in result.recordings for pair in each.pairs]:
        pairs.sort(key=lambda each: (not each[1].raised, not each[1].fit))
        rows = [
            [name, signal_title(pair.b), signal_title(pair.a), *pair_row(pair)[2:]] for name, pair in pairs
        ]
        parts.append(lags := table(["Session", *COLUMNS]))
        for item, (_, pair) in zip(fill_table(lags, rows), pairs, strict=True):
            colour = theme.BAD if pair.raised else theme.GOOD if pair.fit else theme.MUTED
            item.setForeground(len(COLUMNS), QColor(colour))
            item.setToolTip(len(COLUMNS), item.text(len(COLUMNS)))
        lags.setColumnHidden(0, len(result.recordings) == 1)
        lags.setMinimumSize(940, 220)
    return parts
