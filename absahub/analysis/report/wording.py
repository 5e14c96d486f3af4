"""A report's findings, in plain sentences."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from babel import Locale

from absahub.analysis.findings import smallest_gaps
from absahub.analysis.inputs.dates import period_days
from absahub.analysis.report.content import Report
from absahub.analysis.report.links import COMPLAINT, PRAISE, link
from absahub.analysis.study import Study
from absahub.analysis.themes.files import ANY, GENERAL
from absahub.analysis.themes.labels import SAMPLE
from absahub.analysis.themes.shares import expected_error
from absahub.stats.proportions import wilson_interval
from absahub.text.languages import ENGLISH

HEADLINES = 5
_NOTABLY_UNSAMPLED = 0.25
_NAMED = 3  # themes or groups in one sentence
_TOO_THIN = 0.35  # a gap in shares. Where only larger ones could be found, nothing can be said.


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


def theme_name(theme: str) -> str:
    return "any theme" if theme == ANY else theme


def describe_languages(languages: pd.Series, model: str | None) -> str | None:
    counts = languages[languages != ENGLISH].value_counts()
    if counts.empty:
        return None
    names = [f"{n:,} in {Locale('en').languages.get(code, code)}" for code, n in counts.items()]
    rest = [f"{counts[_NAMED:].sum():,} in others"] * (len(counts) > _NAMED)
    reader = f" The model {model} read those." if model else ""
    return (
        f"Not in English: {counts.sum():,} of {counted(len(languages), 'review')} "
        f"({', '.join(names[:_NAMED] + rest)}).{reader}"
    )


def describe_gap(report: Report, finding: Any) -> str:
    if finding.direction == "varies":
        return _describe_variation(report, finding)
    opening, group = (
        f"For {finding.column} “{finding.where}”,",
        in_group(report, finding.column, finding.where),
    )
    here, elsewhere = _figures(finding, group, group | {"outside": "group"})
    if finding.measure == "rating":
        return f"{opening} the average rating is {here}, against {elsewhere} elsewhere"
    about = "something" if finding.theme == ANY else finding.theme
    return f"{opening} {here} of reviews complain about {about}, against {elsewhere} elsewhere"


def in_group(report: Report, column: str, group: str) -> dict[str, Any]:
    return {f"group{list(report.study.groups).index(column)}": group}


def _figures(finding: Any, here: dict[str, Any], elsewhere: dict[str, Any]) -> tuple[str, str]:
    """A finding's own figure, and that of the other reviews."""
    if finding.measure == "rating":
        own = {"rating": "rated"}
        first, second = f"{finding.rating:.1f}", f"{finding.other_rating:.1f}"
    else:
        own = {"theme": finding.theme, "side": COMPLAINT}
        first, second = percent(finding.complaint_share), percent(finding.other_share)
    return link(first, **own, **here), link(second, **own, **elsewhere)


def _describe_variation(report: Report, finding: Any) -> str:
    """The range is among the larger half of the groups, whose figures are the surer."""
    study, is_rating = report.study, finding.measure == "rating"
    values = study.reviews["rating"] if is_rating else study.weights(ANY, -1)
    table = values.groupby(study.groups[finding.column]).agg(["mean", "count"])
    means = table["mean"][table["count"] >= table["count"].median()]
    spell = "{:.1f}".format if is_rating else percent
    own = {"rating": "rated"} if is_rating else {"side": COMPLAINT}
    least, most = (
        f"{link(spell(means[g]), **own, **in_group(report, finding.column, g))} for “{g}”"
        for g in (means.idxmin(), means.idxmax())
    )
    return (
        f"The {'average rating' if is_rating else 'share of reviews that complain'} differs by "
        f"{finding.column}, from {least} to {most}"
    )


