"""The heat map on show, as a figure."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtGui import QImage

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.group import GazeStimulus
from engagekit.analysis.gaze.pictures import is_markdown
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.app.widgets.stage import StimulusStage
from engagekit.core.streams import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_drawer(
    stage: StimulusStage,
    stimulus: GazeStimulus,
    groups: Mapping[str, Sequence[GazeViewing]],
    stretch: tuple[float, float, int],
    shapes: Sequence[AreaShape],
) -> Callable[[], "Figure"]:
    """A panel for each group. What is needed from the widgets is taken now, as another thread draws."""
    place = stage.place
    is_text = stimulus.path and is_markdown(stimulus.path, stimulus.medium)
    text = _as_array(stage.seen.pages.text.whole()) if is_text else None

    def draw() -> "Figure":
        from engagekit.analysis.report.saving import draw_heat

        return draw_heat(stimulus, groups, place, stretch, shapes, text)

    return draw


def _as_array(image: QImage) -> Array | None:
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    if (bits := image.constBits()) is None:
        return None
    pixels = np.frombuffer(bits.asstring(image.sizeInBytes()), np.uint8)
    return pixels.reshape(image.height(), image.width(), 4)
