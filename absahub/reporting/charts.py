"""The one chart style: colours, axes and export.

Nothing here relies on pyplot or on lasting rcParams, which the Space's threads would share.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # matplotlib is slow to import, and some callers want only the colours
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The same colours as in colours.css. Blue is for what is good or best, and orange for complaints.
BLUE, ORANGE, GREY, INK, FAINT = "#1f5fa8", "#c2500a", "#69727d", "#1c2530", "#e3e7ec"
# For several series: Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
FONT_SIZE = 9


@contextmanager
def ignore_missing_glyphs() -> Iterator[None]:
    """Names may be in any script, and matplotlib warns of each character that its font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def style_axes(axes: "Axes", grid: bool = False) -> None:
    """Thin grey axes on the left and at the bottom, and optionally a faint grid."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(color=GREY, linewidth=0.6)
    axes.tick_params(color=GREY, labelcolor=INK)
    if grid:
        axes.grid(color=FAINT, linewidth=0.6)
        axes.set_axisbelow(True)


def figure_bytes(figure: "Figure", file_format: str, dpi: int = 150) -> bytes:
    """The figure as "svg", "pdf" or "png". The same figure always gives the same bytes."""
    from matplotlib import rc_context

    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    content = io.BytesIO()
    # Publishers refuse the Type 3 fonts that are matplotlib's default.
    with ignore_missing_glyphs(), rc_context({"pdf.fonttype": 42, "svg.hashsalt": "absahub"}):
        figure.savefig(content, format=file_format, dpi=dpi, metadata=undated)
    return content.getvalue()
