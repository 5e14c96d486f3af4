"""A ranking in plain sentences: the verdict, its limits, and where its figures come from."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from absahub.ranking.measures import TIME, TITLES, number
from absahub.ranking.sources.scores import LEADERBOARD, PAPER
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.outcome import PairTest, Ranking
from absahub.stats.significance import Test, smallest_friedman_p, smallest_wilcoxon_p
from absahub.tasks import get_task

SAMPLE_NOTE = "The sample is model-labelled, and scores on it only show that the tool runs."
VALIDATION_NOTE = "These are validation scores: choose by them, but do not report them as results."
PAPER_NOTE = (
    "The paper's figures are those published in \"Benchmarking Deep Learning Methods for Aspect "
    'Level Sentiment Classification" (2021).'
)
_COMPARE = '"absahub compare" tests two methods on one dataset, over its examples and seeds.'
_MOST_NAMES = 6


def join_names(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def p_value(p: float) -> str:
    return "<0.0001" if p < 0.0001 else f"{p:.4f}"


def p_is(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.4f}"


def too_few(datasets: int, alpha: float = 0.05, test: Test = "signed-rank") -> bool:
    """Whether no scores at all could make Wilcoxon's test significant."""
    return smallest_wilcoxon_p(datasets, test) >= alpha


def headline(ranking: Ranking, metric: str | None = None) -> str:
    """What was ranked, on `metric` if one is given: times may be ranked on a smaller table."""
    methods = ranking.metrics[metric].means if metric else ranking.methods
    datasets = ranking.columns(metric) if metric else ranking.datasets
    kind = "dataset" if ranking.cells[0].split == "test" else "validation set"
    tests = {c.setup.target or c.dataset for c in ranking.cells if c.dataset in datasets}
    setups = f", in {len(datasets)} setups" * (len(tests) < len(datasets))
    return f"{count_of(len(methods), 'method')} on {count_of(len(tests), kind)}{setups}"


def timed_on(ranking: Ranking) -> str:
    rows = ranking.rows(TIME)
    hardware = next(iter(rows.values()))[0].hardware[0]
    others = [name for name in ranking.methods if name not in rows]
    others += [name for name in ranking.datasets if name not in ranking.timed_datasets]
    return f"Timed on {hardware}{f', without {join_names(others)}' if others else ''}."


def verdict(ranking: Ranking) -> list[str]:
    """A few sentences, each about one step of the procedure."""
    if len(ranking.methods) == 1:
        return [f"{ranking.methods[0]} is the only method, so no ranking or test is possible."]
    if not ranking.testable:
        return [
            *(_best(ranking, name) for name in ranking.main_scores),
            "With one dataset, no test across datasets is possible, so there is no winner. "
            + _COMPARE,
            *_leads(ranking),
        ]
    return [
        *(f"{_best(ranking, name)} {_separation(ranking, name)}" for name in ranking.main_scores),
        _shortlist(ranking),
        _winner(ranking),
        *(_against(ranking, name) for name in ranking.main_scores if ranking.against),
    ]


def _leads(ranking: Ranking) -> list[str]:
    """On the only dataset."""
    rival = "the best baseline" if ranking.baselines else "the second best"
    return [
        f"On {TITLES[lead.metric]}, {lead.method} is {'not ' * (not lead.better)}significantly "
        f"better than {rival}, {lead.baseline} ({p_is(lead.p)}, over test sentences"
        f"{' only' if lead.seeds == (1, 1) else ' and seeds'})."
        for lead in ranking.leads
        if lead.p is not None and lead.difference > 0
    ]


def _best(ranking: Ranking, name: str) -> str:
    metric = ranking.metrics[name]
    best = metric.best
    if len(best) == len(ranking.methods):
        return f"On {TITLES[name]}, all methods tie."
    what = f"mean rank ({metric.mean_ranks[best[0]]:.2f})" if ranking.testable else "score"
    return (
        f"On {TITLES[name]}, {join_names(best)} {'share' if best[1:] else 'has'} the best {what}."
    )


