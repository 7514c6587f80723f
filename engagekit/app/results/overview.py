"""The study at a glance: who is done, which sensor is failing for whom, and what the data say."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QTreeWidgetItem, QWidget

from engagekit.analysis.curves.values import Findings
from engagekit.app.results.reading import NO_MOMENT, moment_title
from engagekit.app.results.sensors import SensorTrouble, percent_text, person_text, sensor_troubles
from engagekit.app.widgets import button, card, column, fill_table, label, row, table, theme
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.app.widgets.time_axis import tinted
from engagekit.core.catalog import signal_title
from engagekit.core.text import counted

if TYPE_CHECKING:
    from engagekit.analysis.overview import SensorShare
    from engagekit.probes.data.overview import PersonOverview, StudyOverview

_TONES = {"good": theme.GOOD, "fair": theme.WARN, "poor": theme.BAD}
_FIRST_SENSOR = 3
_SENSOR_PX = 64
_HEADLINE_MOMENTS = 3
_PICK = "Each figure is the share of the time that a signal was usable. Click a row for the reasons."


def _progress_text(person: "PersonOverview") -> str:
    return "Dropout" if person.dropout else person.summary.split(";")[0]


class LinkList(QListWidget):
    """Sentences, each of which may lead somewhere."""

    def __init__(self) -> None:
        super().__init__()
        self._actions: list[Callable[[], object] | None] = []
        self.setProperty("role", "on-card")
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.itemClicked.connect(self._follow)

    def sizeHint(self) -> QSize:
        """Small, so that the table gets the room."""
        return self.minimumSizeHint()

    def clear(self) -> None:
        self._actions = []
        super().clear()

    def add(self, text: str, colour: str, action: Callable[[], object] | None = None) -> None:
        item = QListWidgetItem(f"{text}\N{NO-BREAK SPACE}→" if action else text)
        item.setForeground(QColor(colour))
        self._actions.append(action)
        self.addItem(item)

    def _follow(self, item: QListWidgetItem) -> None:
        if action := self._actions[self.row(item)]:
            action()


class OverviewTab(QWidget):
    person_chosen = pyqtSignal(str)
    replay_chosen = pyqtSignal(str)
    moment_chosen = pyqtSignal(object)
    contrast_chosen = pyqtSignal(object)

    def __init__(self, overview: "StudyOverview") -> None:
        super().__init__()
        self._people = people = overview.people
        self._with_curves: set[str] = set()
        self._notes = list(overview.notes)
        self._failures = set(overview.failures)
        self.attention, self.headlines = LinkList(), LinkList()
        self._show_notes = button("Show the notes", self._open_notes, "link")
        self._show_notes.setHidden(not self._notes)
        troubles = sensor_troubles(overview)
        sensors = list(dict.fromkeys([*(trouble.sensor for trouble in troubles), *overview.sensors]))
        titles = (signal_title(name).replace(" ", "\n", 1) for name in sensors)
        self.table = table(["Participant", "Progress", "Probes", *titles])
        self.table.itemSelectionChanged.connect(self._show_selected)
        self._about = label(_PICK, "muted", wrap=True)
        self._curves = button("Their curves", lambda: self._send(self.person_chosen.emit))
        self._replay = button("Replay", lambda: self._send(self.replay_chosen.emit))

        finished = sum(person.state == "finished" and not person.dropout for person in people)
        dropouts = sum(person.dropout for person in people)
        done = label(f"{finished} of {len(people)} finished", "heading")
        left = label(counted(dropouts, "dropout") if dropouts else "", "muted")
        cards = row(
            card(row(done, left, None, self._show_notes), self.attention, spacing=4, margin=14),
            card(label("What the data say", "heading"), self.headlines, spacing=4, margin=14),
            spacing=12,
        )
        cards.setStretch(0, 2)
        cards.setStretch(1, 3)
        actions = row(self._about, self._curves, self._replay)
        actions.setStretch(0, 1)
        layout = column(cards, self.table, actions, spacing=10)
        layout.setStretch(0, 1)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self._fill_people(sensors)
        self._fill_attention(overview.failures, troubles)
        self._show_selected()

    def show_no_findings(self, reason: str) -> None:
        self.headlines.clear()
        self.headlines.add(reason, theme.MUTED)

    def show_findings(self, findings: Findings) -> None:
        self._with_curves = {person.participant for curve in findings.curves for person in curve.individuals}
        self._notes = list(dict.fromkeys([*self._notes, *findings.notes]))
        self._show_notes.setHidden(not self._notes)
        for failure in findings.failures:
            if failure not in self._failures:
                self._failures.add(failure)
                self.attention.add(failure, theme.BAD)
        self._show_selected()
        self.headlines.clear()
        timelines = {timeline.id: timeline for timeline in findings.timelines}
        for moment in findings.moments[:_HEADLINE_MOMENTS]:
            timeline = timelines[moment.timeline]
            text = f"A hard moment in “{timeline.title}”: {moment_title(timeline, moment)}"
            self.headlines.add(text, theme.INK, partial(self.moment_chosen.emit, moment))
        if not findings.moments:
            self.headlines.add(NO_MOMENT, theme.MUTED)
            for moment in findings.other_moments[:1]:
                timeline = timelines[moment.timeline]
                text = f"{moment.heading}: “{timeline.title}”, {moment_title(timeline, moment)}"
                self.headlines.add(text, theme.MUTED, partial(self.moment_chosen.emit, moment))
        clear = sorted((one for one in findings.contrasts if one.is_clear), key=lambda one: one.p_adjusted)
        for contrast in clear:
            self.headlines.add(contrast.finding, theme.INK, partial(self.contrast_chosen.emit, contrast))
        if findings.contrasts and not clear:
            tested = any(math.isfinite(contrast.p) for contrast in findings.contrasts)
            text = (
                "Averaged over the whole time, no measure differs clearly between the conditions. That does "
                "not show that they are alike."
                if tested
                else "There are too few people to compare the conditions."
            )
            self.headlines.add(text, theme.MUTED, partial(self.contrast_chosen.emit, findings.contrasts[0]))

    def _fill_people(self, sensors: Sequence[str]) -> None:
        rows = (
            [
                person.participant,
                _progress_text(person),
                f"{person.probes_answered} of {person.probes_asked}" if person.probes_asked else "",
                *(percent_text(person.sensors[name]) if name in person.sensors else "" for name in sensors),
            ]
            for person in self._people
        )
        for item, person in zip(fill_table(self.table, rows), self._people, strict=True):
            for number, name in enumerate(sensors, _FIRST_SENSOR):
                if name in person.sensors:
                    self._colour(item, number, person.sensors[name])
        for number in range(_FIRST_SENSOR, self.table.columnCount()):
            self.table.resizeColumnToContents(number)
            self.table.setColumnWidth(number, max(self.table.columnWidth(number), _SENSOR_PX))

    def _colour(self, item: QTreeWidgetItem, number: int, share: "SensorShare") -> None:
        item.setForeground(number, QColor(_TONES[share.tone]))
        if share.tone != "good":
            item.setBackground(number, tinted(_TONES[share.tone], 36))

    def _fill_attention(self, failures: Sequence[str], troubles: Sequence[SensorTrouble]) -> None:
        for failure in failures:
            self.attention.add(failure, theme.BAD)
        for trouble in troubles:
            self.attention.add(trouble.text, _TONES[trouble.tone], partial(self._select, trouble.worst))
        if not self.attention.count():
            worn = any(person.sensors for person in self._people)
            words = "Every sensor is working for everyone." if worn else "No sensor was recorded."
            self.attention.add(words, theme.GOOD if worn else theme.MUTED)

    def _select(self, participant: str) -> None:
        number = [person.participant for person in self._people].index(participant)
        self.table.setCurrentItem(self.table.topLevelItem(number))

    @property
    def _selected(self) -> "PersonOverview | None":
        return self._people[self.table.currentIndex().row()] if self.table.selectedItems() else None

    def _show_selected(self) -> None:
        person = self._selected
        self._curves.setEnabled(bool(person and person.participant in self._with_curves))
        self._replay.setEnabled(bool(person and person.state not in {"new", "running"}))
        if person:
            self._about.setText(person_text(person))

    def _send(self, emit: Callable[[str], object]) -> None:
        if person := self._selected:
            emit(person.participant)

    def _open_notes(self) -> None:
        show_dialog(self, "Notes on these results", text_box("\n\n".join(self._notes)))
