"""Two methods side by side: on each corpus that they share, and across those."""

from collections.abc import Mapping, Sequence
from typing import Any

from absahub.errors import AbsahubError
from absahub.ranking import Cell
from absahub.ranking.measures import TIME, TITLES, heading, higher_is_better, number, unit
from absahub.ranking.statistics.cells import SCALE_NOTE, mixes_scales
from absahub.ranking.statistics.comparison import compare_cells, difference_row
from absahub.ranking.statistics.differences import Difference
from absahub.ranking.statistics.outcome import PairTest
from absahub.ranking.statistics.procedure import pair_test
from absahub.ranking.statistics.wording import join_names, notes, p_is, p_value, too_few
from absahub.reporting.tables import TextCell, TextTable
from absahub.spaces.widgets import render, showing_mistakes

_ALPHA = 0.05
_ENOUGH = 6  # corpora, for Wilcoxon's test to reach that level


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
        low_is_best=metric == TIME,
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
    return TextTable(f"{heading(metric)} ({unit(metric)}) by corpus", header, rows, caption)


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