def _separation(ranking: Ranking, name: str) -> str:
    metric = ranking.metrics[name]
    assert metric.friedman
    test = f"Friedman, {p_is(metric.friedman.p)}"
    if not metric.significant:
        return f"The methods do not differ significantly ({test})."
    close = [method for method in metric.tied_with_best if method not in metric.best]
    if not close:
        return f"The methods differ ({test}), and Nemenyi's test puts all others behind."
    others = join_names(close) if len(close) <= 3 else f"{len(close)} others"
    return f"The methods differ ({test}), but Nemenyi's test cannot tell {others} from the best."


def _shortlist(ranking: Ranking) -> str:
    limited = ranking.top < len(ranking.methods)
    if not ranking.trade_offs:
        names = join_names(ranking.candidates)
        which = f"the best-ranked methods: {names}" if limited else "all the methods"
        return f"With no times to weigh, the candidates are {which}."
    score = ranking.main_scores[0]
    scores, times = ranking.metrics[score].means, ranking.metrics[TIME].means
    best = [f"{n} ({number(score, scores[n])} in {times[n]:,.2f} s)" for n in ranking.trade_offs]
    among = f"Among the {ranking.top} best-ranked methods, the" if limited else "The"
    sentences = [
        f"{among} best trade-off{'s' * (len(best) > 1)} of {TITLES[score]} against time per epoch "
        f"{'are' if best[1:] else 'is'} {join_names(best, ranking.top)}."
    ]
    others = [name for name in ranking.candidates if name not in ranking.trade_offs]
    if slower := [name for name in others if name in times]:
        sentences.append(
            f"This leaves out {join_names(slower)}, whose lead over a faster one may be noise."
        )
    if untimed := [name for name in others if name not in times]:
        sentences.append(f"The candidates also include {join_names(untimed)}, with no time.")
    return " ".join(sentences)


def _winner(ranking: Ranking) -> str:
    winner, test = ranking.winner, f"Wilcoxon {ranking.test} test"
    if winner and len(ranking.candidates) == 1:
        return f"{winner} wins as the only candidate. That rests on averages, not on a test."
    if winner:
        won = [_defeat(decision) for decision in ranking.decisions if decision.better == winner]
        return f"{winner} wins: by the {test}, it beats {join_names(won, 3)}."
    if too_few(len(ranking.datasets), ranking.alpha, ranking.test):
        return f"There is no winner: {len(ranking.datasets)} datasets are too few for the {test}."
    if not ranking.decisions:
        return f"There is no winner: by the {test}, no two candidates differ significantly."
    return f"There is no winner: by the {test}, no candidate beats all the others."


def _defeat(test: PairTest) -> str:
    loser = test.b if test.better == test.a else test.a
    return f"{loser} on {TITLES[test.metric]} ({p_is(test.p)})"


def _against(ranking: Ranking, metric: str) -> str:
    tests = [test for test in ranking.against if test.metric == metric]
    if too_few(size := len(ranking.columns(metric)), ranking.alpha, ranking.test):
        return f"{size} datasets are too few to test {tests[0].a} on {TITLES[metric]}."
    better, worse = sum(t.better == t.a for t in tests), sum(t.better == t.b for t in tests)
    return (
        f"After Holm's correction, {tests[0].a} is significantly better on {TITLES[metric]} than "
        f"{better or 'none'} of {count_of(len(tests), 'other method')}, "
        f"and significantly worse than {worse or 'none'}."
    )


