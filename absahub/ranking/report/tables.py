"""A ranking as tables of plain text."""

from absahub.ranking.measures import TIME, TITLES, heading, higher_is_better, number, unit
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.outcome import PairTest, Ranking
from absahub.ranking.statistics.wording import counted, p_value, timed_on
from absahub.ranking.text_table import Entry, Table

TIE_MARK = "†"
_TIMED_SEEDS = "Mean ± standard deviation over the seeds that one machine timed."


def scores_table(ranking: Ranking, name: str) -> Table:
    metric, rows = ranking.metrics[name], ranking.rows(name)
    best = [
        max(higher_is_better(name, c.means[name]) for c in cells)
        for cells in zip(*rows.values(), strict=True)
    ]
    best_mean = max(higher_is_better(name, value) for value in metric.means.values())
    seeds = sorted({cell.seeds for cell in ranking.cells})
    rivals, body = len(rows) > 1, []
    for method, cells in rows.items():
        entries = [
            Entry(
                score_text(c, name, len(seeds) > 1 and name != TIME),
                rivals and higher_is_better(name, c.means[name]) == top,
                _interval(c, name),
            )
            for c, top in zip(cells, best, strict=True)
        ]
        mean = metric.means[method]
        mark = f" {TIE_MARK}" * (method in metric.tied_with_best)
        summary = [
            Entry(number(name, mean), rivals and higher_is_better(name, mean) == best_mean),
            Entry(f"{metric.mean_ranks[method]:.2f}", rivals and method in metric.best),
        ]
        body.append([Entry(method + mark), *entries, *summary])

    caption = [seeds_caption(ranking) if name != TIME or seeds == [1] else _TIMED_SEEDS]
    if metric.groups:
        caption.append(
            f"{TIE_MARK} The best mean rank, or not significantly behind it "
            f"(Friedman and Nemenyi, alpha {ranking.alpha:g})."
        )
    if name == TIME:
        caption.append(timed_on(ranking))
    header = ["Method", *ranking.columns(name), "Mean", "Mean rank"]
    return Table(f"{heading(name)} ({unit(name)})", header, body, " ".join(caption).strip())


def seeds_caption(ranking: Ranking) -> str:
    seeds = sorted({cell.seeds for cell in ranking.cells})
    if seeds[-1] == 1:
        return "One seed." * all(cell.test_fingerprint for cell in ranking.cells)
    over = counted(seeds[0], "seed") if len(seeds) == 1 else "seeds, with their number in brackets"
    return f"Mean ± standard deviation over {over}."


def score_text(cell: Cell, metric: str, with_seeds: bool) -> str:
    text = number(metric, cell.means[metric])
    if metric in cell.spreads:
        text += f" ± {number(metric, cell.spreads[metric])}"
    return f"{text} ({cell.seeds})" if with_seeds else text


def _interval(cell: Cell, metric: str) -> str:
    return "–".join(f"{100 * bound:.1f}" for bound in cell.intervals.get(metric, ()))


def friedman_table(ranking: Ranking) -> Table | None:
    rows = [
        [
            Entry(heading(name)),
            Entry(f"{test.chi2:.2f}"),
            Entry("infinite" if test.f is None else f"{test.f:.2f}"),
            Entry(f"{test.critical_f:.2f}"),
            Entry(p_value(test.p), metric.significant),
            Entry(f"{metric.critical_distance:.2f}"),
        ]
        for name, metric in ranking.metrics.items()
        if (test := metric.friedman)
    ]
    caption = f"The critical distance is Nemenyi's, in mean ranks, at alpha {ranking.alpha:g}."
    if any(m.friedman and m.friedman.f is None for m in ranking.metrics.values()):
        caption += " F is infinite where all data sets agree; p is then the exact chance of that."
    header = ["Metric", "Chi-square", "F", "Critical F", "p", "Critical distance"]
    return Table("Friedman test", header, rows, caption) if rows else None


