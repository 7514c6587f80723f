"""Heat maps over frames and pages, with the areas of interest outlined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.heat import HeatMap
from engagekit.analysis.report.charts import INK, RULE, panels, short_label
from engagekit.core.streams import Array
from engagekit.core.text import people_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH_IN, _TITLE_IN, _TALLEST_PANEL_IN = 10.4, 0.3, 8.0
_BLANK_PX = 400
_ROOM_FOR_NAME = 0.06  # of the picture's height, above an area
_OUTLINE = "#00d2e6"


@dataclass(frozen=True, slots=True, eq=False)
class HeatPanel:
    place: str
    """Panels of one place share a scale of colour."""
    group: str
    heat: HeatMap
    picture: Array | None
    shapes: Sequence[AreaShape]

    @property
    def title(self) -> str:
        return " · ".join(filter(None, [self.place, short_label(self.group), people_text(self.heat.people)]))


def heat_figure(drawn: Sequence[HeatPanel], across: int) -> "Figure":
    """It keeps every pixel of the pictures."""
    from matplotlib.patches import Polygon

    aspect = min(panel.heat.aspect for panel in drawn)
    panel_in = min(_WIDTH_IN / across / aspect, _TALLEST_PANEL_IN)
    height_in = math.ceil(len(drawn) / across) * (panel_in + _TITLE_IN)
    with panels(height_in, len(drawn), across) as (figure, grid):
        figure.set_layout_engine(None)  # the places are known, and finding them costs more than drawing
        figure.subplots_adjust(0.005, 0.005, 0.995, 1 - _TITLE_IN / height_in, 0.03, _TITLE_IN / panel_in)
        for axes, panel in zip(grid, drawn, strict=True):
            top = max(float(each.heat.shares.max()) for each in drawn if each.place == panel.place)
            image = _heated(panel, top)
            shape_of = {"extent": (0, 1, 1, 0), "aspect": image.shape[0] / image.shape[1]}
            axes.imshow(image, interpolation="none", **shape_of)
            for shape in panel.shapes:
                axes.add_patch(Polygon(shape.corners, fill=False, edgecolor=_OUTLINE, linewidth=1.2))
                plate = {"facecolor": _OUTLINE, "edgecolor": "none", "pad": 1}
                x, y = min(shape.corners, key=lambda corner: corner[::-1])
                side = "bottom" if y > _ROOM_FOR_NAME else "top"
                axes.text(x, y, short_label(shape.name), va=side, size=7, color=INK, bbox=plate)
            axes.add_patch(Polygon([(0, 0), (1, 0), (1, 1), (0, 1)], fill=False, edgecolor=RULE))
            axes.set_axis_off()
            axes.set_title(panel.title, size=8.5, y=1, pad=4)
    return figure


def _heated(panel: HeatPanel, top: float) -> Array:
    from PIL import Image

    if panel.picture is None:
        ground = Image.new("RGBA", (_BLANK_PX, max(round(_BLANK_PX / panel.heat.aspect), 1)), "white")
    else:
        ground = Image.fromarray(panel.picture).convert("RGBA")
    heat = Image.fromarray(panel.heat.colours(top)).resize(ground.size, Image.Resampling.BICUBIC)
    return np.asarray(Image.alpha_composite(ground, heat).convert("RGB"))
