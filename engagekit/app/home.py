"""The first screen: start a study, go back to one, or try the demo."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QSettings, Qt, pyqtSignal
from PyQt6.QtWidgets import QWidget

from engagekit import __version__
from engagekit.app.equipment import try_devices
from engagekit.app.widgets import button, card, column, fill_table, label, panel, row, table
from engagekit.core.folder import STUDY_FILE

_RECENT, _KEPT = "recent_studies", 8


def recent_studies() -> list[Path]:
    folders = map(Path, QSettings("engagekit", "engagekit").value(_RECENT, [], list))
    return [folder for folder in folders if (folder / STUDY_FILE).is_file()]


def remember_study(folder: Path) -> None:
    folders = dict.fromkeys([folder, *recent_studies()])
    QSettings("engagekit", "engagekit").setValue(_RECENT, list(map(str, folders))[:_KEPT])


class HomePage(QWidget):
    chosen = pyqtSignal(Path)

    def __init__(self, **actions: Callable[[], object]) -> None:
        super().__init__()

        def offer(title: str, about: str, text: str, action: str, role: str = "") -> QWidget:
            parts = label(title, "heading"), label(about, "muted", wrap=True), None
            made = card(*parts, button(text, actions[action], role), margin=20)
            made.setFixedSize(256, 176)
            return made

        offers = row(
            offer("New study", "Start from a ready design, or build your own.", "Create…", "new", "primary"),
            offer("Open a study", "Run participants, or turn their data into results.", "Open…", "open"),
            offer("Try it", "A one-minute session on six simulated devices.", "Run the demo", "demo"),
            spacing=16,
        )
        self.recent = table(["Recent studies", ""])
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(self._choose)
        name = label("engagekit", "brand")
        tools = row(
            button("Replay a recording…", actions["replay"], "link"),
            button("Try out devices", lambda: try_devices(self), "link"),
            button("Check this computer", actions["doctor"], "link"),
            None,
            label(f"Version {__version__}", "hint"),
        )
        heading = column(
            name, label("Wearable engagement studies, from first design to last export.", "muted"), spacing=2
        )
        middle = panel(column(None, heading, offers, self.recent, tools, None, spacing=20))
        middle.setFixedWidth(800)
        self.setLayout(row(None, middle, None, margin=24))

    def refresh(self) -> None:
        folders = recent_studies()
        fill_table(self.recent, ([folder.name, str(folder)] for folder in folders))
        self.recent.setFixedHeight(40 + self.recent.sizeHintForRow(0) * len(folders))
        self.recent.setVisible(bool(folders))

    def _choose(self) -> None:
        if self.isVisible() and (item := self.recent.currentItem()):
            self.chosen.emit(Path(item.text(1)))
