"""The figures of `--test-on` and `--shots`, each as a grid of small panels."""

import math
from collections.abc import Collection, Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from absahub.ranking.measures import TITLES, heading
from absahub.ranking.report.figures import finish, new_axes, text_size
from absahub.ranking.report.setups import columns_of, curve_grid, transfer_grid
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.outcome import Ranking
from absahub.reporting.charts import FONT_SIZE, GREY, INK, PALETTE, style_axes

_ABREAST = 3
_MARKERS = "osD^vP"  # these tell the lines apart in a grey print


def transfer_figure(ranking: Ranking, metric: str) -> Figure:
    """For each method, its scores by training data and test set, on one scale of colour."""
    grid = transfer_grid(ranking)
    sources, targets = list(grid), columns_of(grid)
    scores = {
        method: np.array(
            [[_percent(grid[s][method].get(t), metric) for t in targets] for s in grid]
        )
        for method in ranking.methods
    }
    low, high = np.nanmin(list(scores.values())), np.nanmax(list(scores.values()))
    span = max(high - low, 1)
    host, panels = _panels(scores, max(0.62 * len(targets), 1.6), 0.4 * len(sources), 0.25, 0.45)
    for index, (method, axes) in enumerate(panels.items()):
        limits = {"vmin": low - 0.1 * span, "vmax": low + 1.1 * span}
        axes.pcolormesh(scores[method], cmap="Blues", edgecolors="white", linewidth=1, **limits)
        for (row, column), score in np.ndenumerate(scores[method]):
            cell = grid[sources[row]][method].get(targets[column])
            axes.text(
                column + 0.5,
                row + 0.52,
                f"{score:.1f}" if cell else "–",
                color="white" if score > low + 0.6 * span else INK,
                fontsize=FONT_SIZE,
                style="italic" if cell and not cell.setup.is_transfer else "normal",
                ha="center",
                va="center",
            )
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        axes.set(xticks=[], yticks=[])
        if index % _ABREAST == 0:
            axes.set_yticks(np.arange(len(sources)) + 0.5, sources, parse_math=False)
            axes.set_ylabel("Trained on", fontsize=FONT_SIZE, color=GREY)
        if index + _ABREAST >= len(panels):
            axes.set_xticks(np.arange(len(targets)) + 0.5, targets, parse_math=False)
            axes.set_xlabel("Tested on", fontsize=FONT_SIZE, color=GREY)
            if max(text_size(label)[0] for label in axes.get_xticklabels()) > 42:
                for label in axes.get_xticklabels():
                    label.set(rotation=30, ha="right", rotation_mode="anchor")
    key = "Darker is higher, on one scale for all. Italics mark a model's own test set."
    return finish(host, ranking, metric, f"Transfer: {heading(metric)} (%)", key)


def _percent(cell: Cell | None, metric: str) -> float:
    return 100 * cell.means[metric] if cell else math.nan


def learning_curve_figure(ranking: Ranking, metric: str) -> Figure:
    """For each dataset, each method's score by the number of training sentences."""
    grid = curve_grid(ranking)
    sizes = columns_of(grid)
    places = {size: math.log2(int(size)) for size in sizes if size != "all"}
    first, last = min(places.values()), max(places.values())
    places["all"] = last + max((last - first) / 3, 1)  # results do not record how many that is
    looks = list(zip(ranking.methods, cycle(PALETTE), cycle(_MARKERS)))
    host, panels = _panels(grid, 2.7, 2.1, 0.5, 0.8)
    for index, (dataset, axes) in enumerate(panels.items()):
        for method, colour, marker in looks:
            cells = grid[dataset][method]
            x = [places[size] for size in cells]
            y = np.array([_percent(cell, metric) for cell in cells.values()])
            std = np.array([100 * cell.spreads.get(metric, 0) for cell in cells.values()])
            sampled = len(cells) - ("all" in cells)
            axes.plot(x[:sampled], y[:sampled], color=colour, linewidth=1.3)
            axes.plot(x[sampled - 1 :], y[sampled - 1 :], color=colour, linewidth=1.3, ls=":")
            axes.plot(x, y, color=colour, marker=marker, markersize=4, ls="", label=method)
            axes.fill_between(x, y - std, y + std, color=colour, alpha=0.12, linewidth=0)
        axes.set_xticks(x, list(cells))
        style_axes(axes, grid=True)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_xlabel("Training sentences, log scale", fontsize=FONT_SIZE, color=GREY)
        if index % _ABREAST == 0:
            axes.set_ylabel(f"{heading(metric)} (%)", fontsize=FONT_SIZE, color=GREY)
    legend = host.legend(
        [line for line in axes.lines if line.get_marker() != "None"],
        ranking.methods,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=FONT_SIZE,
        handletextpad=0.1,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    key = "A band is one standard deviation over seeds. " * any(c.spreads for c in ranking.cells)
    key += 'The place of "all" is not to scale.' * ("all" in sizes)
    return finish(host, ranking, metric, f"Learning curve of {TITLES[metric]}", key)


def _panels(
    titles: Collection[str], width: float, height: float, beside: float, below: float
) -> tuple[Axes, Mapping[str, Axes]]:
    """Blank axes that hold a panel for each title. The size of each and the gaps are in inches."""
    width = max(width, 0.075 * max(map(len, titles)))
    columns, rows = min(len(titles), _ABREAST), math.ceil(len(titles) / _ABREAST)
    across, down = columns * (width + beside) - beside, rows * (height + below) - below
    host, panels = new_axes(across, down), {}
    host.set_axis_off()
    for index, title in enumerate(titles):
        row, column = divmod(index, _ABREAST)
        left, bottom = column * (width + beside), (rows - 1 - row) * (height + below)
        axes = host.inset_axes((left / across, bottom / down, width / across, height / down))
        axes.set_title(title, fontsize=FONT_SIZE + 1, color=INK, parse_math=False)
        axes.tick_params(labelsize=FONT_SIZE, labelcolor=INK)
        panels[title] = axes
    return host, panels
