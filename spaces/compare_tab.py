"""The Compare tab: two methods side by side, and a visitor's scores among the rest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking import Cell, rank_cells
from absahub.ranking.measures import TITLES, heading, higher_is_better, number, unit
from absahub.ranking.report.tables import Entry, Table, scores_table
from absahub.ranking.sources.scores import Score
from absahub.ranking.statistics.comparison import compare_cells, difference_row
from absahub.ranking.statistics.differences import Difference
from absahub.ranking.statistics.outcome import PairTest
from absahub.ranking.statistics.wording import counted, notes, p_is, p_value
from absahub.spaces.boards import MAX_UPLOAD_BYTES, UPLOADED, Boards, read_upload
from absahub.spaces.leaderboard_tab import ranked_metric, ranking_html, with_interval_note
from absahub.spaces.widgets import (
    RANKING_EVENT,
    board_choices,
    board_pickers,
    notice,
    one_of,
    panel,
    render,
    showing_mistakes,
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
        with gr.Column():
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
    ranked = rank_cells(cells, complete_only=True).methods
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
    ranking = rank_cells(cells, complete_only=True)
    metric = ranked_metric(ranking, metric)
    return ranking_html(ranking, metric, with_interval_note(scores_table(ranking, metric)), own)


@showing_mistakes
def comparison(cells: Sequence[Cell], a: str, b: str, metric: str) -> str:
    if not a or not b or a == b:
        raise AbsahubError("Choose two different methods.")
    by_corpus = compare_cells(cells, a, b)
    differences = {name: found[metric] for name, found in by_corpus.items() if metric in found}
    if not differences:
        raise AbsahubError(
            f"{a} and {b} have no comparable {TITLES[metric]} on any corpus. "
            "Choose another metric or method."
        )
    shared = [cell for cell in cells if cell.variant in (a, b) and cell.dataset in differences]
    ranking = rank_cells(shared, complete_only=True, against=a)
    test = next((test for test in ranking.against if test.metric == metric), None)
    return render(
        "comparison",
        a=a,
        b=b,
        outcome=test and _outcome(test),
        evidence=test and _evidence(test),
        warnings=ranking.warnings,
        by_corpus=_by_corpus(differences, metric),
        bars=_bars(list(differences.values()), metric),
        tests=ranking.against and _across_corpora(ranking.against),
        notes=notes(shared),
    )


def _outcome(test: PairTest) -> str:
    if test.better:
        return f"{test.better} is significantly better on {TITLES[test.metric]}"
    return f"No significant difference on {TITLES[test.metric]}"


def _evidence(test: PairTest) -> str:
    total = counted(test.wins + test.ties + test.losses, "data set")
    return (
        f"Of {total}, {test.a} is ahead on {test.wins} and {test.b} on {test.losses} "
        f"(Wilcoxon signed-rank test, {p_is(test.p)})."
    )


def _by_corpus(differences: Mapping[str, Difference], metric: str) -> Table:
    header = ["Corpus", "A", "B", "A − B", "95% interval", "p"]
    caption = (
        "Intervals and p-values are from a paired bootstrap over test sentences. They cover seeds "
        "only where there are several, and are not corrected for the number of corpora."
    )
    if not any(found.interval for found in differences.values()):
        header = header[:4]
        caption = (
            "There are no intervals: they need both methods' predictions, and apply to scores."
        )
    rows = [
        [Entry(corpus), *difference_row(metric, found)][: len(header)]
        for corpus, found in differences.items()
    ]
    return Table(f"{heading(metric)} ({unit(metric)}) by corpus", header, rows, caption)


def _bars(differences: Sequence[Difference], metric: str) -> list[dict[str, Any]]:
    """Places from 0 to 100, with no difference at 50 and A's lead to the right."""
    reach = max(abs(x) for d in differences for x in (d.difference, *(d.interval or ()))) or 1

    def places(*values: float) -> list[float]:
        return sorted(
            round(50 + 48 * higher_is_better(metric, value) / reach, 1) for value in values
        )

    return [
        {"bar": places(0, found.difference), "interval": places(*found.interval or ())}
        for found in differences
    ]


def _across_corpora(tests: Sequence[PairTest]) -> Table:
    rows = [
        [
            Entry(f"{heading(test.metric)} ({unit(test.metric)})"),
            Entry(number(test.metric, test.difference, signed=True)),
            *(Entry(str(count)) for count in (test.wins, test.ties, test.losses)),
            Entry(p_value(test.p), bool(test.better)),
            Entry(test.better or "not significant"),
        ]
        for test in tests
    ]
    header = ["Metric", "Mean A − B", "A ahead", "Tied", "B ahead", "p", "Better"]
    return Table("Across the corpora", header, rows, "Wilcoxon signed-rank tests.", (0, 6))
