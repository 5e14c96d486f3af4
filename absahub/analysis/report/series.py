"""What the page, the workbook and the pictures all draw."""

import pandas as pd

from absahub.analysis.report.wording import Report

BAD, GOOD, INK = "#c2500f", "#1f6fbf", "#1c2530"
_FEW_REVIEWS = 20


def drawn_periods(table: pd.DataFrame) -> pd.DataFrame:
    """A table by period, without those of few reviews, whose shares are mostly noise."""
    full = table[table["reviews"] >= min(_FEW_REVIEWS, table["reviews"].max() / 4)]
    table = full if full["period"].nunique() > 1 else table
    days = pd.to_datetime(table["period"].map(lambda period: pd.Period(period).start_time))
    return table.assign(day=days)


def trend_panels(report: Report) -> dict[str, pd.DataFrame]:
    """All complaints together, then each theme's."""
    study = report.study
    if not study.periods:
        return {}
    table = drawn_periods(pd.concat([study.shares(study.periods[0], any_theme=True), study.trends]))
    names = [table["theme"].iloc[0], *report.ranked["theme"]]
    return {name: table[table["theme"] == name] for name in names}


def group_grid(report: Report, column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group's share with any complaint, and its share for each theme. The worst come first.

    They go by the interval's lower end, so that one angry review does not head the list.
    """
    study = report.study
    whole = study.shares(study.groups[column].rename("group"), any_theme=True)
    whole = whole.sort_values("complaint_low", ascending=False, kind="stable").set_index("group")
    own = study.by_group[study.by_group["column"] == column]
    shares = own.pivot(index="group", columns="theme", values="complaint_share")
    return whole, shares.reindex(index=whole.index, columns=report.ranked["theme"])