def power_warnings(ranking: Ranking) -> list[str]:
    """The tests that no scores at all could make significant in a table of this shape."""
    if not ranking.testable:
        return []
    m, n, alpha = len(ranking.methods), len(ranking.datasets), ranking.alpha
    distance = ranking.metrics[ranking.scores[0]].critical_distance or 0
    floor = smallest_wilcoxon_p(n, ranking.test)

    def enough(tests: int) -> int:
        return next(k for k in count(n) if tests * smallest_wilcoxon_p(k, ranking.test) < alpha)

    rejected = any(metric.significant for metric in ranking.metrics.values())  # F is approximate
    hopeless = {
        "Friedman's": smallest_friedman_p(m, n) >= alpha and not rejected,
        "Nemenyi's": distance > m - 1,
        "Wilcoxon's": floor >= alpha,
    }
    warnings = []
    if names := [name for name, cannot in hopeless.items() if cannot]:
        remedy = f"Wilcoxon's needs {enough(1)} datasets." if floor >= alpha else "Add datasets."
        warnings.append(
            f"With {headline(ranking)}, {join_names(names)} test{'s' * (len(names) > 1)} cannot "
            f"reach significance at alpha {alpha:g}, whatever the scores. {remedy} " + _COMPARE
        )
    if ranking.against and floor < alpha <= floor * (m - 1):
        warnings.append(
            f"With {n} datasets, {m - 1} Holm-corrected tests cannot reach significance at alpha "
            f"{alpha:g}, whatever the scores. That needs {enough(m - 1)} datasets, or fewer "
            "rivals, chosen with --methods before the scores are seen."
        )
    return warnings


def shared_tests(ranking: Ranking) -> list[str]:
    targets = {cell.dataset: cell.setup.target or cell.dataset for cell in ranking.cells}
    if not ranking.testable or (tests := len(set(targets.values()))) == len(targets):
        return []
    return [
        f"The {len(targets)} columns share {count_of(tests, 'test set')}, so they are not "
        "independent, and tests across them find significance too easily. Those within a column "
        "hold."
    ]


def notes(cells: Sequence[Cell]) -> list[str]:
    """The caveats to print wherever these cells are shown."""
    found = [VALIDATION_NOTE] * any(cell.split != "test" for cell in cells)
    found += [
        note for kind in ("encoder", "vectors", "parser") if (note := _component(cells, kind))
    ]
    found += filter(None, [_stand_ins(cells), *sorted({_fixed_caveat(cell) for cell in cells})])
    if any(cell.setup.shots for cell in cells):
        found.append("Shots are training sentences. The validation split is kept whole.")
    published = sorted({cell.variant for cell in cells if PAPER in cell.sources})
    if published:
        found.append(PAPER_NOTE)
    if published and (own := sorted({cell.variant for cell in cells} - set(published))):
        found.append(
            f"All figures are the paper's but those of {join_names(own)}. Its datasets are matched "
            "by name alone, and their splits may differ."
        )
    return found


def caveat(cell: Cell) -> str | None:
    """What must go with this cell even into a row of its own."""
    parts = [VALIDATION_NOTE * (cell.split != "test"), _stand_ins([cell]), _fixed_caveat(cell)]
    return " ".join(filter(None, parts)) or None


def _fixed_caveat(cell: Cell) -> str:
    if LEADERBOARD in cell.sources:
        return get_task(cell.task).leaderboard_note or ""
    return SAMPLE_NOTE if cell.dataset.startswith("sample-") else ""


def _stand_ins(cells: Sequence[Cell]) -> str:
    """Only those that these cells ran with."""
    used = {
        f"{name} for {original}"
        for cell in cells
        if LEADERBOARD in cell.sources
        for kind, name, original in get_task(cell.task).stand_ins
        if name in cell.components.get(kind, "")
    }
    return f"The leaderboard uses stand-ins: {join_names(sorted(used))}." if used else ""


def _component(cells: Sequence[Cell], kind: str) -> str | None:
    users = defaultdict(set)
    for cell in cells:
        if kind in cell.components:
            users[cell.components[kind]].add(cell.variant)
    parts = [f"{name} for {join_names(sorted(users[name]), 4)}" for name in sorted(users)]
    return f"{kind.capitalize()}: {'; '.join(parts)}." if parts else None
