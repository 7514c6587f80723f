"""The look that all charts share, and the charts that more than one kind of result has."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#2563a8", "#d9730d", "#1b8a72", "#b03a6b", "#6f58b5", "#8a7a1e", "#3f9bc4", "#6b7480")
INK, MUTED, RULE = "#1c2530", "#5d6875", "#dfe3e8"
REFERENCE_LINE: dict[str, Any] = {"color": MUTED, "linestyle": ":", "linewidth": 1}
"""The dotted line that marks chance, a baseline or a threshold."""
_PAGE_WIDTH_IN = 10.4
_PRINT_DPI = 300
_DARK_SHADE = 0.55  # above this share, a cell of a confusion matrix needs white text


def _style() -> dict[Any, Any]:
    from matplotlib import rcsetup

    return {
        "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#b6bdc6",
        "axes.labelcolor": MUTED,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.axisbelow": True,
        "figure.constrained_layout.hspace": 0.07,
        "figure.constrained_layout.wspace": 0.05,
        "grid.color": RULE,
        "font.size": 9,
        "legend.frameon": False,
        "text.color": INK,
        "text.parse_math": False,  # a title with two dollar signs is still a title
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "svg.fonttype": "path",  # so that a figure needs no font, whatever the user's own settings say
        "svg.hashsalt": "engagekit",
    }


@contextmanager
def panels(
    height_in: float, count: int = 1, across: int = 0, **options: Any
) -> Iterator[tuple["Figure", list[Any]]]:
    """A figure as wide as the page, and its ``count`` axes. Draw inside the block.

    They stand in one row, or in rows of ``across``. The ``options`` go to matplotlib's ``subplots``.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    across = across or count
    with rc_context(_style()):
        figure = Figure(figsize=(_PAGE_WIDTH_IN, height_in), layout="constrained")
        grid = list(figure.subplots(math.ceil(count / across), across, squeeze=False, **options).flat)
        for unused in grid[count:]:
            unused.set_visible(False)
        yield figure, grid[:count]


def short_label(text: str) -> str:
    return text if len(text) <= 40 else text[:39] + "…"


def _saved(figure: "Figure", **options: Any) -> bytes:
    from matplotlib import rc_context

    buffer = BytesIO()
    with rc_context(_style()), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, **options)
    return buffer.getvalue()


def to_svg(figure: "Figure", **options: Any) -> bytes:
    """The same figure always gives the same bytes. The ``options`` go to matplotlib's ``savefig``."""
    return _saved(figure, format="svg", metadata={"Date": None, "Creator": None}, **options)


def _marked(figure: "Figure", simulated: bool) -> "Figure":
    """Away from its page, a figure must say for itself that it shows no people."""
    if simulated:
        figure.text(0, 1, "Simulated data", va="bottom", color=COLOURS[1], size=9, weight="bold")
    return figure


def to_svg_file(figure: "Figure", *, simulated: bool) -> bytes:
    return to_svg(_marked(figure, simulated), bbox_inches="tight")


def to_png_file(figure: "Figure", *, simulated: bool) -> bytes:
    return _saved(_marked(figure, simulated), format="png", dpi=_PRINT_DPI, bbox_inches="tight")


def confusion_matrices(matrices: Mapping[str, ArrayLike], classes: Sequence[str]) -> "Figure":
    """A panel for each title. Shading is the share of the true class, and the numbers are counts."""
    across = 4 if max(map(len, classes)) < 4 else 2  # words need more room than ratings
    down = math.ceil(len(matrices) / across)
    with panels(2.6 * down, len(matrices), across) as (figure, grid):
        for axes, (title, matrix) in zip(grid, matrices.items(), strict=True):
            counts = np.asarray(matrix)
            shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
            axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
            for (row, column), count in np.ndenumerate(counts):
                on_light = INK if count else MUTED
                colour = "white" if shares[row, column] > _DARK_SHADE else on_light
                axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour, size=8)
            middles = np.arange(len(classes)) + 0.5
            axes.set(title=title, xlabel="Predicted", ylabel="Actual", aspect=1, ylim=(len(classes), 0))
            axes.set_xticks(middles, classes)
            axes.set_yticks(middles, classes)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
    return figure