def fronts_table(ranking: Ranking) -> Table | None:
    if not ranking.fronts or len(ranking.methods) == 1:
        return None
    rows = []
    for name, front in ranking.fronts.items():
        scopes = (
            {f"the {ranking.top} best": front.top} if ranking.top < len(ranking.methods) else {}
        )
        for scope, methods in {**scopes, "all": front.all}.items():
            rows.append([Entry(heading(name)), Entry(scope), Entry(", ".join(methods))])
    caption = "No other method is as good on mean score and mean time, and better on one."
    header = ["Score", "Among", "Front, fastest first"]
    return Table("Pareto fronts against time", header, rows, caption, (0, 1, 2))


def pairwise_table(ranking: Ranking) -> Table | None:
    tests = {(test.a, test.b, test.metric): test for test in ranking.pairwise}
    decisions = {(test.a, test.b): test for test in ranking.decisions}
    rows = []
    for a, b in dict.fromkeys(key[:2] for key in tests):
        decision = decisions.get((a, b))
        ordered = [tests.get((a, b, name)) for name in ranking.priority]
        outcome = f"{decision.better}, on {TITLES[decision.metric]}" if decision else "undecided"
        p_values = [Entry(p_value(t.p), t == decision) if t else Entry("–") for t in ordered]
        rows.append([Entry(a), Entry(b), *p_values, Entry(outcome)])
    header = ["A", "B", *(f"p, {TITLES[name]}" for name in ranking.priority), "Better"]
    caption = f"The first unadjusted p below {ranking.alpha:g}, from the left, decides a pair."
    title = f"Wilcoxon {ranking.test} tests between the candidates"
    return Table(title, header, rows, caption, (0, 1, len(header) - 1)) if rows else None


def against_tables(ranking: Ranking) -> list[Table]:
    header = ["Rival", "Difference", "Wins", "Ties", "Losses", "p", "Holm p", "Outcome"]
    return [
        Table(
            f"{tests[0].a} against each method, on {TITLES[name]} ({unit(name)})",
            header,
            [_against_row(test) for test in tests],
            f"Wins, ties and losses count data sets. Wilcoxon {ranking.test} tests.",
            (0, len(header) - 1),
        )
        for name in ranking.metrics
        if (tests := [test for test in ranking.against if test.metric == name])
    ]


def _against_row(test: PairTest) -> list[Entry]:
    assert test.p_holm is not None
    outcome = {test.a: "better", test.b: "worse", None: "not significant"}[test.better]
    return [
        Entry(test.b),
        Entry(number(test.metric, test.difference, signed=True)),
        *(Entry(str(count)) for count in (test.wins, test.ties, test.losses)),
        Entry(p_value(test.p)),
        Entry(p_value(test.p_holm), bool(test.better)),
        Entry(outcome),
    ]


def leads_table(ranking: Ranking) -> Table | None:
    rival = "Best baseline" if ranking.baselines else "Second best"
    rows = [
        [
            *map(Entry, (lead.dataset, heading(lead.metric), lead.method, lead.baseline)),
            Entry(number(lead.metric, lead.difference, signed=True)),
            Entry(" to ".join(number(lead.metric, end, signed=True) for end in lead.interval)),
            Entry(p_value(lead.p), lead.better),
            Entry("{} and {}".format(*lead.seeds)),
        ]
        for lead in ranking.leads
        if lead.interval and lead.p is not None
    ]
    interval = f"{100 * (1 - ranking.alpha):g}% interval"
    header = ["Data set", "Metric", "Method", rival, "Difference", interval, "p", "Seeds"]
    caption = (
        'The tests of "absahub compare", not corrected for their number. They cover the choice of '
        "test sentences, and that of seeds where there are several."
    )
    title = f"Against the {rival.lower()} on each data set (%)"
    return Table(title, header, rows, caption, (0, 1, 2, 3)) if rows else None


def significance_tables(ranking: Ranking) -> list[Table]:
    steps = [friedman_table(ranking), fronts_table(ranking), pairwise_table(ranking)]
    return [*filter(None, steps), *against_tables(ranking)]


def all_tables(ranking: Ranking) -> list[Table]:
    scores = [scores_table(ranking, name) for name in ranking.metrics]
    return [*scores, *significance_tables(ranking), *filter(None, [leads_table(ranking)])]
