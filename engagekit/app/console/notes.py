"""The operator's notes, and the other events that are listed among them."""

from datetime import datetime

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QFocusEvent, QKeyEvent
from PyQt6.QtWidgets import QLineEdit

from engagekit.app.console.panels import quiet_list
from engagekit.app.widgets import Card, column, label, say
from engagekit.core.catalog import signal_title
from engagekit.core.event_kinds import AppError, Note, SessionInfo, StartCheck, SyncCheck
from engagekit.core.events import Event
from engagekit.probes.session.conditions import without_file_names
from engagekit.probes.session.session import Session


def _note_of(event: Event) -> str:
    """An event's line among the notes; empty for most."""
    match event.fields:
        case SessionInfo(part=part):
            return "Recording began" if part == 1 else f"Resumed in part {part}"
        case Note(text=text) | AppError(text=text):
            return text
        case StartCheck(overridden=overridden) if overridden:
            return f"Started without {', '.join(overridden)} being ready"
        case SyncCheck(lags_s=lags_s):
            lags = (
                f"{signal_title(name)} {'?' if s is None else f'{s * 1000:+.0f} ms'}"
                for name, s in lags_s.items()
            )
            return f"Lags: {', '.join(lags) or 'no motion data'}"
    return ""


class NoteEntry(QLineEdit):
    """A note is open from the click into it until it is finished, even if the focus strays meanwhile."""

    toggled = pyqtSignal(bool)
    """A note was opened, or closed."""

    def __init__(self) -> None:
        super().__init__()
        self.is_open = False
        self.setPlaceholderText("Type a note, then Enter")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def set_open(self, is_open: bool) -> None:
        if is_open != self.is_open:
            self.is_open = is_open
            if not is_open:
                self.clearFocus()
            self.toggled.emit(is_open)

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        super().focusInEvent(event)
        self.set_open(True)

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        """A click elsewhere in the console gives up an empty note, but not one that has been begun."""
        super().focusOutEvent(event)
        if event and event.reason() == Qt.FocusReason.MouseFocusReason:
            if self.text():
                QTimer.singleShot(0, self._take_focus_back)
            else:
                self.set_open(False)

    def focusNextPrevChild(self, onwards: bool) -> bool:
        """Tab stays in the note."""
        return False

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Qt passes on Enter and the page keys, which the console would give to the participant's page."""
        super().keyPressEvent(event)
        if event:
            event.accept()

    def _take_focus_back(self) -> None:
        if self.is_open:
            self.setFocus()


class NotesPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.log = quiet_list()
        self.log.setWordWrap(True)
        self.hint, self.entry = label(wrap=True), NoteEntry()
        self.entry.returnPressed.connect(self.submit)
        self.setLayout(column(label("Notes", "heading"), self.log, self.hint, self.entry, margin=14))
        self._seen = 0
        self._wall_offset_s = 0.0

    def show_hint(self, *, waiting: bool) -> None:
        """It stands where the eyes of someone who types are."""
        if self.entry.is_open and waiting:
            say(self.hint, "The participant is waiting for the keyboard. Press Enter.", "bad")
        else:
            say(self.hint, "You have the keyboard until Enter." if self.entry.is_open else "", "hint")

    def catch_up(self) -> None:
        for entry in self._session.journal.entries[self._seen :]:
            self._seen += 1
            event = entry.event
            if isinstance(event.fields, SessionInfo) and event.fields.wall_time:
                self._wall_offset_s = (
                    datetime.fromisoformat(event.fields.wall_time).timestamp() - event.time_s
                )
            if text := _note_of(event):
                if isinstance(event.fields, AppError):
                    text = without_file_names(self._session.study, text)
                at = datetime.fromtimestamp(event.time_s + self._wall_offset_s).astimezone()
                self.log.addItem(f"{at:%H:%M:%S}  {text}")
                self.log.scrollToBottom()

    def submit(self) -> None:
        """Until the recording has begun nothing may be stored, so the text then stays in the box."""
        if self._session.begun and (text := self.entry.text().strip()):
            self._session.record(Note(text))
            self.entry.clear()
            self.catch_up()
        self.entry.set_open(False)
