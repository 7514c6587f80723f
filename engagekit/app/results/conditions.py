"""The conditions compared, by people: every measure at a glance, and one of them person by person."""

import math
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QComboBox, QWidget

from engagekit.analysis.curves.values import Contrast, Findings
from engagekit.analysis.report.curve_charts import draw_contrasts
from engagekit.analysis.report.people_chart import draw_people
from engagekit.app.results.contrast_plots import EffectBars, PeoplePlot
from engagekit.app.results.reading import estimate_text, level_colours, measure_title
from engagekit.app.widgets import button, card, column, fill_table, label, row, table
from engagekit.app.widgets.figures import save_figure

_HEADERS = "Measure", "Difference (95%)", "Effect size (95%)", "Adjusted p", ""
_BARS = len(_HEADERS) - 1
_SMALLEST_P = 0.001
_NAME_PX = 240


def _comparison(contrast: Contrast) -> str:
    return f"{contrast.factor}: {contrast.level} minus {contrast.other}"


def _p_text(p: float) -> str:
    return "–" if math.isnan(p) else f"< {_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3f}"


def _cells(contrast: Contrast) -> list[str]:
    return [
        f"{contrast.measure.title}\n{contrast.measure.unit}".strip(),
        estimate_text(contrast.difference, *contrast.interval, signed=True, gap="\n"),
        estimate_text(
            contrast.effect_size, *contrast.effect_interval, most_decimals=2, signed=True, gap="\n"
        ),
        _p_text(contrast.p_adjusted),
    ]


class ConditionsTab(QWidget):
    person_chosen = pyqtSignal(str)

    def __init__(self, findings: Findings, study: Path) -> None:
        super().__init__()
        self._findings, self._study, self._colours = findings, study, level_colours(findings)
        self.comparison = QComboBox()
        self.comparison.setAccessibleName("Comparison")
        self.comparison.addItems(dict.fromkeys(map(_comparison, findings.contrasts)))
        self.comparison.currentIndexChanged.connect(self._show_comparison)
        self.table, self._bars = table(_HEADERS), EffectBars(self)
        self.table.setUniformRowHeights(False)
        self.table.setItemDelegateForColumn(_BARS, self._bars)
        self.table.itemSelectionChanged.connect(self._show_selected)
        self._design, self._method = label("", "muted"), label("", "hint", wrap=True)
        self._title, self._baseline = label("", "heading", wrap=True), label("", "hint", wrap=True)
        self._finding, self.people = label(wrap=True), PeoplePlot()
        self.people.chosen.connect(self.person_chosen)
        hint = label("The bar is the mean. Click a dot for that person's curves.", "hint", wrap=True)
        foot = row(hint, button("Save figure…", self._save_people))
        foot.setStretch(0, 1)
        detail = card(self._title, self._finding, self._baseline, self.people, foot, spacing=6)
        method = row(self._method, button("Save figure…", self._save_effects))
        method.setStretch(0, 1)
        body = row(column(self.table, method), detail, spacing=12)
        body.setStretch(0, 2)
        body.setStretch(1, 1)
        controls = row(self.comparison, self._design, None)
        self.setLayout(column(controls, body))
        self._show_comparison()

    def show_contrast(self, contrast: Contrast) -> None:
        self.comparison.setCurrentText(_comparison(contrast))
        number = next(n for n, each in enumerate(self._bars.contrasts) if each is contrast)
        self.table.setCurrentItem(self.table.topLevelItem(number))

    def _show_comparison(self) -> None:
        everything = self._findings.contrasts
        shown = [each for each in everything if _comparison(each) == self.comparison.currentText()]
        self.table.clear()
        self._bars.contrasts = shown
        items = fill_table(self.table, map(_cells, shown))
        for item, contrast in zip(items, shown, strict=True):
            font = item.font(0)
            font.setBold(contrast.is_clear)
            item.setFont(0, font)
        self.table.resizeColumnToContents(0)
        self.table.setColumnWidth(0, min(self.table.columnWidth(0), _NAME_PX))
        paired = shown[0].paired
        self._design.setText("The same people in both" if paired else "Different people in each")
        self._method.setText(
            f"Each person counts once. The effect size is Hedges' {shown[0].effect_name}, and is drawn with "
            "its interval around zero. p is adjusted for all the comparisons in this study, and bold rows "
            "are under 0.05. The intervals are not adjusted."
        )
        self.table.setCurrentItem(items[next((n for n, each in enumerate(shown) if each.is_clear), 0)])

    def _show_selected(self) -> None:
        for item in self.table.selectedItems():
            contrast = self._bars.contrasts[self.table.indexOfTopLevelItem(item)]
            self._title.setText(measure_title(contrast.measure))
            self._baseline.setText(contrast.measure.baseline)
            self._finding.setText(contrast.finding)
            self.people.show_contrast(contrast, self._colours)

    def _save_effects(self) -> None:
        factor = self._bars.contrasts[0].factor
        draw = partial(draw_contrasts, self._findings, factor)
        save_figure(self, draw, f"{factor} effect sizes", self._study, self._findings.simulated)

    def _save_people(self) -> None:
        contrast = self._bars.contrasts[self.table.currentIndex().row()]
        name = f"{contrast.measure.title} by {contrast.factor}"
        save_figure(self, partial(draw_people, contrast), name, self._study, self._findings.simulated)
