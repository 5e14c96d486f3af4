"""A report's findings, in plain sentences."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from absahub.analysis.report.content import Report

HEADLINES = 5
_NAMED = 3  # themes or groups in one sentence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def period_name(period: str, unit: str) -> str:
    if unit == "month":
        return f"{pd.Timestamp(period):%B %Y}"
    if unit in ("day", "week"):
        day = pd.Timestamp(period)
        return f"{'the week of ' * (unit == 'week')}{day.day} {day:%B %Y}"
    return " ".join(reversed(period.replace("Q", " Q").split()))


def describe_change(report: Report, finding: Any) -> str:
    """Where praise moved the same way, people may only be writing more, or less, about it."""
    assert report.study.periods
    sign, trends = 1 if finding.direction == "more" else -1, report.study.trends
    own = trends[trends["theme"] == finding.theme]
    sums = own.groupby(own["period"] >= finding.where)[["praise", "reviews"]].sum()
    before, after = sums["praise"] / sums["reviews"]
    verb = "rose" if sign > 0 else "fell"
    sentence = (
        f"Complaints about {finding.theme} {verb} from {percent(finding.other_share)} of reviews "
        f"to {percent(finding.complaint_share)}, starting about "
        f"{period_name(finding.where, report.study.periods[1])}"
    )
    if sign * (after - before) > abs(finding.complaint_share - finding.other_share) / 2:
        sentence += f", but praise for it {verb} too ({percent(before)} to {percent(after)})"
    return sentence


def headlines(report: Report) -> list[str]:
    if not len(report.study.mentions):
        return [
            "No opinion was found. Check that the text column is the right one, and that the "
            "model knows this language and subject."
        ]
    return list(islice(filter(None, _sentences(report)), HEADLINES))


def _sentences(report: Report) -> Iterator[str | None]:
    """The answers to what was asked, then others to fill the places that are left."""
    study, ranked = report.study, report.ranked
    yield _commonest(ranked, "complaint", "The commonest complaint is about")
    yield _cost(report) if "rating" in study.reviews else None
    yield _where(report) if len(study.groups.columns) else None
    yield _when(report) if study.periods else None
    yield _commonest(ranked, "praise", "The most praise goes to")
    whole = next(study.shares(any_theme=True).itertuples())
    yield (
        f"Of {counted(whole.reviews, 'review')}, {percent(whole.complaint_share)} complain about "
        f"something and {percent(whole.praise_share)} praise something."
    )
    disliked = list(ranked["theme"][ranked["complaints"] > ranked["praise"]][:_NAMED])
    yield f"Complaints outnumber praise for {_join(disliked) if disliked else 'no theme'}."
    for line in islice(report.accuracy.itertuples(), 1):
        yield (
            f"A check found {line.right} of {counted(line.checked, 'finding')} right, so the "
            f"model's accuracy here is likely {percent(line.low)} to {percent(line.high)}."
        )
    yield "These are a model's readings, which nobody has checked yet: check.csv has a sample."


def _join(items: Sequence[str]) -> str:
    """With a comma before the last, since a theme's name may have an "and" of its own."""
    return ", and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def _commonest(ranked: pd.DataFrame, side: str, opening: str) -> str:
    share = f"{side}_share"
    top = ranked[ranked[share] > 0].nlargest(_NAMED, share)
    if top.empty:
        return f"No {side} was found about any theme."
    (theme, most), *rest = zip(top["theme"], map(percent, top[share]), strict=True)
    after = f", followed by {_join([f'{t} ({s})' for t, s in rest])}" if rest else ""
    return f"{opening} {theme}, in {most} of reviews{after}."


def _cost(report: Report) -> str:
    clear = report.effects[report.effects["high"] < 0]
    if clear.empty:
        return "No theme's complaints clearly go with lower ratings."
    costliest, worst = next(clear.nsmallest(1, "cost").itertuples()), next(clear.itertuples())
    sentence = (
        f"Complaints about {costliest.theme} weigh most on the average rating: each goes with "
        f"{-costliest.effect:.1f} fewer {report.unit}"
    )
    if round(worst.effect, 1) != round(costliest.effect, 1):
        sentence += f", though one about {worst.theme} goes with {-worst.effect:.1f} fewer"
    return f"{sentence}."


def _where(report: Report) -> str:
    found = report.found("group")
    if found.empty:
        columns = " or ".join(report.study.groups.columns)
        return f"No gap in complaints by {columns} is more than chance would give."
    top = next(found.itertuples())
    more = f"; {len(found)} gaps in all are more than chance" if len(found) > 1 else ""
    return (
        f"For {top.column} “{top.where}”, {percent(top.complaint_share)} of reviews complain about "
        f"{top.theme}, against {percent(top.other_share)} elsewhere{more}."
    )


def _when(report: Report) -> str:
    found = report.found("trend")
    if found.empty:
        return "No theme's complaints have risen or fallen by more than chance."
    more = f"; {counted(len(found) - 1, 'other theme')} also changed" if len(found) > 1 else ""
    return f"{describe_change(report, next(found.itertuples()))}{more}."