def describe_change(report: Report, finding: Any) -> str:
    """Where praise moved the same way, people may only be writing more, or less, about it."""
    assert report.study.periods
    periods, unit = report.study.periods
    sign = 1 if finding.direction in ("more", "higher") else -1
    verb, start = "rose" if sign > 0 else "fell", period_name(finding.where, unit)
    is_lasting = pd.isna(finding.until)
    when = (
        f"starting about {start}"
        if is_lasting
        else f"{'on' if unit == 'day' else 'in'} {start}, and then went back"
    )
    first, last = (day.date() for day in period_days(finding.where, unit))
    days = {"since": first, "until": None if is_lasting else last}
    other_days = days | {"outside": "dates"}
    during, otherwise = _figures(finding, days, other_days)
    if finding.measure == "rating":
        return f"The average rating {verb} from {otherwise} to {during}, {when}"
    praised, is_any = report.study.weights(finding.theme, 1), finding.theme == ANY
    is_after = (
        periods.dropna() >= finding.where if is_lasting else periods.dropna() == finding.where
    )
    before, after = praised.groupby(is_after).mean()
    sentence = (
        f"Complaints {'of any kind' if is_any else f'about {finding.theme}'} {verb} from "
        f"{otherwise} of reviews to {during}, {when}"
    )
    if sign * (after - before) > abs(finding.complaint_share - finding.other_share) / 2:
        praise_link = partial(link, theme=finding.theme, side=PRAISE)
        change = (
            f"{praise_link(percent(before), **other_days)} to {praise_link(percent(after), **days)}"
        )
        sentence += f", but praise {verb} too ({change})"
    return sentence


def describe_no_finding(report: Report, column: str | None = None) -> str:
    """For a group column, or else over time. It never says "no gap" where none could be seen."""
    study, over_time = report.study, column is None
    key = study.periods[0] if study.periods and over_time else study.groups[column]
    question = "have changed over time" if over_time else f"differ by {column}"
    unit = study.periods[1] if study.periods and over_time else column
    if key.nunique() < 2:
        return f"All reviews are of one {unit}, so it is unknown whether complaints {question}."
    gaps, unstratified = (
        smallest_gaps(key, languages, since=over_time)
        for languages in (study.reviews["language"], pd.Series(ENGLISH, key.index))
    )
    seen = gaps[gaps <= _TOO_THIN]
    if seen.empty or (not over_time and key.isin(seen.index).mean() < 0.5):
        shared = " in a shared language" * bool(unstratified.median() < 0.7 * gaps.median())
        return f"There are too few reviews{shared} to tell whether complaints {question}."
    what = "change in complaints over time" if over_time else f"gap in complaints by {column}"
    points = math.ceil(100 * (seen.min() if over_time else seen.max()))
    sentence = (
        f"No {what} is more than chance would give, though one of under "
        f"{counted(points, 'percentage point')} could be missed"
    )
    if not over_time and len(seen) < len(gaps):
        sentence += (
            f"; for {len(gaps) - len(seen):,} of the {len(gaps):,}, too few reviews can be compared"
        )
    return f"{sentence}."


def headlines(report: Report) -> list[str]:
    """As all sentences here, they hold links, which `plain` takes out."""
    if report.study.is_empty:
        return [
            "No opinion was found. Check that the text column is the right one, and that the "
            "model knows this language and subject."
        ]
    return list(islice(filter(None, _sentences(report)), HEADLINES))


def _sentences(report: Report) -> Iterator[str | None]:
    """The answers to what was asked, then others to fill the places that are left."""
    study, ranked = report.study, report.ranked
    yield _commonest(
        report,
        "complaint",
        "The commonest complaint is about",
        "The commonest complaints are about",
    )
    yield _cost(report) if "rating" in study.reviews else None
    yield _where(report) if len(study.groups.columns) else None
    yield _when(report) if study.periods else None
    yield _commonest(report, "praise", "The most praise goes to", "The most praise goes to")
    whole = next(study.shares(any_theme=True).itertuples())
    yield (
        f"Of {link(counted(whole.reviews, 'review'))}, "
        f"{link(percent(whole.complaint_share), side=COMPLAINT)} complain about something and "
        f"{link(percent(whole.praise_share), side=PRAISE)} praise something."
    )
    disliked = list(ranked["theme"][ranked["complaint_share"] > ranked["praise_share"]][:_NAMED])
    yield f"Complaints outnumber praise for {_join(disliked) if disliked else 'no theme'}."
    if report.accuracy.empty:
        yield "These are a model's readings, which nobody has checked yet: labels.csv has a sample."
    else:
        yield report.interval_note


