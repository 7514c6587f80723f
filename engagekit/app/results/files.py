"""Windows, features, exports, reports and models, each a click away."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QComboBox, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, card, column, label, reveal, row, say, scrolling
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.core.folder import session_folders
from engagekit.probes.data.derived import DERIVED_FILES, DerivedFile
from engagekit.probes.data.freshness import is_stale

_MODELS = ("ridge", "forest", "svm", "lightgbm", "gated")


class FilesTab(QWidget):
    made = pyqtSignal()

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self.model = QComboBox()
        self.model.addItems(_MODELS)
        self.model.currentIndexChanged.connect(self.refresh)
        self.made.connect(self.refresh)
        self.rows = {}
        cards = []
        for group, files in DERIVED_FILES.items():
            heading = row(label(group, "heading"), None, spacing=12)
            if group == "Models":
                heading.insertWidget(1, self.model)
            lines = [heading]
            for file in files:
                made, make = label("", "muted"), button("Make", partial(self._make, file))
                show = button("Open", partial(self._open, file), "link")
                make.setFixedWidth(110)
                self.rows[file] = made, make, show
                about = column(label(file.title, "strong"), label(file.about, "muted"), spacing=1)
                lines.append(row(about, None, made, show, make, spacing=12))
            cards.append(card(*lines, spacing=12))
        self.setLayout(column(scrolling(column(*cards, None, spacing=12))))

    def refresh(self) -> None:
        sessions = len(session_folders(self._folder))
        for file, (made, make, show) in self.rows.items():
            path = self._path(file)
            exists = path.exists()
            if not exists:
                say(made, "", "muted")
            elif is_stale(path, self._folder):
                say(made, "Out of date", "warn")
            else:
                when = datetime.fromtimestamp(path.stat().st_mtime, UTC).astimezone()
                say(made, f"Made {when:%d %b, %H:%M}", "muted")
            make.setText("Make again" if exists else "Make")
            make.setEnabled(sessions > 0)
            show.setVisible(exists)

    def _path(self, file: DerivedFile) -> Path:
        return file.path(self._folder, self.model.currentText())

    def _open(self, file: DerivedFile) -> None:
        reveal(self._path(file))

    def _make(self, file: DerivedFile) -> None:
        def done(notes: list[str]) -> None:
            if notes:
                show_dialog(self, f"{file.title}: made, with notes", text_box("\n\n".join(notes)))

        work = partial(file.make, self._folder, self.model.currentText())
        run_with_progress(self, file.title, work, done).finished.connect(self.made)
