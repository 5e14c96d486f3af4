"""A column of dates. The order of day and month is settled once, for the whole column."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

import pandas as pd
from dateutil import parser

from absahub.errors import AbsahubError, unknown_name

ORDERS = ("dmy", "mdy", "ymd")
_YEARS = range(1970, 2100)
_YEAR_FIRST = re.compile(r"(?<![\d:])(\d{4})\s?[-/.年]\s?(\d\d?)(?:\s?[-/.月]\s?(\d\d?))?(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?)\s?[-/.]\s?(\d\d?)\s?[-/.]\s?(\d{4}|\d\d)(?!\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_NUMBER = re.compile(r"(\d{5,19})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# The unit, its name, and the longest time in days that it is used for.
_UNITS = [("D", "day", 27), ("W", "week", 110), ("M", "month", 1830), ("Q", "quarter", 5480)]


def read_dates(cells: Sequence[str], column: str, order: str | None = None) -> list[date | None]:
    """A cell that is no date gives None. A time, and its zone, are ignored."""
    if order is not None and order not in ORDERS:
        raise unknown_name("--date-order", order, ORDERS)
    distinct = list(dict.fromkeys(cells))
    order = order or _order_of(distinct, column)
    dates = {cell: _date(cell.strip(), order) for cell in distinct}
    if not any(dates.values()):
        raise AbsahubError(
            f"The column {column!r} holds no date: it has {max(distinct, key=bool)[:40]!r}. "
            "Give --date a column of dates, such as 2024-03-31."
        )
    return [dates[cell] for cell in cells]


def _order_of(cells: Sequence[str], column: str) -> str:
    found = [match for cell in cells if (match := _YEAR_LAST.search(cell))]
    day_first = next((m[0] for m in found if int(m[2]) <= 12 < int(m[1]) <= 31), None)
    month_first = next((m[0] for m in found if int(m[1]) <= 12 < int(m[2]) <= 31), None)
    if day_first and month_first:
        raise AbsahubError(
            f"The column {column!r} has the day first in {day_first!r}, but the month first in "
            f"{month_first!r}. Write its dates in one way, or give --date-order dmy or mdy to "
            "leave out those that do not fit."
        )
    either = (m[0] for m in found if int(m[1]) != int(m[2]))
    if not (day_first or month_first) and (unclear := next(either, None)):
        raise AbsahubError(
            f"Does the day or the month come first in {unclear!r}? No date in the column "
            f"{column!r} settles it. Give --date-order dmy or --date-order mdy."
        )
    return "dmy" if day_first else "mdy"


def _date(cell: str, order: str) -> date | None:
    with suppress(ValueError, OverflowError):
        found = _parse(cell, order)
        return found if found.year in _YEARS else None
    return None


def _parse(cell: str, order: str) -> date:
    if match := _NUMBER.fullmatch(cell):
        return _of_number(match[1])
    if match := _YEAR_LAST.search(cell):
        part = dict(zip(order, map(int, match.groups()), strict=True))
        century = 0 if part["y"] > 99 else 1900 if part["y"] >= 70 else 2000
        return date(century + part["y"], part["m"], part["d"])
    if match := _YEAR_FIRST.match(cell):
        return date(int(match[1]), int(match[2]), int(match[3] or 1))
    if match := _MONTH_AND_YEAR.fullmatch(cell):
        return date(int(match[2]), int(match[1]), 1)
    return _of_words(cell[:100])


def _of_number(digits: str) -> date:
    """A spreadsheet's count of days, 20240331, or Unix time in seconds or any finer unit."""
    if len(digits) == 5:
        return _SPREADSHEET_EPOCH + timedelta(int(digits))
    if len(digits) in (8, 14):
        return date.fromisoformat(digits[:8])
    if len(digits) in (9, 10, 12, 13, 16, 19):
        return date(1970, 1, 1) + timedelta(seconds=int(digits[: 9 + len(digits) % 3]))
    raise ValueError(digits)


def _of_words(cell: str) -> date:
    """With two defaults, since the parser fills in whatever "3 weeks ago" lacks."""
    with warnings.catch_warnings(action="ignore"):
        one, other = (
            parser.parse(cell, default=default, fuzzy=True, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 1))
        )
    if one != other:
        raise ValueError(cell)
    return one


def periods_of(dates: pd.Series) -> tuple[pd.Series, str]:
    """Each date's period, in a form that sorts, and the unit. A week goes by its Monday."""
    first, last = dates.quantile([0.01, 0.99])  # a stray date does not choose the unit
    fitting = (unit for unit in _UNITS if (last - first).days <= unit[2])
    code, name, _ = next(fitting, ("Y", "year", 0))
    periods = dates.dropna().dt.to_period(code)
    labels = periods.dt.start_time.dt.strftime("%Y-%m-%d") if code == "W" else periods.astype(str)
    return labels.reindex(dates.index).rename("period"), name
