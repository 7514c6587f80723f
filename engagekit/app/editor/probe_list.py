"""A lecture's probes as a table, and in full the sentence before the chosen one."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QWIDGETSIZE_MAX, QWidget

from engagekit.app.widgets import column, fill_table, label, say, table
from engagekit.core.text import clock_text
from engagekit.probes.plan.lecture import Lecture

_SAID = 3  # the column
_NARROW_PX = 380


class ProbeList(QWidget):
    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.table = table(["Probe", "At", "Why there", "Said before it"])
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)  # how a sentence ends matters most
        self.table.itemSelectionChanged.connect(lambda: self.picked.emit(self.table.currentIndex().row()))
        self.sentence = label(wrap=True)
        self.setMinimumWidth(_NARROW_PX)
        self.setLayout(column(self.table, self.sentence))

    def show_probes(self, lecture: Lecture | None, probes_s: Sequence[float], selected: int) -> None:
        stops = lecture.stops_at(probes_s) if lecture else []
        has_words = bool(lecture and (lecture.captions or lecture.transcript.passages))
        self.setMaximumWidth(QWIDGETSIZE_MAX if has_words else _NARROW_PX)
        self.table.setColumnHidden(_SAID, not has_words)
        self.table.blockSignals(True)
        rows = ([str(n), clock_text(s.time_s, 2), s.reason, s.sentence] for n, s in enumerate(stops, 1))
        items = fill_table(self.table, rows)
        self.table.setColumnWidth(_SAID if has_words else _SAID - 1, 0)  # the last stretches from there
        if chosen := 0 <= selected < len(items):
            self.table.setCurrentItem(items[selected])
        self.table.blockSignals(False)
        if not (lecture and has_words and chosen):
            say(self.sentence, "", "")
        elif (stop := stops[selected]).sentence:
            say(self.sentence, f"“{stop.sentence}”", "")
        elif lecture.has_words_for(stop.time_s):
            say(self.sentence, "No words are known just before this probe.", "muted")
        else:
            say(self.sentence, "This place has not been transcribed. Transcribe adds it.", "muted")
