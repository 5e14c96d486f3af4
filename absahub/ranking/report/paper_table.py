"""The table that a paper prints: every score under its data set, and who beats the baselines."""

from absahub.ranking.measures import heading, number
from absahub.ranking.report.tables import score_text, seeds_caption
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.scales import SCALE_NOTE
from absahub.ranking.statistics.wording import listed
from absahub.ranking.text_table import Entry, Table

LEAD_MARK = "*"  # never the dagger, which in the other tables means "no significant difference"
_MOST_COLUMNS = 8  # of scores, which is what a page's width holds


def paper_tables(ranking: Ranking) -> list[Table]:
    """One table, or several if the data sets are too many for a page."""
    most = max(1, _MOST_COLUMNS // len(ranking.scores))
    count = -(-len(ranking.datasets) // most)
    step = -(-len(ranking.datasets) // count)
    starts = range(0, len(ranking.datasets), step)
    return [_table(ranking, ranking.datasets[start : start + step]) for start in starts]


def _table(ranking: Ranking, datasets: list[str]) -> Table:
    metrics = ranking.scores[::-1]  # papers put accuracy before macro-F1
    methods = ranking.methods[::-1]  # and end on the best
    methods.sort(key=lambda name: name not in ranking.baselines)
    cells = {(cell.variant, cell.dataset): cell for cell in ranking.cells}
    marked = {(lead.method, lead.dataset, lead.metric) for lead in ranking.leads if lead.better}
    uneven = len({cell.seeds for cell in ranking.cells}) > 1
    rows = [[Entry(method)] for method in methods]
    for dataset in datasets:
        column = [cells[method, dataset] for method in methods]
        for metric in metrics:
            best = number(metric, max(cell.means[metric] for cell in column))
            for row, cell in zip(rows, column, strict=True):
                strong = len(methods) > 1 and number(metric, cell.means[metric]) == best
                mark = LEAD_MARK * ((cell.variant, dataset, metric) in marked)
                entry = Entry(score_text(cell, metric, uneven), strong, mark=mark)
                row.append(entry if dataset in ranking.columns(metric) else Entry("–"))
    return Table(
        "Scores by data set (%)",
        ["Method", *(heading(metric) for _ in datasets for metric in metrics)],
        rows,
        " ".join(filter(None, _caption(ranking, datasets))),
        groups=(("", 1), *((dataset, len(metrics)) for dataset in datasets)),
        rule_above=len(ranking.baselines) or None,
    )


def _caption(ranking: Ranking, datasets: list[str]) -> list[str]:
    sentences = [seeds_caption(ranking), "The best is in bold." * (len(ranking.methods) > 1)]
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
    if single:
        where = f"Where both have one seed ({listed(single)}), the" if seeded else "The"
        sentences.append(f"{where} test covers the test sentences, but not the seed.")
    if any(min(lead.seeds) == 1 < max(lead.seeds) for lead in tested):
        sentences.append("A lone run is taken to vary as much as its rival's seeds do.")
    if untested := [lead for lead in leads if lead.p is None]:
        columns = dict.fromkeys(f"{heading(lead.metric)} on {lead.dataset}" for lead in untested)
        sentences.append(f"Not tested, for want of stored predictions: {listed(list(columns))}.")
    return sentences
