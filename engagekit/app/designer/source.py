"""The study file as text: the designer's File tab, and the editor for a file too broken to open."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtGui import QFontDatabase, QTextCursor
from PyQt6.QtWidgets import QPlainTextEdit, QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label
from engagekit.app.widgets.dialogs import show_dialog
from engagekit.core.errors import EngagekitError
from engagekit.core.outputs import rewritten
from engagekit.core.study_data import read_source
from engagekit.probes.study.document import StudyDocument


class SourceEditor(QWidget):
    """Hands the text to ``take`` at each change, and shows why if that refuses it."""

    def __init__(self, source: str, take: Callable[[str], object]) -> None:
        super().__init__()
        self._take = take
        self.text = QPlainTextEdit(source)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.textChanged.connect(self.offer)
        self.note = label("", "bad", wrap=True)
        self.setLayout(column(self.text, self.note))

    def go_to(self, line: int) -> None:
        """Select a line, so that it stands out."""
        if document := self.text.document():
            cursor = QTextCursor(document.findBlockByNumber(line - 1))
            cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
            self.text.setTextCursor(cursor)
        self.text.centerCursor()
        self.text.setFocus()

    def offer(self) -> int | None:
        """Gives the line at fault, if there is one."""
        try:
            self._take(self.text.toPlainText())
        except EngagekitError as error:
            problem = getattr(error, "problems", [error])[0]
            self.note.setText(f"Not saved: {problem}")
            return getattr(problem, "line", None)
        self.note.clear()
        return None


def file_tab(state: OpenStudy) -> QWidget:
    def take(text: str) -> None:
        with state.editing(as_typed=True) as document:
            document.text = text

    return SourceEditor(state.document.text, take)


def mend_file(parent: QWidget, path: Path, then: Callable[[], object]) -> None:
    """Edit a study file that is not valid TOML. It can be saved, and ``then`` follows, once it is."""

    def take(text: str) -> None:
        save.setEnabled(False)
        StudyDocument(path.parent, text)
        save.setEnabled(True)

    def store() -> None:
        with rewritten(path) as unfinished:
            unfinished.write_text(editor.text.toPlainText(), encoding="utf-8")
        dialog.close()
        then()

    save = button("Save and open", store, "primary")
    editor = SourceEditor(read_source(path), take)
    editor.setMinimumSize(760, 400)
    about = label(
        f"Correct the selected line of {path}. The mistake may also be just above it.", "muted", wrap=True
    )
    dialog = show_dialog(parent, "The study file cannot be read", about, editor, actions=[save])
    editor.go_to(editor.offer() or 1)
