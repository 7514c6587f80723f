"""Asking where to save a figure, as SVG or PNG."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = {"SVG drawing (*.svg)": "svg", "PNG picture (*.png)": "png"}
_LONGEST_NAME = 80


def save_figure(
    parent: QWidget, draw: Callable[[], "Figure"], name: str, study: Path, simulated: bool
) -> None:
    """Ask where, then save. ``draw`` runs on another thread, so it must touch no widget.

    ``name`` is any text, from which a file name is suggested.
    """

    def save(chosen: str) -> None:
        def work(progress: Progress) -> None:
            from engagekit.analysis.report.saving import write_figure

            progress(0, 0, "Drawing")
            write_figure(draw, Path(chosen), study, simulated)

        run_with_progress(parent, "Saving the figure", work, cancellable=False)

    dialog = QFileDialog(parent, "Save the figure", str(study))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(_FORMATS)
    dialog.setDefaultSuffix("svg")
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_FORMATS[chosen]))
    dialog.selectFile(re.sub(r"\W+", "-", name.lower())[:_LONGEST_NAME].strip("-") or "figure")
    dialog.fileSelected.connect(save)
    dialog.open()
