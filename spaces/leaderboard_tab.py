"""The Leaderboard tab."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking.measures import TIME
from absahub.ranking.report.figures import critical_difference_figure
from absahub.ranking.report.tables import significance_tables
from absahub.ranking.statistics.wording import join_names
from absahub.reporting.charts import figure_bytes
from absahub.spaces.boards import (
    OTHER_ENCODERS,
    OURS,
    PAPERS,
    TITLES,
    Boards,
    board_choices,
    board_pickers,
)
from absahub.spaces.standings import rank_on, ranking_html
from absahub.spaces.time_plot import time_plot
from absahub.spaces.widgets import RANKING_EVENT, notice, panel, parts, render, updated

_VIEWS_KEPT = 32


class View(NamedTuple):
    """What the controls have chosen. The fields are also the parameters of the view's link."""

    results: str
    task: str
    metric: str
    corpora: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    beside: bool = False  # the paper's figures

    @property
    def link(self) -> str:
        return "?" + urlencode({k: v for k, v in self._asdict().items() if v}, doseq=True)


def build(app: gr.Blocks, boards: Boards) -> None:
    kept_page = lru_cache(_VIEWS_KEPT)(partial(page, boards))

    def show(*chosen: Any) -> Any:
        offers, view = _offers(boards, *chosen)
        table, plot, tests = kept_page(view)
        beside = gr.update(visible=_has_counterpart(boards, view))
        shown = table, gr.update(value=plot, visible=plot is not None), tests
        return *map(updated, offers, chosen), beside, *shown

    def follow_link(request: gr.Request) -> Any:
        query = request.query_params
        if not any(name in query for name in View._fields):
            return gr.skip()
        chosen = [*map(query.get, View._fields[:3]), *map(query.getlist, View._fields[3:])]
        offers, view = _offers(boards, *chosen)
        return *(gr.update(**offer) for offer in offers), view.beside

    offers, opening = _offers(boards, None, None, None, [], [], False)
    with gr.Row(elem_id="pickers"):
        controls = board_pickers(boards)
        for label, offer in zip(("Corpora", "Families"), offers[3:], strict=True):
            controls.append(gr.Dropdown(**offer, multiselect=True, label=label, min_width=150))
        label, visible = "Show the paper's figures", _has_counterpart(boards, opening)
        controls.append(gr.Checkbox(label=label, visible=visible, min_width=150))
    table, plot, tests = kept_page(opening)
    outputs = [
        panel(table, "leaderboard", ("board",)),
        gr.Plot(plot, visible=plot is not None, show_label=False, elem_id="time-plot"),
        panel(tests, "tests"),
    ]
    # A value that an answer sets is a change too, so the page always ends on the latest choice.
    gr.on([box.change for box in controls], show, controls, controls + outputs, **RANKING_EVENT)
    app.load(follow_link, None, controls, **RANKING_EVENT)


def _offers(
    boards: Boards, results: Any, task: Any, metric: Any, corpora: Any, families: Any, beside: Any
) -> tuple[list[dict[str, Any]], View]:
    """Each dropdown's choices and value, and the view that is nearest to the one asked for."""
    offers = board_choices(boards, results, task, metric)
    results, task, metric = (offer["value"] for offer in offers)
    cells = boards.cells(results, task)
    offers.append(_some_of((cell.dataset for cell in cells), corpora))
    offers.append(_some_of(map(boards.family, cells), families))
    corpora, families = (tuple(offer["value"]) for offer in offers[3:])
    return offers, View(results, task, metric, corpora, families, bool(beside))


def _some_of(names: Iterable[str], wanted: Sequence[str] | None) -> dict[str, Any]:
    choices = sorted(set(names))
    return {"choices": choices, "value": [name for name in wanted or () if name in choices]}


def _has_counterpart(boards: Boards, view: View) -> bool:
    return view.results in (OURS, OTHER_ENCODERS) and view.task in boards.tasks(PAPERS)


def page(boards: Boards, view: View) -> tuple[str, Any, str]:
    """The table with its verdict, the plot against time, and the diagram with the tests."""
    cells = boards.filtered(view.results, view.task, view.corpora, view.families)
    if not any(view.metric in cell.means for cell in cells):
        return notice("No result fits these filters. Choose more corpora or families."), None, ""
    try:
        ranking = rank_on(cells, view.metric)
    except AbsahubError as error:
        return notice(error), None, ""
    paper = (
        boards.cells(PAPERS, view.task) if view.beside and _has_counterpart(boards, view) else ()
    )
    elsewhere = ""
    others = {s.method for s in boards.scores.get(OTHER_ENCODERS, ()) if s.task == view.task}
    if view.results == OURS and (others := others - {s.method for s in boards.scores[OURS]}):
        link = View(OTHER_ENCODERS, view.task, view.metric).link
        elsewhere = parts.other_view(join_names(sorted(others)), link, TITLES[OTHER_ENCODERS])
    table = ranking_html(
        ranking, view.metric, boards.methods, paper=paper, link=view.link, aside=elsewhere
    )
    figure = ranking.metrics[view.metric].friedman and critical_difference_figure(
        ranking, view.metric
    )
    tables = [] if view.metric == TIME else significance_tables(ranking)
    tests = render("tests", diagram=figure and figure_bytes(figure, "svg"), tables=tables)
    return table, time_plot(ranking, view.metric), tests
