"""The figures. Each is sized by what it holds, and needs neither a screen nor pyplot's state."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import textalloc
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from scikit_posthocs import critical_difference_diagram
from scipy.stats import rankdata

from absahub.errors import AbsahubError
from absahub.ranking.measures import TIME, TITLES, heading, higher_is_better, number, unit
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import headline, p_is, timed_on
from absahub.reporting.charts import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    ORANGE,
    ignore_missing_glyphs,
    style_axes,
)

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


def critical_difference_figure(ranking: Ranking, metric: str) -> Figure:
    """Mean ranks on an axis, with a bar across each group that the tests cannot tell apart."""
    result = ranking.metrics[metric]
    if result.friedman is None or result.critical_distance is None:
        raise AbsahubError("A critical-difference diagram needs two methods and two datasets.")
    ranks, count = result.mean_ranks, len(result.mean_ranks)
    p_values = pd.DataFrame(0.0, index=list(ranks), columns=list(ranks))
    for group in result.groups:
        p_values.loc[group, group] = 1.0
    axes = new_axes(5.6 if count > 10 else 4.2, 1)
    tied = set(result.tied_with_best)
    drawn = critical_difference_diagram(
        dict(ranks),
        p_values,
        ax=axes,
        label_fmt_left="{label}  {rank:.2f} ",
        label_fmt_right=" {rank:.2f}  {label}",
        label_props={"fontsize": FONT_SIZE, "parse_math": False},
        marker_props={"s": 14, "clip_on": False},
        elbow_props={"linewidth": 0.7, "clip_on": False},
        crossbar_props={
            "color": INK,
            "linewidth": 2.4,
            "clip_on": False,
        },
        color_palette={name: BLUE if name in tied else GREY for name in ranks},
    )
    # Rows of bars need less height than rows of text, and labels stand clear of the axis.
    bars = -min((line.get_ydata()[0] for (line,) in drawn["crossbars"]), default=0)

    def depth(rows: np.ndarray) -> np.ndarray:
        return np.maximum(rows, -bars) * 7 + np.minimum(rows + bars, 0) * 14 - 3 * (rows < 0)

    margin = 0.02 * (count - 1)
    for (line,) in drawn["crossbars"]:
        line.set_ydata(depth(np.array(line.get_ydata())))
    for line, label in zip(drawn["elbows"], drawn["labels"], strict=True):
        edge = 1 - margin if label.get_horizontalalignment() == "right" else count + margin
        line.set_data([edge, *line.get_xdata()[1:]], depth(np.array(line.get_ydata())))
        label.set_position((edge, line.get_ydata()[0]))
    height = 10 - min(label.get_position()[1] for label in drawn["labels"])
    figure = figure_of(axes)
    figure.set_figheight(height / DPI)
    axes.set(xlim=(1, count), ylim=(-height, 0))
    ticks = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, count)
    axes.set_xticks(sorted({1, *(tick for tick in ticks if 1 + margin * 2 < tick <= count)}))

    distance = result.critical_distance
    reach = 1 + min(distance, count - 1)
    axes.plot([1, reach], [26, 26], color=INK, linewidth=1, marker="|", clip_on=False)
    beyond = ", longer than the axis" * (distance > count - 1)
    axes.text(1, 32, f"Critical distance {distance:.2f}{beyond}", fontsize=FONT_SIZE, color=INK)
    key = "A bar joins methods that Nemenyi's test cannot tell apart. "
    key += "Blue marks the best, and those that a bar joins to it."
    if not result.significant:
        key = "Friedman's test finds no difference, so one bar joins all the methods."
    if metric == TIME:
        key += f" {timed_on(ranking)}"
    test = f"Friedman {p_is(result.friedman.p)}, alpha {ranking.alpha:g}."
    title = f"Mean rank on {TITLES[metric]} (1 is best)"
    return finish(axes, ranking, metric, title, f"{test} {key}")


def trade_off_figure(ranking: Ranking, metric: str) -> Figure:
    """Mean score against mean time, with the Pareto fronts marked."""
    if metric not in ranking.fronts:
        raise AbsahubError(f"There are no comparable times to plot {TITLES[metric]} against.")
    times, scores = ranking.metrics[TIME].means, ranking.metrics[metric].means
    front, names = ranking.fronts[metric], [name for name in scores if name in times]
    spot = {name: (times[name], 100 * scores[name]) for name in names}
    # The plot has several times the area that its labels need, and is wider than any of them.
    area = sum(len(name) + 4 for name in names) * 0.19  # square inches
    width = max(6.0, (1.25 * area) ** 0.5, max(map(len, names)) * 0.17)
    axes = new_axes(width, width / 1.25)
    if min(times.values()) > 0 and max(times.values()) > 10 * min(times.values()):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    steps = np.repeat([spot[name] for name in front.all], 2, axis=0)
    steps = np.column_stack([steps[1:, 0], steps[:-1, 1]])
    axes.plot(*steps.T, color=BLUE, linewidth=1, alpha=0.6, zorder=2)
    colours = dict.fromkeys(names, GREY) | dict.fromkeys(front.all, BLUE)
    kinds = [(BLUE, "o", "Pareto front of all methods"), (GREY, "o", "Off the front")]
    if ranking.top < len(scores):
        colours |= dict.fromkeys(front.top, ORANGE)
        kinds.insert(0, (ORANGE, "D", f"Pareto front of the {ranking.top} best"))
    for colour, marker, meaning in kinds:
        if members := [spot[name] for name in names if colours[name] == colour]:
            x, y = np.transpose(members)
            axes.scatter(
                x,
                y,
                30,
                colour,
                marker=marker,
                edgecolors="white",
                linewidths=0.5,
                zorder=3,
                label=meaning,
            )
    axes.margins(0.13, 0.06)
    style_axes(axes, grid=True)
    axes.ticklabel_format(axis="y", useOffset=False)
    scale = ", log scale" * (axes.get_xscale() == "log")
    axes.set_xlabel(f"Mean seconds per epoch{scale}", fontsize=FONT_SIZE)
    axes.set_ylabel(f"Mean {TITLES[metric]} (%)", fontsize=FONT_SIZE)
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        fontsize=FONT_SIZE,
        borderpad=0,
        handletextpad=0.1,
    )
    _label_points(axes, names, np.array(list(spot.values())), colours, steps)
    timed = f"{timed_on(ranking)} Up and to the left is better."
    return finish(axes, ranking, metric, f"{heading(metric)} against time", timed)


@ignore_missing_glyphs()
def _label_points(
    axes: Axes, names: Sequence[str], spots: np.ndarray, colours: dict[str, str], path: np.ndarray
) -> None:
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    x, y = spots.T
    lines: dict[str, Any] = {"x_lines": [path[:, 0]], "y_lines": [path[:, 1]]}
    inks = [colours[name] for name in names]
    textalloc.allocate(
        axes,
        x,
        y,
        list(names),
        x_scatter=x,
        y_scatter=y,
        **(lines if len(path) > 1 else {}),
        textsize=FONT_SIZE,
        textcolor=inks,
        linecolor=inks,
        linewidth=0.4,
        margin=0.004,
        min_distance=0.008,
        max_distance=0.6,
        nbr_candidates=1500,
        avoid_label_lines_overlap=True,
        parse_math=False,
    )


def heat_map_figure(ranking: Ranking, metric: str) -> Figure:
    """Every score, coloured by its rank on its dataset, since datasets differ in difficulty."""
    rows = ranking.rows(metric)
    values = np.array([[cell.means[metric] for cell in cells] for cells in rows.values()])
    ranks = rankdata(
        [[-higher_is_better(metric, value) for value in row] for row in values], axis=0
    )
    (count, columns), worst = values.shape, max(len(values), 2)
    axes = new_axes(0.72 * columns, 0.22 * count)
    axes.pcolormesh(
        ranks,
        cmap="Blues_r",
        vmin=1 - 0.15 * (worst - 1),
        vmax=worst,
        edgecolors="white",
        linewidth=0.6,
    )
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if ranks[row, column] - 1 < 0.27 * (worst - 1) else INK
        text = number(metric, value)
        axes.text(
            column + 0.5,
            row + 0.54,
            text,
            color=colour,
            fontsize=FONT_SIZE - 1,
            ha="center",
            va="center",
        )
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.set_yticks(np.arange(count) + 0.5, list(rows), parse_math=False)
    axes.set_xticks(np.arange(columns) + 0.5, ranking.columns(metric), parse_math=False)
    if max(text_size(label)[0] for label in axes.get_xticklabels()) > 0.68 * DPI:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="left", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    key = "Darker is a better rank on that dataset. Methods are in order of mean rank."
    return finish(axes, ranking, metric, f"{heading(metric)} ({unit(metric)})", key)
