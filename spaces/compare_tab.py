"""The Compare tab: two methods side by side, and a visitor's scores among the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking import Cell, rank_cells
from absahub.ranking.measures import TIME, TITLES, heading, higher_is_better, number, unit
from absahub.ranking.statistics.blocks import unknown_datasets
from absahub.ranking.statistics.cells import SCALE_NOTE, mixes_scales
from absahub.ranking.statistics.comparison import compare_cells, difference_row
from absahub.ranking.statistics.differences import Difference
from absahub.ranking.statistics.outcome import PairTest
from absahub.ranking.statistics.procedure import pair_test
from absahub.ranking.statistics.wording import join_names, notes, p_is, p_value, too_few
from absahub.reporting.tables import TextCell, TextTable
from absahub.spaces.boards import (
    MAX_UPLOAD_BYTES,
    UPLOADED,
    Boards,
    board_choices,
    board_pickers,
    one_of,
    read_upload,
)
from absahub.spaces.standings import rank_on, ranking_html
from absahub.spaces.uploads import UploadedFile, file_picker
from absahub.spaces.widgets import (
    RANKING_EVENT,
    notice,
    panel,
    parts,
    render,
    showing_mistakes,
    updated,
)

_ALPHA = 0.05
_ENOUGH = 6  # corpora, for Wilcoxon's test to reach that level


def build(boards: Boards) -> None:
    def show(source: str, task: str, metric: str, a: Any, b: Any, picked: str | None) -> Any:
        sources, tasks, _ = board_choices(boards, source, task, metric)
        source = sources["value"]
        scores, problem = [], None
        try:
            scores = read_upload(UploadedFile.from_picker(picked), tasks["value"]) if picked else []
            cells = boards.with_uploaded(source, tasks["value"], scores)
        except AbsahubError as error:
            scores, problem, cells = [], notice(error), boards.cells(source, tasks["value"])
        uploaded = [name for s in scores if s.task == tasks["value"] for name in s.values]
        is_new = a is None and uploaded and metric not in uploaded
        *_, metrics = board_choices(boards, source, task, uploaded[0] if is_new else metric)
        first, second = _method_choices(cells, a, b)
        return (
            *map(updated, (tasks, metrics, first, second), (task, metric, a, b)),
            comparison(cells, first["value"], second["value"], metrics["value"]),
            problem or (standing(cells, metrics["value"], boards.methods) if scores else ""),
        )

    def show_upload(source: str, task: str, metric: str, picked: str | None) -> Any:
        return show(source, task, metric, None, None, picked)

    with gr.Row():
        source, task, metric = board_pickers(boards)
    cells = boards.cells(source.value, task.value)
    first, second = _method_choices(cells, None, None)
    with gr.Row():
        a, b = gr.Dropdown(**first, label="Method A"), gr.Dropdown(**second, label="Method B")
    pair = panel(comparison(cells, a.value, b.value, metric.value), "comparison")
    panel(parts.scores_intro(MAX_UPLOAD_BYTES // 1000))
    file = file_picker("Your scores", MAX_UPLOAD_BYTES, "rank")
    choices, outputs = (
        [source, task, metric, a, b],
        [task, metric, a, b, pair, panel(id="standing")],
    )
    gr.on([box.change for box in choices], show, [*choices, file], outputs, **RANKING_EVENT)
    file.upload(show_upload, [source, task, metric, file], outputs, **RANKING_EVENT)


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
def standing(cells: Sequence[Cell], metric: str, methods: Mapping[str, Any]) -> str:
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
    if not set(own) & set(ranking.metrics[metric].means):
        raise AbsahubError(
            f"Your table has no {TITLES[metric]} that can be ranked with these results. "
            "Choose another metric."
        )
    if hints:
        warning = " ".join([*hints, "Those scores are left out.", choices])
        ranking = replace(ranking, warnings=[warning, *ranking.warnings])
    return ranking_html(ranking, metric, methods, own=own)


@showing_mistakes
def comparison(cells: Sequence[Cell], a: str, b: str, metric: str) -> str:
    if len(names := {cell.variant for cell in cells}) == 1:
        raise AbsahubError(
            f"{names.pop()} is the only method with results on this task. "
            "Upload your own scores below to compare them with it."
        )
    if not a or not b or a == b:
        raise AbsahubError("Choose two different methods.")
    by_corpus = compare_cells(cells, a, b)
    by_metric = {
        name: own
        for name in TITLES
        if (own := {corpus: found[name] for corpus, found in by_corpus.items() if name in found})
    }
    shared = [cell for cell in cells if cell.variant in (a, b) and cell.dataset in by_corpus]
    warnings = [SCALE_NOTE for name in TITLES for d in by_corpus if mixes_scales(shared, name, d)]
    if metric not in by_metric:
        lack = f"{a} and {b} have no comparable {TITLES[metric]} on any corpus."
        raise AbsahubError(" ".join([lack, *warnings, "Choose another metric or method."]))
    if untimed := [d for d in by_corpus if TIME in by_metric and d not in by_metric[TIME]]:
        warnings.append(
            f"Times on {join_names(untimed)} are left out: one machine did not time both."
        )
    # Each metric is tested on all the corpora that have it, whichever one is on show.
    tests = {name: _wilcoxon(a, b, name, own) for name, own in by_metric.items()}
    outcome, *evidence = _verdict(tests[metric], by_metric[metric])
    return render(
        "comparison",
        outcome=outcome,
        evidence=[*evidence, f"A is {a} and B is {b}."],
        warnings=warnings,
        by_corpus=_by_corpus(by_metric[metric], metric),
        bars=_bars(list(by_metric[metric].values()), metric),
        tests=_across_corpora(list(tests.values())),
        notes=notes(shared),
    )


def _wilcoxon(a: str, b: str, metric: str, differences: Mapping[str, Difference]) -> PairTest:
    rows = {a: [d.a for d in differences.values()], b: [d.b for d in differences.values()]}
    return pair_test(a, b, metric, rows, "signed-rank", _ALPHA)


def _size(test: PairTest) -> int:
    return test.wins + test.ties + test.losses


def _corpora(count: int) -> str:
    return f"{count} {'corpus' if count == 1 else 'corpora'}"


def _verdict(test: PairTest, differences: Mapping[str, Difference]) -> list[str]:
    """A heading, and then sentences."""
    title, total = TITLES[test.metric], _corpora(_size(test))
    tally = f"Of {total}, {test.a} is ahead on {test.wins} and {test.b} on {test.losses}"
    if not too_few(_size(test), _ALPHA):
        outcome = f"{test.better} is significantly better" if test.better else None
        return [
            f"{outcome or 'No significant difference'} on {title}, across {total}",
            f"{tally} (Wilcoxon signed-rank test, {p_is(test.p)}).",
        ]
    clear: dict[str, list[str]] = {}
    sentences = []
    for corpus, found in differences.items():
        leader = test.a if higher_is_better(test.metric, found.difference) > 0 else test.b
        gap = number(test.metric, abs(found.difference))
        finding = f"{leader} leads by {gap} {'seconds' if test.metric == TIME else 'points'}"
        if found.p is not None:
            significant = found.p < _ALPHA
            finding += f", which is {'not ' * (not significant)}significant ({p_is(found.p)})"
            if significant:
                clear.setdefault(leader, []).append(corpus)
        sentences.append(f"On {corpus}, {finding if found.difference else 'they tie'}.")
    wins = [f"{name} is significantly better on {join_names(own)}" for name, own in clear.items()]
    return [
        f"{heading(test.metric)}: {'; '.join(wins) or 'too few corpora for a verdict'}",
        *sentences,
        f"{tally}. There are too few corpora for a test across them, which needs {_ENOUGH}.",
    ]


def _by_corpus(differences: Mapping[str, Difference], metric: str) -> TextTable:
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
        [TextCell(corpus), *difference_row(metric, found)][: len(header)]
        for corpus, found in differences.items()
    ]
    title = f"{heading(metric)} ({unit(metric)}) by corpus"
    return TextTable(
        title, header, rows, caption, low_is_best=(1, 2, 3) if metric == TIME else (5,)
    )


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


def _across_corpora(tests: Sequence[PairTest]) -> TextTable:
    def outcome(test: PairTest) -> list[TextCell]:
        if too_few(_size(test), _ALPHA):
            return [TextCell("–"), TextCell("too few corpora")]
        return [
            TextCell(p_value(test.p), bool(test.better)),
            TextCell(test.better or "not significant"),
        ]

    rows = [
        [
            TextCell(f"{heading(test.metric)} ({unit(test.metric)})"),
            TextCell(number(test.metric, test.difference, signed=True)),
            *(TextCell(str(count)) for count in (test.wins, test.ties, test.losses)),
            *outcome(test),
        ]
        for test in tests
    ]
    header = ["Metric", "Mean A − B", "A ahead", "Tied", "B ahead", "p", "Better"]
    return TextTable("Across the corpora", header, rows, "Wilcoxon signed-rank tests.", (0, 6))
