"""A ranking as tables: its scores, its tests, the table for a paper, and those of setups."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from absahub.ranking.measures import TIME, TITLES, heading, higher_is_better, number, unit
from absahub.ranking.statistics.cells import SCALE_NOTE, Cell, mixes_scales
from absahub.ranking.statistics.outcome import PairTest, Ranking
from absahub.ranking.statistics.wording import join_names, p_value, timed_on
from absahub.reporting.tables import TextCell, TextTable

TIE_MARK = "†"
SUMMARY_COLUMNS = ("Rank", "Method", "Encoder", "Mean", "Mean rank", "Seeds")
_INTERVALS = "Under a score is its 95% bootstrap interval over test sentences."
LEAD_MARK = "*"  # never the dagger, which in the other tables means "no significant difference"
_MOST_COLUMNS = 8  # of scores, which is what a page's width holds


def scores_table(ranking: Ranking, name: str) -> TextTable:
    """The methods in order of mean rank: first their summaries, and then each dataset."""
    metric, rows = ranking.metrics[name], ranking.rows(name)
    places, body = places_of(ranking, name), []

    def is_best(value: float, rivals: Iterable[float]) -> bool:
        best = max(higher_is_better(name, rival) for rival in rivals)
        return len(rows) > 1 and higher_is_better(name, value) == best

    for method, cells in rows.items():
        seeds, mean = sorted({_seeds(cell, name) for cell in cells}), metric.means[method]
        summary = [
            TextCell(str(places[method])),
            TextCell(method, mark=f" {TIE_MARK}" * (method in metric.tied_with_best)),
            TextCell(encoder_of(cells)),
            TextCell(number(name, mean), is_best(mean, metric.means.values())),
            TextCell(f"{metric.mean_ranks[method]:.2f}", len(rows) > 1 and method in metric.best),
            TextCell(f"{seeds[0]}–{seeds[-1]}" if seeds[1:] else str(seeds[0])),
        ]
        scores = [
            TextCell(
                score_text(cell, name, len(seeds) > 1),
                is_best(cell.means[name], (row[column].means[name] for row in rows.values())),
                "–".join(f"{100 * bound:.1f}" for bound in cell.intervals.get(name, ())),
            )
            for column, cell in enumerate(cells)
        ]
        body.append(summary + scores)

    shown = [cell for cells in rows.values() for cell in cells]
    caption = [seeds_caption(shown, name), timed_on(ranking) if name == TIME else ""]
    if metric.groups:
        caption.append(
            f"{TIE_MARK} The best mean rank, or not significantly behind it "
            f"(Friedman and Nemenyi, alpha {ranking.alpha:g})."
        )
    header = [*SUMMARY_COLUMNS, *ranking.columns(name)]
    return TextTable(
        f"{heading(name)} ({unit(name)})",
        header,
        body,
        " ".join(filter(None, caption)),
        text_columns=(1, 2),
        low_is_best=(0, 3, 4, *range(len(SUMMARY_COLUMNS), len(header)))
        if name == TIME
        else (0, 4),
        detail_caption=_INTERVALS * any(name in cell.intervals for cell in shown),
    )


def places_of(ranking: Ranking, metric: str) -> dict[str, int]:
    """Each method's place by mean rank. Those that tie share the better place."""
    ranks = ranking.metrics[metric].mean_ranks
    ordered = list(ranks.values())
    return {method: ordered.index(rank) + 1 for method, rank in ranks.items()}


def encoder_of(cells: Iterable[Cell]) -> str:
    """What ran, as the results record it. A table of scores does not say."""
    names = {
        cell.components.get("encoder", "").rpartition("/")[2]
        or (
            "word vectors" if "vectors" in cell.components else "none" * bool(cell.test_fingerprint)
        )
        for cell in cells
    }
    return ", ".join(sorted(filter(None, names))) or "–"


