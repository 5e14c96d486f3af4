"""The Compare tab: two methods side by side, and a visitor's scores among the rest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking import Cell, rank_cells
from absahub.ranking.measures import TITLES
from absahub.ranking.sources.scores import Score
from absahub.ranking.statistics.blocks import unknown_datasets
from absahub.ranking.statistics.wording import join_names
from absahub.spaces.boards import MAX_UPLOAD_BYTES, UPLOADED, Boards, read_upload
from absahub.spaces.head_to_head import comparison
from absahub.spaces.standings import rank_on, ranking_html
from absahub.spaces.widgets import (
    RANKING_EVENT,
    board_choices,
    board_pickers,
    notice,
    one_of,
    panel,
    render,
    showing_mistakes,
    size_guard,
)


def build(boards: Boards) -> None:
    def show(source: str, task: str, metric: str, a: str, b: str, uploaded: list[Score]) -> str:
        return comparison(boards.with_uploaded(source, task, uploaded), a, b, metric)

    def switch(source: str, task: str, metric: str, a: Any, b: Any, uploaded: list[Score]) -> Any:
        tasks, metrics = board_choices(boards, source, task, metric)
        cells = boards.with_uploaded(source, tasks["value"], uploaded)
        first, second = _method_choices(cells, a, b)
        return (
            *(gr.update(**offer) for offer in (tasks, metrics, first, second)),
            comparison(cells, first["value"], second["value"], metrics["value"]),
            standing(cells, metrics["value"]) if uploaded else "",
        )

    def upload(file: str | None, source: str, task: str, metric: str) -> Any:
        try:
            scores = read_upload(Path(file)) if file else []
            held = [name for score in scores if score.task == task for name in score.values]
            metric = metric if metric in held or not held else held[0]
            return scores, *switch(source, task, metric, None, None, scores)
        except AbsahubError as error:
            return [], *switch(source, task, metric, None, None, [])[:-1], notice(error)

    with gr.Row():
        source, task, metric = board_pickers(boards)
    first, second = _method_choices(boards.cells(source.value, task.value), None, None)
    with gr.Row():
        a, b = gr.Dropdown(**first, label="Method A"), gr.Dropdown(**second, label="Method B")
    pair = panel(show(source.value, task.value, metric.value, a.value, b.value, []), "comparison")
    with gr.Row():
        with gr.Column():
            gr.HTML(render("upload", kilobytes=MAX_UPLOAD_BYTES // 1000))
        with size_guard(MAX_UPLOAD_BYTES, "absahub rank"):
            # Gradio's own checks of type and size would show the file's name as markup.
            file = gr.File(label="Your scores")
    uploaded = gr.State([])  # each visitor has their own
    inputs = [source, task, metric, a, b, uploaded]
    outputs = [task, metric, a, b, pair, panel("", "standing")]
    gr.on([source.input, task.input, metric.input], switch, inputs, outputs, **RANKING_EVENT)
    gr.on([a.input, b.input], show, inputs, pair, **RANKING_EVENT)
    file.change(upload, [file, source, task, metric], [uploaded, *outputs], **RANKING_EVENT)


def _method_choices(cells: Sequence[Cell], a: str | None, b: str | None) -> list[dict[str, Any]]:
    """By default the two best, or the visitor's method and the best."""
    names = sorted({cell.variant for cell in cells})
    untested = [replace(cell, counts=()) for cell in cells]  # which saves the bootstrap
    ranked = rank_cells(untested, complete_only=True).methods
    likely = [name for name in (a, b, *_uploaded(cells)[:1], *ranked, *names) if name in names]
    first = a if a in names else next((name for name in likely if name != b), b)
    second = b if b in names else next((name for name in likely if name != first), first)
    return [one_of([(name, name) for name in names], wanted) for wanted in (first, second)]


def _uploaded(cells: Sequence[Cell]) -> list[str]:
    return sorted({cell.variant for cell in cells if UPLOADED in cell.sources})


@showing_mistakes
def standing(cells: Sequence[Cell], metric: str) -> str:
    if not (own := _uploaded(cells)):
        raise AbsahubError("Your table holds no scores of this task. Choose another task above.")
    known = sorted({cell.dataset for cell in cells if UPLOADED not in cell.sources})
    unknown = {name: near for name, near in unknown_datasets(cells).items() if name not in known}
    hints = [
        f"Unknown corpus {name!r}.{f' Did you mean {near!r}?' if near else ''}"
        for name, near in unknown.items()
    ]
    choices = f"The corpora here are {join_names(known, len(known))}."
    if not any(UPLOADED in cell.sources and cell.dataset in known for cell in cells):
        raise AbsahubError(" ".join([*hints, choices]))
    ranking = rank_on([cell for cell in cells if cell.dataset in known], metric)
    if not set(own) & set(ranking.methods):
        raise AbsahubError(
            f"Your table has no {TITLES[metric]} that can be ranked with these results. "
            "Choose another metric."
        )
    if hints:
        warning = " ".join([*hints, "Those scores are left out.", choices])
        ranking = replace(ranking, warnings=[warning, *ranking.warnings])
    return ranking_html(cells, ranking, metric, marked=own)
