"""The pilot's last page: the verdict, each check, and the file for the maintainers."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QGridLayout, QTabWidget, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, card, column, label, panel, row, say, scrolling
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.probes.pilot.sharing import CAUTION, PilotFile, unused_name
from engagekit.probes.pilot.verdict import CheckOutcome, PilotResult, worst

_MARKS = {
    CheckOutcome.PASS: ("✓ Pass", "good"),
    CheckOutcome.UNSURE: ("Could not tell", "warn"),
    CheckOutcome.FAIL: ("✗ Fail", "bad"),
}
_HEADLINES = {
    CheckOutcome.PASS: "Every check passed",
    CheckOutcome.UNSURE: "Not everything could be checked",
    CheckOutcome.FAIL: "Something is wrong",
}


def _worst_first(outcome: CheckOutcome) -> int:
    return -list(CheckOutcome).index(outcome)


def _device_card(result: PilotResult, device: str) -> QWidget:
    checks = sorted(result.checks_of(device), key=lambda check: _worst_first(check.outcome))
    grid = QGridLayout()
    grid.setVerticalSpacing(5)
    grid.setColumnMinimumWidth(0, 110)
    grid.setColumnMinimumWidth(1, 270)
    grid.setColumnStretch(2, 1)
    top = Qt.AlignmentFlag.AlignTop
    for number, check in enumerate(checks):
        grid.addWidget(label(*_MARKS[check.outcome]), number, 0, top)
        grid.addWidget(label(check.title), number, 1, top)
        texts = [label(check.found, "" if check.advice else "muted", wrap=True)]
        texts += [label(check.advice, "muted", wrap=True)] if check.advice else []
        grid.addLayout(column(*texts, spacing=0), number, 2)
    if untested := result.untested_of(device):
        text = "; ".join(untested)
        grid.addWidget(label("Not tested", "muted"), len(checks), 0, top)
        grid.addWidget(label(f"{text[0].upper()}{text[1:]}.", "muted", wrap=True), len(checks), 1, 1, 2)
    return card(row(label(result.titles[device], "heading"), None, label(*_MARKS[worst(checks)])), grid)


class VerdictPage(QWidget):
    def __init__(
        self,
        result: PilotResult,
        file: PilotFile,
        folder: Path,
        again: Callable[[], object],
        close: Callable[[], object],
    ) -> None:
        super().__init__()
        self._file, self._folder = file, folder
        devices = sorted(result.titles, key=lambda device: _worst_first(worst(result.checks_of(device))))
        cards = [_device_card(result, device) for device in devices]
        if result.notes:
            cards.append(
                card(label("Notes", "heading"), *(label(n, "muted", wrap=True) for n in result.notes))
            )
        summary = label(result.summary, _MARKS[result.verdict][1], wrap=True)
        heading = column(label(_HEADLINES[result.verdict], "title"), summary, spacing=4)
        self._saved = label(wrap=True)
        self._saved.hide()
        role = "primary" if result.verdict == CheckOutcome.FAIL else ""
        share = button("File for the maintainers…", self._describe, role)
        buttons = row(button("Try again", again), None, share, button("Close", close))
        middle = panel(column(heading, scrolling(column(*cards, None)), self._saved, buttons, spacing=12))
        middle.setMaximumWidth(1040)
        layout = row(middle, margin=20)
        self.setLayout(layout)

    def _describe(self) -> None:
        def choose() -> None:
            suggested = str(unused_name(self._folder))
            if chosen := QFileDialog.getSaveFileName(dialog, "Save the file", suggested, "Zip (*.zip)")[0]:
                dialog.close()
                self._save(Path(chosen if chosen.lower().endswith(".zip") else f"{chosen}.zip"))

        tabs = QTabWidget()
        listed = QGridLayout()
        listed.setHorizontalSpacing(20)
        listed.setColumnStretch(1, 1)
        for number, part in enumerate(self._file.parts):
            listed.addWidget(label(part.name, "strong"), number, 0, Qt.AlignmentFlag.AlignTop)
            listed.addWidget(label(part.about, "muted", wrap=True), number, 1)
        tabs.addTab(scrolling(column(listed, None, margin=12)), "What it holds")
        for part, title in zip(self._file.parts, ("The results", "The log"), strict=False):
            tabs.addTab(text_box(part.text), title)
        tabs.setMinimumSize(740, 300)
        save = button("Save this file…", choose, "primary")
        dialog = show_dialog(
            self, "File for the maintainers", label(CAUTION, wrap=True), tabs, actions=[save]
        )

    def _save(self, path: Path) -> None:
        def saved(_: None) -> None:
            say(self._saved, f"Saved as {path}. Nothing was sent.", "good")

        run_with_progress(
            self, "Saving", lambda _: self._file.save(path, force=True), saved, cancellable=False
        )