def unranked_table(ranking: Ranking, metric: str) -> TextTable | None:
    """The results outside the complete part, under the best ranked score on each dataset."""
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)
    everything = [*ranking.cells, *ranking.unranked]
    for cell in ranking.unranked:
        if metric in cell.means and not mixes_scales(everything, metric, cell.dataset):
            rows[cell.variant][cell.dataset] = cell
    if metric == TIME or not rows:
        return None
    columns = sorted({dataset for row in rows.values() for dataset in row})
    best = {
        dataset: max(cell.means[metric] for cell in ranking.cells if cell.dataset == dataset)
        for dataset in ranking.columns(metric)
    }

    def score(cell: Cell | None) -> TextCell:
        if cell is None:
            return TextCell("–")
        leads = cell.means[metric] > best.get(cell.dataset, math.inf)
        return TextCell(score_text(cell, metric, True), leads)

    body = [
        [TextCell(name), TextCell(encoder_of(row.values())), *(score(row.get(d)) for d in columns)]
        for name, row in rows.items()
    ]
    bests = (TextCell(number(metric, best[d]) if d in best else "–") for d in columns)
    body.append([TextCell("The best ranked score"), TextCell(""), *bests])
    caption = (
        "These methods lack some of the ranked datasets, or these datasets lack some of the ranked "
        "methods. A score in bold is above all the ranked ones. "
    ) + seeds_caption([cell for row in rows.values() for cell in row.values()], metric)
    title = f"Not ranked: {heading(metric)} ({unit(metric)})"
    return TextTable(title, ["Method", "Encoder", *columns], body, caption, (0, 1))


def metric_tables(ranking: Ranking, metric: str) -> list[TextTable]:
    return [scores_table(ranking, metric), *filter(None, [unranked_table(ranking, metric)])]


def seeds_caption(cells: Sequence[Cell], metric: str) -> str:
    """Of the cells that one table shows."""
    seeds = {_seeds(cell, metric) for cell in cells}
    if seeds == {1}:
        return "One seed." * all(cell.test_fingerprint for cell in cells)
    if len(seeds) == 1:
        return f"Mean ± standard deviation over {seeds.pop()} seeds."
    single = " The others have one seed." * (1 in seeds)
    return f"A value with ± is the mean and standard deviation of several seeds.{single}"


def score_text(cell: Cell, metric: str, with_seeds: bool) -> str:
    text = number(metric, cell.means[metric])
    if metric in cell.spreads:
        text += f" ± {number(metric, cell.spreads[metric])}"
    seeds = _seeds(cell, metric)
    return f"{text} ({seeds})" if with_seeds and seeds > 1 else text


def _seeds(cell: Cell, metric: str) -> int:
    """How many seeds the mean is of. For a time, only one machine's count."""
    return sum(run.hardware in cell.hardware for run in cell.runs) if metric == TIME else cell.seeds


def friedman_table(ranking: Ranking) -> TextTable | None:
    rows = [
        [
            TextCell(heading(name)),
            TextCell(f"{test.chi2:.2f}"),
            TextCell("infinite" if test.f is None else f"{test.f:.2f}"),
            TextCell(f"{test.critical_f:.2f}"),
            TextCell(p_value(test.p), metric.significant),
            TextCell(f"{metric.critical_distance:.2f}"),
        ]
        for name, metric in ranking.metrics.items()
        if (test := metric.friedman)
    ]
    caption = f"The critical distance is Nemenyi's, in mean ranks, at alpha {ranking.alpha:g}."
    if any(m.friedman and m.friedman.f is None for m in ranking.metrics.values()):
        caption += " F is infinite where all datasets agree; p is then the exact chance of that."
    header = ["Metric", "Chi-square", "F", "Critical F", "p", "Critical distance"]
    return TextTable("Friedman test", header, rows, caption) if rows else None


def fronts_table(ranking: Ranking) -> TextTable | None:
    if not ranking.fronts or len(ranking.methods) == 1:
        return None
    rows = []
    for name, front in ranking.fronts.items():
        scopes = (
            {f"the {ranking.top} best": front.top} if ranking.top < len(ranking.methods) else {}
        )
        for scope, methods in {**scopes, "all": front.all}.items():
            rows.append([TextCell(heading(name)), TextCell(scope), TextCell(", ".join(methods))])
    caption = "No other method is as good on mean score and mean time, and better on one."
    header = ["Score", "Among", "Front, fastest first"]
    return TextTable("Pareto fronts against time", header, rows, caption, (0, 1, 2))


