"""The heat map on show, as a figure."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtGui import QImage

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.group import GazeStimulus
from engagekit.analysis.gaze.heat import heat_map
from engagekit.analysis.gaze.pictures import is_markdown, still_of
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.app.widgets.stage import StimulusStage
from engagekit.core.streams import Array
from engagekit.core.text import clock_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STILL_PX = 1600


def figure_drawer(
    stage: StimulusStage,
    stimulus: GazeStimulus,
    groups: Mapping[str, Sequence[GazeViewing]],
    stretch: tuple[float, float, int],
    shapes: Sequence[AreaShape],
) -> Callable[[], "Figure"]:
    """A panel for each group. What is needed from the widgets is taken now, as another thread draws."""
    place, (from_s, to_s, page) = stage.place, stretch
    is_text = stimulus.path and is_markdown(stimulus.path, stimulus.medium)
    text = _as_array(stage.seen.pages.text.whole()) if is_text else None
    where = f"page {page}" if page else f"{clock_text(from_s)}–{clock_text(min(to_s, stimulus.length))}"

    def draw() -> "Figure":
        from engagekit.analysis.report.charts import short_label
        from engagekit.analysis.report.gaze_charts import HeatPanel, heat_figure

        picture = still_of(stimulus.path, stimulus.medium, place, _STILL_PX) if text is None else text
        aspect = stimulus.aspect(page) if picture is None else picture.shape[1] / picture.shape[0]
        panels = [
            HeatPanel(
                f"{short_label(stimulus.title)}, {where}",
                name,
                heat_map(viewings, aspect, *stretch),
                picture,
                shapes,
            )
            for name, viewings in groups.items()
        ]
        return heat_figure(panels, min(len(panels), 2), for_print=True)

    return draw


def _as_array(image: QImage) -> Array | None:
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    if (bits := image.constBits()) is None:
        return None
    pixels = np.frombuffer(bits.asstring(image.sizeInBytes()), np.uint8)
    return pixels.reshape(image.height(), image.width(), 4)