def _join(items: Sequence[str]) -> str:
    """With a comma before the last, since a theme's name may have an "and" of its own."""
    return ", and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def describe_intervals(study: Study, accuracy: pd.DataFrame, unsampled: float) -> str:
    """One line on what the intervals allow for, and on what checking would gain."""
    if len(accuracy):
        checked = counted(accuracy["checked"].max(), "review")
        note = f"Shares and their intervals are corrected by the {checked} that a person checked."
        if unchecked := [name for name in study.given_themes if name not in set(accuracy["theme"])]:
            note += f" Nobody has checked {_join(unchecked)} yet."
        if unsampled >= _NOTABLY_UNSAMPLED:
            note += " Few of the newer reviews are checked, so the intervals are wider."
            note += " Check some new reviews to narrow them."
        return note
    opening = "The intervals allow for the mistakes that the model makes on other people's reviews."
    if not (size := len(study.reviews)):
        return opening
    top = next(study.shares().itertuples())
    sure = 1 / (1 / size + expected_error(size))
    low, high = map(float, wilson_interval(top.complaint_share * sure, sure))
    return (
        f"{opening} Checking {counted(min(SAMPLE, size), 'review')} in labels.csv would narrow "
        f"that of {top.theme} from {percent(top.complaint_low)}–{percent(top.complaint_high)} to "
        f"about {percent(low)}–{percent(high)}."
    )


def _is_ahead(values: pd.DataFrame) -> list[bool]:
    """Whether each of these descending values, given with its bounds, is surely above the next.

    The two margins that face each other are combined as in Newcombe's interval for a difference.
    """
    value, low, high = values.to_numpy(float).T
    return list(value[:-1] - value[1:] > np.hypot((value - low)[:-1], (high - value)[1:]))


def _commonest(report: Report, side: str, one: str, several: str) -> str:
    """General remarks say nothing of what to mend, so they lead only if there is no other."""
    share, table, ranked = f"{side}_share", report.study.by_theme, report.ranked
    found = ranked[ranked[share] > 0].sort_values(share, ascending=False, kind="stable")
    if found.empty:
        return f"No {side} was found{' that fits a theme' * bool(table[share].any())}."
    found = found[found["theme"] != GENERAL] if len(found) > 1 else found
    is_ahead = [*_is_ahead(found[[share, f"{side}_low", f"{side}_high"]]), True]
    top, leaders = found[:_NAMED], is_ahead.index(True) + 1
    shares = zip(top["theme"], top[share], strict=True)
    figures = {theme: link(percent(own), theme=theme, side=side) for theme, own in shares}
    named, first = [f"{theme} ({own})" for theme, own in figures.items()], next(iter(figures))
    if leaders == 1:
        opening = f"{one} {first}, in {figures[first]} of reviews"
    else:
        named[0] = f"{named[0][:-1]} of reviews)"
        opening = f"{several} {_join(named[:leaders])}, which are too close to rank"
    rest = named[leaders:]
    order = ", in no sure order" * (len(rest) > 1 and not is_ahead[1])
    return f"{opening}{f', followed by {_join(rest)}{order}' if rest else ''}."


def _cost(report: Report) -> str:
    if report.effects.empty:
        return "There are too few rated reviews with a complaint to tell what each theme costs."
    clear = report.effects[report.effects["high"] < 0].sort_values("cost", kind="stable")
    if clear.empty:
        return "No theme's complaints clearly go with lower ratings."
    clear = clear[clear["theme"] != GENERAL] if len(clear) > 1 else clear
    costs = clear[["effect", "high", "low"]].mul(-clear["cost"] / clear["effect"], axis=0)
    leaders = clear[: min([*_is_ahead(costs), True].index(True) + 1, _NAMED)]

    def figure(line: Any) -> str:
        return link(f"{-line.effect:.1f}", theme=line.theme, side=COMPLAINT, rating="rated")

    stars = _join(list(map(figure, leaders.itertuples())))
    each = "each goes" if len(leaders) == 1 else "they go"
    sentence = (
        f"Complaints about {_join(list(leaders['theme']))} weigh most on the average rating: "
        f"{each} with {stars} fewer {report.unit}"
    )
    worst = next(clear.nsmallest(1, "effect").itertuples())
    if round(worst.effect, 1) < round(leaders["effect"].min(), 1):
        sentence += f", though one about {worst.theme} goes with {figure(worst)} fewer"
    return f"{sentence}."


def _where(report: Report) -> str:
    if (found := report.found("group")).empty:
        return " ".join(describe_no_finding(report, column) for column in report.study.groups)
    more = f"; {len(found)} gaps in all are more than chance" if len(found) > 1 else ""
    return f"{describe_gap(report, next(found.itertuples()))}{more}."


def _when(report: Report) -> str:
    if (found := report.found("trend")).empty:
        return describe_no_finding(report)
    more = f"; {len(found)} changes in all are more than chance" if len(found) > 1 else ""
    return f"{describe_change(report, next(found.itertuples()))}{more}."