def pairwise_table(ranking: Ranking) -> TextTable | None:
    tests = {(test.a, test.b, test.metric): test for test in ranking.pairwise}
    decisions = {(test.a, test.b): test for test in ranking.decisions}
    rows = []
    for a, b in dict.fromkeys(key[:2] for key in tests):
        decision = decisions.get((a, b))
        ordered = [tests.get((a, b, name)) for name in ranking.priority]
        outcome = f"{decision.better}, on {TITLES[decision.metric]}" if decision else "undecided"
        p_values = [TextCell(p_value(t.p), t == decision) if t else TextCell("–") for t in ordered]
        rows.append([TextCell(a), TextCell(b), *p_values, TextCell(outcome)])
    header = ["A", "B", *(f"p, {TITLES[name]}" for name in ranking.priority), "Better"]
    caption = f"The first unadjusted p below {ranking.alpha:g}, from the left, decides a pair."
    title = f"Wilcoxon {ranking.test} tests between the candidates"
    return TextTable(title, header, rows, caption, (0, 1, len(header) - 1)) if rows else None


def against_tables(ranking: Ranking) -> list[TextTable]:
    header = ["Rival", "Difference", "Wins", "Ties", "Losses", "p", "Holm p", "Outcome"]
    return [
        TextTable(
            f"{tests[0].a} against each method, on {TITLES[name]} ({unit(name)})",
            header,
            [_against_row(test) for test in tests],
            f"Wins, ties and losses count datasets. Wilcoxon {ranking.test} tests.",
            (0, len(header) - 1),
        )
        for name in ranking.metrics
        if (tests := [test for test in ranking.against if test.metric == name])
    ]


def _against_row(test: PairTest) -> list[TextCell]:
    assert test.p_holm is not None
    outcome = {test.a: "better", test.b: "worse", None: "not significant"}[test.better]
    return [
        TextCell(test.b),
        TextCell(number(test.metric, test.difference, signed=True)),
        *(TextCell(str(count)) for count in (test.wins, test.ties, test.losses)),
        TextCell(p_value(test.p)),
        TextCell(p_value(test.p_holm), bool(test.better)),
        TextCell(outcome),
    ]


def leads_table(ranking: Ranking) -> TextTable | None:
    rival = "Best baseline" if ranking.baselines else "Second best"
    rows = [
        [
            *map(TextCell, (lead.dataset, heading(lead.metric), lead.method, lead.baseline)),
            TextCell(number(lead.metric, lead.difference, signed=True)),
            TextCell(" to ".join(number(lead.metric, end, signed=True) for end in lead.interval)),
            TextCell(p_value(lead.p), lead.better),
            TextCell("{} and {}".format(*lead.seeds)),
        ]
        for lead in ranking.leads
        if lead.interval and lead.p is not None
    ]
    interval = f"{100 * (1 - ranking.alpha):g}% interval"
    header = ["Dataset", "Metric", "Method", rival, "Difference", interval, "p", "Seeds"]
    caption = (
        'The tests of "absahub compare", not corrected for their number. They cover the choice of '
        "test sentences, and that of seeds where there are several."
    )
    title = f"Against the {rival.lower()} on each dataset (%)"
    return TextTable(title, header, rows, caption, (0, 1, 2, 3)) if rows else None


def significance_tables(ranking: Ranking) -> list[TextTable]:
    steps = [friedman_table(ranking), fronts_table(ranking), pairwise_table(ranking)]
    return [*filter(None, steps), *against_tables(ranking), *filter(None, [leads_table(ranking)])]


def all_tables(ranking: Ranking) -> list[TextTable]:
    scores = [table for name in ranking.metrics for table in metric_tables(ranking, name)]
    return [*scores, *significance_tables(ranking)]


