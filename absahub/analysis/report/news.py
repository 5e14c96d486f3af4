"""What changed, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from absahub.analysis.changes import FALLING, NEW, STEADY, Comparison
from absahub.analysis.history import Update
from absahub.analysis.inputs.dates import period_days
from absahub.analysis.report.content import Report
from absahub.analysis.report.links import COMPLAINT, link
from absahub.analysis.report.wording import counted, percent, period_name
from absahub.analysis.themes.files import ANY

_MOST_NAMED = 4
_DAY = pd.Timedelta(days=1)


def describe_changes(report: Report) -> list[str]:
    sentences = list(_comparison(report, report.comparison)) if report.comparison else []
    if proposed := [_proposal(report, *own) for own in report.proposed_themes]:
        sentences.append(f"Some new reviews fit no theme. You could add {' or '.join(proposed)}.")
    return sentences + ([_update(report.update)] if report.update else [])


def _proposal(report: Report, name: str, reviews: list[int]) -> str:
    rows = " ".join(map(str, report.study.reviews["row"][reviews]))
    return f"“{name}” ({link(counted(len(reviews), 'review'), rows=rows)})"


def _update(update: Update) -> str:
    added = link(counted(update.added, "review"), status="added")
    edited = link(f"{update.edited:,}", status="edited")
    return (
        f"Since the previous export, {added} {'was' if update.added == 1 else 'were'} added, "
        f"{edited} edited and {update.removed:,} removed."
    )


def _sides(report: Report, comparison: Comparison) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """What to call the latest reviews, and the filters for the earlier and the latest ones."""
    if not (comparison.period and report.study.periods):
        return "Among the added reviews", {"status": "earlier"}, {"status": "added"}
    periods, unit = report.study.periods
    start = period_days(comparison.period, unit)[0]
    is_one = comparison.period == periods.dropna().max()
    opening = ("On" if unit == "day" else "In") if is_one else "Since the start of"
    name = f"{opening} {period_name(comparison.period, unit)}"
    return name, {"until": (start - _DAY).date()}, {"since": start.date()}


def _comparison(report: Report, comparison: Comparison) -> Iterator[str]:
    opening, earlier, latest = _sides(report, comparison)

    def shares(line: Any) -> str:
        own = (
            {"cause": line.number} if line.number >= 0 else {"theme": line.theme, "side": COMPLAINT}
        )
        after = link(percent(line.after), **own, **latest)
        return f"{after} of reviews, against {link(percent(line.before), **own, **earlier)} before"

    lines = comparison.lines
    whole = next(lines[lines["theme"] == ANY].itertuples())
    verdict = "That gap could be chance" if whole.trend == STEADY else "That is more than chance"
    yield f"{opening}, there were complaints in {shares(whole)}. {verdict}."
    moved = lines[(lines["trend"] != STEADY) & (lines["theme"] != ANY)]
    # Bad news comes first, and a cause before its theme.
    order = moved.assign(good=moved["trend"] == FALLING, broad=moved["number"] < 0)
    for line in order.sort_values(["good", "broad", "p"]).head(_MOST_NAMED).itertuples():
        what = f"complaints about {line.theme}"
        if line.number >= 0:
            what = f"{'the request ' * (line.kind == 'request')}“{line.cause}”"
        if line.trend == NEW:
            count = link(counted(line.reviews_after, "review"), cause=line.number, **latest)
            yield f"New: {what}, in {count}, with none before."
        else:
            yield f"{line.trend.capitalize()}: {what}, in {shares(line)}."
    if len(moved) > _MOST_NAMED:
        yield f"changes.csv has {len(moved) - _MOST_NAMED} more."
    if moved.empty:
        yield "No theme or cause has moved by more than chance would give."
