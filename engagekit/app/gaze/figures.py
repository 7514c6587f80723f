"""The areas' figures by condition, with the tracker's error and any warning."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QAbstractItemView, QWidget

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.group import GazeStimulus, StudyGaze
from engagekit.analysis.gaze.pictures import is_markdown
from engagekit.analysis.gaze.summary import (
    HEADINGS,
    HOW_TO_READ,
    absence_text,
    accuracy_text,
    measure_topic,
    summary_rows,
)
from engagekit.app.tasks import in_background
from engagekit.app.widgets import column, fill_table, label, say, table
from engagekit.core.progress import Progress
from engagekit.core.text import counted

_MOST_WARNINGS = 3
_SHARE_OF_HEIGHT = 0.24
_REFLOW = "This text's lines can break differently on each screen, so draw round paragraphs and not words."


class AreaFigures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.failures: Sequence[str] = ()
        self._asked, self._pointed_out = 0, ""
        self.table = table(HEADINGS)
        self.table.setStyleSheet(
            "QTreeView::item { padding: 3px 6px; } QHeaderView::section { padding: 4px 9px; }"
        )
        self.table.setToolTip(f"<p>{HOW_TO_READ}</p>")
        self.accuracy, self.warning = label("", "hint", wrap=True), label("", "warn", wrap=True)
        self.setLayout(column(self.table, self.warning, self.accuracy, spacing=4))

    def measure(
        self, gaze: StudyGaze, stimulus: GazeStimulus, shapes: Sequence[AreaShape], problem: str
    ) -> None:
        """``problem`` is why the areas could not be read."""
        self._asked = asked = self._asked + 1
        versions = gaze.versions_of(stimulus)
        viewings = [viewing for version in versions for viewing in version.viewings]
        notes = [accuracy_text(viewings), absence_text(viewings)]
        if self.failures:
            notes.append(f"{counted(len(self.failures), 'recording')} could not be used: see the Overview.")
        if stimulus.path and is_markdown(stimulus.path, stimulus.medium):
            notes.append(_REFLOW)

        def work(progress: Progress) -> tuple[list[list[str]], list[str]]:
            results = measure_topic(versions, shapes)
            warnings = [problem, *gaze.unmeasured(shapes), *(result.caution for result in results)]
            return list(summary_rows(gaze, results)), list(filter(None, warnings))

        def show(found: tuple[list[list[str]], list[str]]) -> None:
            if asked != self._asked:
                return
            rows, warnings = found
            fill_table(self.table, rows)
            self.table.setEnabled(True)
            self._fit()
            self.point_out(self._pointed_out)
            more = [f"And {len(warnings) - _MOST_WARNINGS} more."] if len(warnings) > _MOST_WARNINGS else []
            say(self.warning, " ".join(warnings[:_MOST_WARNINGS] + more), "bad" if problem else "warn")
            how = "Means over people, with 95% intervals; missing gaze is left out." if rows else ""
            say(self.accuracy, " ".join(filter(None, [how, *notes])), "hint")

        self.table.setEnabled(False)  # its figures are of the areas as they were
        in_background(self, work, show, lambda error: say(self.warning, str(error), "bad"))

    def point_out(self, area: str) -> None:
        self._pointed_out = area
        first = next(iter(self.table.findItems(area, Qt.MatchFlag.MatchExactly)), None)
        self.table.setCurrentItem(first)
        self.table.scrollToItem(first, QAbstractItemView.ScrollHint.PositionAtTop)

    def _fit(self) -> None:
        """As high as its rows, while the picture keeps most of the room."""
        rows, header, parent = self.table.topLevelItemCount(), self.table.header(), self.parentWidget()
        self.table.setVisible(rows > 0)
        if rows and header and parent:
            for number in range(len(HEADINGS)):
                self.table.resizeColumnToContents(number)
            row_px = self.table.sizeHintForRow(0)
            most = max(round(_SHARE_OF_HEIGHT * parent.height() / row_px) - 1, 3)
            self.table.setFixedHeight(header.sizeHint().height() + min(rows, most) * row_px + 6)
