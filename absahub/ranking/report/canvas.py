"""What all figures share: colours, sizes, and the title and notes round the axes."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import headline
from absahub.reporting.charts import FONT_SIZE, GREY, INK, ignore_missing_glyphs

DPI = 72  # so that a pixel is a typographic point


def new_axes(width: float, height: float) -> Axes:
    """Axes of this size in inches, which fill their figure until `finish` makes room around."""
    figure = Figure((width, height), dpi=DPI)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.tick_params(labelsize=FONT_SIZE, labelcolor=INK)
    return axes


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def text_size(text: Text) -> np.ndarray:
    with ignore_missing_glyphs():
        return np.array(text.get_window_extent().size)


def finish(axes: Axes, ranking: Ranking, metric: str, title: str, caption: str) -> Figure:
    """Add the title and notes, and grow the figure to hold all that sticks out of the axes."""
    figure, pad = figure_of(axes), 12
    with ignore_missing_glyphs():
        inner, outer = axes.bbox.frozen(), axes.get_tightbbox()
    assert outer is not None
    columns = max(70, int(outer.width / 4.3))
    lines = [f"{headline(ranking, metric)}. {caption}", *ranking.notes]
    footer = "\n".join(textwrap.fill(line, columns, break_on_hyphens=False) for line in lines)
    head = figure.text(0, 0, title, fontsize=FONT_SIZE + 3, weight="bold", color=INK, va="top")
    foot = figure.text(
        0,
        0,
        footer,
        fontsize=FONT_SIZE - 1,
        color=GREY,
        va="bottom",
        linespacing=1.4,
        parse_math=False,
    )
    (head_width, head_height), (foot_width, foot_height) = text_size(head), text_size(foot)
    width = max(outer.width, head_width, foot_width) + 2 * pad
    height = outer.height + head_height + foot_height + 4 * pad
    figure.set_size_inches(width / DPI, height / DPI)
    left, bottom = pad - outer.x0, 2 * pad + foot_height - outer.y0
    axes.set_position((left / width, bottom / height, inner.width / width, inner.height / height))
    head.set_position((pad / width, 1 - pad / height))
    foot.set_position((pad / width, pad / height))
    return figure
