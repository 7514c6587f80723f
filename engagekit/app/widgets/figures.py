"""Saving a figure as SVG or PNG. It may show individuals, so a withdrawal must be able to find it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.core.errors import OutputError
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = {"SVG drawing (*.svg)": "svg", "PNG picture (*.png)": "png"}
_LONGEST_NAME = 80


def write_figure(draw: Callable[[], "Figure"], out: Path, study: Path, simulated: bool) -> None:
    """In the format that ``out`` ends in. It replaces an earlier figure, but no file of the user's."""
    from engagekit.analysis.report.charts import to_png_file, to_svg_file
    from engagekit.core.register import output

    ending = out.suffix.lower().removeprefix(".")
    if ending not in _FORMATS.values():
        raise OutputError(f"A figure cannot be saved as {out.name}. End its name in .svg or .png.")
    with output(out, "figure", [study], force=True) as draft:
        encode = to_svg_file if ending == "svg" else to_png_file
        draft.path.write_bytes(encode(draw(), simulated=simulated))


def save_figure(
    parent: QWidget, draw: Callable[[], "Figure"], name: str, study: Path, simulated: bool
) -> None:
    """Ask where, then save. ``draw`` runs on another thread, so it must touch no widget.

    ``name`` is any text, from which a file name is suggested.
    """

    def save(chosen: str) -> None:
        def work(progress: Progress) -> None:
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
