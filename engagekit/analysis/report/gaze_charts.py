"""Heat maps over frames and pages, with the areas of interest outlined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.heat import HeatMap
from engagekit.analysis.report.charts import INK, RULE, panels, short_label
from engagekit.core.streams import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH_IN, _TITLE_IN, _TALLEST_PANEL_IN = 10.4, 0.35, 8.0
_OUTLINE = "#00d2e6"


@dataclass(frozen=True, slots=True, eq=False)
class HeatPanel:
    title: str
    heat: HeatMap
    picture: Array | None
    shapes: Sequence[AreaShape]


def people_text(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def heat_figure(rows: Sequence[HeatPanel], aspect: float, across: int, alike: int = 1) -> "Figure":
    """Each run of ``alike`` panels is one place in several conditions, and has one scale of colour."""
    from matplotlib.patches import Polygon

    panel_in = min(_WIDTH_IN / across / aspect, _TALLEST_PANEL_IN) + _TITLE_IN
    with panels(math.ceil(len(rows) / across) * panel_in, len(rows), across) as (figure, grid):
        figure.set_layout_engine("none")  # the places are known, and finding them costs more than drawing
        margin = _TITLE_IN / figure.get_figheight()
        figure.subplots_adjust(0.005, 0.005, 0.995, 1 - margin, 0.03, _TITLE_IN / (panel_in - _TITLE_IN))
        for number, (axes, panel) in enumerate(zip(grid, rows, strict=True)):
            first = number - number % alike
            top = max(float(each.heat.shares.max()) for each in rows[first : first + alike])
            whole = {"extent": (0, 1, 1, 0), "aspect": 1 / aspect, "interpolation": "none"}
            if panel.picture is not None:
                whole["aspect"] = panel.picture.shape[0] / panel.picture.shape[1]
                axes.imshow(panel.picture, **whole)
            axes.imshow(panel.heat.colours(top), **whole | {"interpolation": "bilinear"})
            for shape in panel.shapes:
                axes.add_patch(Polygon(shape.corners, fill=False, edgecolor=_OUTLINE, linewidth=1.2))
                plate = {"facecolor": _OUTLINE, "edgecolor": "none", "pad": 1}
                axes.text(*shape.bounds[:2], short_label(shape.name), va="top", size=7, color=INK, bbox=plate)
            axes.add_patch(Polygon([(0, 0), (1, 0), (1, 1), (0, 1)], fill=False, edgecolor=RULE))
            axes.set_axis_off()
            axes.set_title(f"{panel.title} · {people_text(panel.heat.people)}", size=8.5, y=1, pad=4)
    return figure