def paper_tables(ranking: Ranking) -> list[TextTable]:
    """One table, or several if the datasets are too many for a page."""
    most = max(1, _MOST_COLUMNS // len(ranking.scores))
    count = -(-len(ranking.datasets) // most)
    step = -(-len(ranking.datasets) // count)
    starts = range(0, len(ranking.datasets), step)
    return [_paper_table(ranking, ranking.datasets[start : start + step]) for start in starts]


def _paper_table(ranking: Ranking, datasets: list[str]) -> TextTable:
    metrics = ranking.scores[::-1]  # papers put accuracy before macro-F1
    methods = ranking.methods[::-1]  # and end on the best
    methods.sort(key=lambda name: name not in ranking.baselines)
    cells = {(cell.variant, cell.dataset): cell for cell in ranking.cells}
    marked = {(lead.method, lead.dataset, lead.metric) for lead in ranking.leads if lead.better}
    uneven = len({cell.seeds for cell in ranking.cells if cell.dataset in datasets}) > 1
    rows = [[TextCell(method)] for method in methods]
    for dataset in datasets:
        column = [cells[method, dataset] for method in methods]
        for metric in metrics:
            best = number(metric, max(cell.means[metric] for cell in column))
            for row, cell in zip(rows, column, strict=True):
                strong = len(methods) > 1 and number(metric, cell.means[metric]) == best
                mark = LEAD_MARK * ((cell.variant, dataset, metric) in marked)
                entry = TextCell(score_text(cell, metric, uneven), strong, mark=mark)
                row.append(entry if dataset in ranking.columns(metric) else TextCell("–"))
    return TextTable(
        "Scores by dataset (%)",
        ["Method", *(heading(metric) for _ in datasets for metric in metrics)],
        rows,
        " ".join(filter(None, _paper_caption(ranking, datasets))),
        groups=(("", 1), *((dataset, len(metrics)) for dataset in datasets)),
        rule_above=len(ranking.baselines) or None,
    )


def _paper_caption(ranking: Ranking, datasets: list[str]) -> list[str]:
    cells = [cell for cell in ranking.cells if cell.dataset in datasets]
    sentences = [seeds_caption(cells, ranking.scores[0])]
    if len({cell.seeds for cell in cells}) > 1:
        sentences.append("A number in brackets counts the seeds.")
    sentences.append("The best is in bold." * (len(ranking.methods) > 1))
    sentences += [SCALE_NOTE for _, dataset in ranking.off_scale if dataset in datasets]
    leads = [lead for lead in ranking.leads if lead.dataset in datasets]
    if 0 < len(ranking.baselines) < len(ranking.methods):
        sentences.append("The first block holds the baselines.")
    tested = [lead for lead in leads if lead.p is not None]
    if not tested:
        return sentences
    rival = "the best baseline" if ranking.baselines else "the second best"
    single = sorted({lead.dataset for lead in tested if lead.seeds == (1, 1)})
    seeded = any(lead.seeds != (1, 1) for lead in tested)
    test = "t-test over seeds and test sentences" if seeded else "paired bootstrap"
    sentences.append(
        f"{LEAD_MARK} Significantly better than {rival}: p < {ranking.alpha:g}, two-sided {test}, "
        "not corrected for the number of tests."
    )
    if ranking.main_scores != ranking.scores:
        sentences.append(
            f"Only {join_names([TITLES[n] for n in ranking.main_scores])} can have the mark."
        )
    if single:
        where = f"Where both have one seed ({join_names(single)}), the" if seeded else "The"
        sentences.append(f"{where} test covers the test sentences, but not the seed.")
    if any(min(lead.seeds) == 1 < max(lead.seeds) for lead in tested):
        sentences.append("A lone run is taken to vary as much as its rival's seeds do.")
    if untested := [lead for lead in leads if lead.p is None]:
        columns = dict.fromkeys(f"{heading(lead.metric)} on {lead.dataset}" for lead in untested)
        sentences.append(
            f"Not tested, for want of stored predictions: {join_names(list(columns))}."
        )
    return sentences
