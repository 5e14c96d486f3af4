"""The Leaderboard tab."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking.report.figures import critical_difference_figure
from absahub.ranking.report.tables import significance_tables
from absahub.reporting.charts import figure_bytes
from absahub.spaces.boards import OURS, PAPERS, Boards, board_choices, board_pickers
from absahub.spaces.standings import rank_on, ranking_html
from absahub.spaces.time_plot import time_plot
from absahub.spaces.widgets import RANKING_EVENT, notice, panel, render

View = tuple[str, Any, str]  # the verdict and table, the plot, and the diagram and tests
_VIEWS_KEPT = 32


def build(boards: Boards) -> None:
    kept_view = lru_cache(_VIEWS_KEPT)(partial(view, boards))

    def show(source: str, task: str, metric: str, corpora: Any, families: Any, beside: bool) -> Any:
        filters = frozenset(corpora or ()), frozenset(families or ())
        table, plot, tests = kept_view(source, task, metric, *filters, beside)
        return table, gr.update(value=plot, visible=plot is not None), tests

    def filter_choices(source: str, task: str, corpora: Any, families: Any) -> list[dict[str, Any]]:
        cells = boards.cells(source, task)
        return [
            _some_of((cell.dataset for cell in cells), corpora),
            _some_of(map(boards.family, cells), families),
        ]

    def switch(
        source: str, task: str, metric: str, corpora: Any, families: Any, beside: bool
    ) -> Any:
        tasks, metrics = board_choices(boards, source, task, metric)
        offers = [tasks, metrics, *filter_choices(source, tasks["value"], corpora, families)]
        task, metric, corpora, families = (offer["value"] for offer in offers)
        shown = show(source, task, metric, corpora, families, beside)
        paired = gr.update(visible=_has_counterpart(boards, source, task))
        return *(gr.update(**offer) for offer in offers), paired, *shown

    with gr.Row():
        source, task, metric = board_pickers(boards)
    with gr.Row():
        corpora, families = (
            gr.Dropdown(**offer, multiselect=True, label=label, info="All, if none is chosen")
            for label, offer in zip(
                ("Corpora", "Families"),
                filter_choices(source.value, task.value, (), ()),
                strict=True,
            )
        )
    beside = gr.Checkbox(
        label="Show the paper's figures beside ours",
        visible=_has_counterpart(boards, source.value, task.value),
        container=False,
    )
    table, plot, tests = show(source.value, task.value, metric.value, (), (), False)
    outputs = [
        panel(table, "leaderboard", ("plot_width",)),
        gr.Plot(plot["value"], visible=plot["visible"], show_label=False, elem_id="time-plot"),
        panel(tests, "tests"),
    ]
    inputs = [source, task, metric, corpora, families, beside]
    gr.on([source.input, task.input], switch, inputs, inputs[1:] + outputs, **RANKING_EVENT)
    # A dropdown's button that clears it sends `change`, but not `input`.
    changes = [metric.input, corpora.change, families.change, beside.input]
    gr.on(changes, show, inputs, outputs, **RANKING_EVENT)


def _some_of(names: Iterable[str], wanted: Sequence[str] | None) -> dict[str, Any]:
    choices = sorted(set(names))
    return {"choices": choices, "value": [name for name in wanted or () if name in choices]}


def _has_counterpart(boards: Boards, source: str, task: str) -> bool:
    return source == OURS and task in boards.tasks(PAPERS)


def view(
    boards: Boards,
    source: str,
    task: str,
    metric: str,
    corpora: frozenset[str],
    families: frozenset[str],
    beside: bool,
) -> View:
    cells = boards.filtered(source, task, corpora, families)
    if not any(metric in cell.means for cell in cells):
        return notice("No result fits these filters. Choose more corpora or families."), None, ""
    try:
        ranking = rank_on(cells, metric)
    except AbsahubError as error:
        return notice(error), None, ""
    paper = boards.cells(PAPERS, task) if beside and _has_counterpart(boards, source, task) else ()
    diagram = ranking.testable and figure_bytes(critical_difference_figure(ranking, metric), "svg")
    tests = render("tests", diagram=diagram, tables=significance_tables(ranking))
    return ranking_html(cells, ranking, metric, paper=paper), time_plot(ranking, metric), tests
