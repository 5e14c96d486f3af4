"""Pictures for slides."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator, PercentFormatter

from absahub.analysis.report.content import Report, group_grid, trend_panels
from absahub.analysis.report.wording import counted, percent, theme_name
from absahub.analysis.themes.files import ANY
from absahub.reporting.charts import BLUE, INK, ORANGE, figure_bytes, style_axes

_SLIDE = 10, 5.625
_MAX_ROWS = 20


def chart_names(group_columns: int) -> list[str]:
    groups = [f"groups-{number}" for number in range(1, group_columns + 1)]
    return [f"charts/{name}.png" for name in ("themes", "trends", "rating-impact", *groups)]


def write_charts(report: Report, folder: Path) -> None:
    (folder / "charts").mkdir()
    for name, figure in _figures(report):
        for axes in figure.axes:
            style_axes(axes)
        (folder / "charts" / f"{name}.png").write_bytes(figure_bytes(figure, "png", dpi=192))


def _figures(report: Report) -> Iterator[tuple[str, Figure]]:
    if report.ranked.empty:
        return
    yield "themes", _themes(report)
    if report.study.periods:
        yield "trends", _trends(report)
    if len(report.effects):
        yield "rating-impact", _impact(report)
    for number, column in enumerate(report.study.groups, 1):
        yield f"groups-{number}", _groups(report, column)


def _slide(title: str) -> Figure:
    figure = Figure(_SLIDE, layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.06))
    figure.suptitle(title, x=0.01, ha="left", size=15, weight="bold")
    return figure


def _short(name: str, length: int = 32) -> str:
    short = name if len(name) <= length else f"{name[: length - 1]}…"
    return short.replace("$", r"\$")  # "$5 or $10" is no formula


def _bars(axes: Axes, table: pd.DataFrame, columns: list[str], colour: str, label: str) -> None:
    """`columns` are the value and its interval's ends."""
    value, low, high = (table[column].to_numpy() for column in columns)
    errors = (value - low).clip(0), (high - value).clip(0)
    bars = axes.barh(range(len(table)), value, color=colour, xerr=errors, ecolor=INK)
    axes.bar_label(bars, [label.format(v).replace("-", "−") for v in value], padding=5)
    axes.tick_params(left=False)
    axes.margins(x=0.16)


def _name_rows(axes: Axes, names: pd.Series | pd.Index) -> None:
    axes.set_yticks(range(len(names)), list(map(_short, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)


def _themes(report: Report) -> Figure:
    figure = _slide(f"Complaints and praise in {counted(len(report.study.reviews), 'review')}")
    table, sides = report.ranked[:_MAX_ROWS], figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, side, colour in zip(sides, ("complaint", "praise"), (ORANGE, BLUE), strict=True):
        _bars(axes, table, [f"{side}_{end}" for end in ("share", "low", "high")], colour, "{:.1%}")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set_xlabel(f"Reviews with {'a ' * (side != 'praise')}{side}, and 95% interval")
    _name_rows(sides[0], table["theme"])
    return figure


def _impact(report: Report) -> Figure:
    figure = _slide(f"The {report.unit} that go with a complaint")
    axes, table = figure.subplots(), report.effects[:_MAX_ROWS]
    _bars(axes, table, ["effect", "low", "high"], ORANGE, "{:+.1f}")
    _name_rows(axes, table["theme"])
    axes.set_xlabel("Against a review with the same other complaints, and 95% interval")
    return figure


def _trends(report: Report) -> Figure:
    figure, panels = _slide("The share of reviews that complain"), trend_panels(report)
    changes = report.changes()
    names = list(panels)[:16]
    for number, name in enumerate(names, 1):
        axes, table = (
            figure.add_subplot(math.ceil(len(names) / 4), min(len(names), 4), number),
            panels[name],
        )
        colour = INK
        if name in changes:
            colour = ORANGE if changes[name].direction == "more" else BLUE
            axes.axvline(pd.Period(changes[name].where).start_time, color=colour, ls=":")
        band = table["day"], table["complaint_low"], table["complaint_high"]
        axes.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
        axes.plot(table["day"], table["complaint_share"], color=colour, marker=".")
        axes.set_title(_short(theme_name(name), 26), loc="left", size=9)
        axes.set_ylim(0, max(table["complaint_high"].max(), 0.04))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.tick_params(labelsize=7)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    return figure


def _groups(report: Report, column: str) -> Figure:
    whole, shares = group_grid(report, column)
    shares.insert(0, ANY, whole["complaint_share"])
    # Chosen by the interval's lower end, so that groups of one angry review do not fill the slide.
    shares = shares[whole.index.isin(whole["complaint_low"].nlargest(_MAX_ROWS).index)].iloc[:, :16]
    part = (
        f": the {len(shares)} of {len(whole):,} that surely have most"
        if len(whole) > len(shares)
        else ""
    )
    figure = _slide(f"Complaints by {_short(column)}{part}")
    axes, most = figure.subplots(), max(shares.max(axis=None), 0.01)
    axes.imshow(shares, cmap="Oranges", aspect="auto", vmin=0, vmax=1.6 * most)
    marked = report.gaps(column)
    for y, group in enumerate(shares.index):
        for x, theme in enumerate(shares.columns):
            stands_out = (group, theme) in marked
            text = percent(round(shares.iat[y, x], 2)).replace(".0", "") + "*" * stands_out
            axes.text(x, y, text, ha="center", va="center", size=8, weight=400 + 300 * stands_out)
    _name_rows(axes, shares.index)
    axes.set_xticks(
        range(shares.shape[1]), [_short(theme_name(t)) for t in shares], rotation=30, ha="right"
    )
    axes.tick_params(labelsize=8, length=0)
    axes.set_xlabel("Share of the group's reviews. * More than chance.", size=8)
    return figure
