"""A column of dates, and the periods that trends are counted in.

The order of day, month and year, and the language of the months, are settled for the whole column.
Nothing is guessed from a single cell.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

import pandas as pd
from babel.dates import get_month_names

from absahub.errors import AbsahubError, unknown_name

ORDERS = ("dmy", "mdy", "ymd")
_LANGUAGES = (
    "en de fr es pt it nl sv da nb fi is pl cs sk sl hr sr sr_Latn hu ro bg el ru uk lt lv et ca "
    "eu gl ga cy tr id ms fil sw af ar he hi"
)
_YEARS = range(1970, 2100)
_UNREAD_SHARE = 0.2  # of the different cells with a digit
_FEW_REVIEWS = 20
_SPREADSHEET_EPOCH = date(1899, 12, 30)

_TIME = re.compile(
    r"(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s?[ap]\.?m\b\.?)?( ?[+-]\d\d:?\d\d| utc| gmt)?"
)
_NUMBER = re.compile(r"\d{5,19}([.,]\d+)?|\d[.,]\d+e\+?\d\d?")
_YEAR_FIRST = re.compile(r"(?<![\d./])(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?![\d/])")
_THREE_NUMBERS = [
    re.compile(rf"(?<!\d)(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{{{year}}})(?!\d)") for year in (4, 2)
]
_DAY, _YEAR = r"(?<!\d)(?P<d>\d\d?)(?:st|nd|rd|th|er|o)?", r"(?P<y>\d{4}|\d\d(?![.h]\d))(?!\d)"
_MONTH, _GAP = r"(?<![^\W\d])(?P<m>[^\W\d]{3,}+)", r"[-/.,' ]*(?:(?:de|del|of) |d')?"
_WITH_MONTH = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<y>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}(?!\d)",
        f"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
        f"{_MONTH}{_GAP}{_DAY}[-/., ]+{_YEAR}",
        rf"^\D*{_MONTH}{_GAP}(?P<y>\d{{4}})\D*$",
        r"^(?P<y>\d{4})[-/.年](?P<m>\d\d?)月?$",
        r"^(?P<m>\d\d?)[-/.](?P<y>\d{4})$",
    )
]
# With the longest time in days that it is used for. pandas knows a unit by its first letter.
_UNITS = [("day", 27), ("week", 110), ("month", 1830), ("quarter", 5480)]


def read_dates(cells: Sequence[str], column: str, order: str | None = None) -> list[date | None]:
    """A cell that is no date gives None. A time, and its zone, are ignored."""
    if order is not None and order not in ORDERS:
        raise unknown_name("--date-order", order, ORDERS)
    folded = {cell: " ".join(_TIME.sub(" ", _fold(cell)).split()) for cell in dict.fromkeys(cells)}
    texts = list(dict.fromkeys(folded.values()))
    months = _month_numbers(texts, column)
    dates = {text: _unambiguous_date(text, months) for text in texts}
    numeric = {text: m for text in texts if not dates[text] and (m := _three_numbers(text))}
    _check_not_half_converted(dates, numeric, column)
    chosen = order or _order_of(list(numeric.values()), column)
    dates |= {text: _date(**_fields(match, chosen)) for text, match in numeric.items()}

    dated = [text for text in texts if re.search(r"\d", text)]
    unread = [text for text in dated if not dates[text] and not (order and text in numeric)]
    if not any(dates.values()) or len(unread) > _UNREAD_SHARE * len(dated) + 1:
        example = next((cell for cell in cells if folded[cell] in unread[:1]), max(cells, key=bool))
        cause = "many cells in no known format" if any(dates.values()) else "no date"
        raise AbsahubError(
            f"The column {column!r} holds {cause}: it has {example[:40]!r}. "
            "Give --date a column of dates, such as 2024-03-31."
        )
    return [dates[folded[cell]] for cell in cells]


def _fold(text: str) -> str:
    """In lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text[:200].casefold().replace("’", "'"))
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", letters))


def _date(y: int, m: int, d: int) -> date | None:
    with suppress(ValueError):
        return date(y, m, d) if y in _YEARS else None
    return None


def _year(digits: str) -> int:
    return int(digits) + (0 if len(digits) > 2 else 1900 if int(digits) >= 70 else 2000)


def _unambiguous_date(text: str, months: Mapping[str, int]) -> date | None:
    if _NUMBER.fullmatch(text):
        return _of_number(int(float(text.replace(",", "."))))
    if match := _YEAR_FIRST.search(text):
        return _date(*map(int, match.groups()))
    for pattern in () if _THREE_NUMBERS[0].search(text) else _WITH_MONTH:
        if (match := pattern.search(text)) and (match["m"] in months or match["m"].isdecimal()):
            month = months.get(match["m"]) or int(match["m"])
            return _date(_year(match["y"]), month, int(match.groupdict().get("d", 1)))
    return None


def _of_number(number: int) -> date | None:
    """A spreadsheet's count of days, 20240331, or Unix time in seconds or any finer unit."""
    digits = str(number)
    if len(digits) in (8, 14):
        return _date(int(digits[:4]), int(digits[4:6]), int(digits[6:8]))
    if len(digits) == 5:
        return _date(*(_SPREADSHEET_EPOCH + timedelta(number)).timetuple()[:3])
    if len(digits) in (9, 10, 12, 13, 16, 19):
        seconds = int(digits[: 9 + len(digits) % 3])
        return _date(*(date(1970, 1, 1) + timedelta(seconds=seconds)).timetuple()[:3])
    return None


@cache
def _month_names(language: str) -> dict[str, set[int]]:
    """The months that each name may stand for, however far it is cut short."""
    months = defaultdict(set)
    for width in ("wide", "abbreviated"):
        for context in ("format", "stand-alone"):
            for number, written in get_month_names(width, context, language).items():
                name = max(re.split(r"\W", _fold(written)), key=len)  # "de març" is "marc"
                for length in range(3, len(name) + 1):
                    months[name[:length]].add(number)
    return months


def _month_numbers(texts: Sequence[str], column: str) -> dict[str, int]:
    """Each word is read in the language that knows most of the column's months."""
    matches = (next(filter(None, (p.search(text) for p in _WITH_MONTH)), None) for text in texts)
    words = Counter(match["m"] for match in matches if match and not match["m"].isdecimal())
    if not words:
        return {}
    languages = [_month_names(language) for language in _LANGUAGES.split()]
    fits = [float(sum(words[word] for word in words if word in names)) for names in languages]
    fits[0] += 0.5  # English wins a tie: "mar" is also the start of the Finnish November
    months = {}
    for word in words:
        knowing = [(fit, n[word]) for fit, n in zip(fits, languages, strict=True) if word in n]
        best = max((fit for fit, _ in knowing), default=0)
        numbers = {number for fit, own in knowing if fit == best for number in own}
        if len(numbers) > 1:
            raise AbsahubError(
                f"In the column {column!r}, {word!r} could be month {min(numbers)} or "
                f"{max(numbers)}, depending on the language. Write the dates as 2024-03-31."
            )
        if numbers:
            months[word] = numbers.pop()
    return months


def _three_numbers(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _THREE_NUMBERS)), None)


def _fields(match: re.Match[str], order: str) -> dict[str, int]:
    written = zip(order, match.group(1, 3, 4), strict=True)
    return {name: _year(digits) if name == "y" else int(digits) for name, digits in written}


def _order_of(matches: Sequence[re.Match[str]], column: str) -> str:
    read = {order: [_date(**_fields(match, order)) for match in matches] for order in ORDERS}
    pairs = list(zip(matches, read["dmy"], read["mdy"], strict=True))
    day_first = next((match[0] for match, dmy, mdy in pairs if dmy and not mdy), None)
    month_first = next((match[0] for match, dmy, mdy in pairs if mdy and not dmy), None)
    if day_first and month_first:
        raise AbsahubError(
            f"The column {column!r} has the day first in {day_first!r}, but the month first in "
            f"{month_first!r}. Write its dates in one way, or give --date-order dmy or mdy to "
            "leave out those that do not fit."
        )
    if _year_may_be_first(matches, read["ymd"]):
        raise AbsahubError(
            f"Does the year come first or last in {matches[0][0]!r}? The dates in the column "
            f"{column!r} do not settle it. Give --date-order ymd, dmy or mdy."
        )
    either = (match[0] for match, dmy, mdy in pairs if dmy != mdy)
    if not (day_first or month_first) and (unclear := next(either, None)):
        raise AbsahubError(
            f"Does the day or the month come first in {unclear!r}? No date in the column "
            f"{column!r} settles it. Give --date-order dmy or --date-order mdy."
        )
    return "dmy" if day_first else "mdy"


def _year_may_be_first(matches: Sequence[re.Match[str]], as_ymd: Sequence[date | None]) -> bool:
    """Reviews cover a few years but most days of the month, so years take the fewer values."""
    if sum(map(bool, as_ymd)) <= (1 - _UNREAD_SHARE) * len(matches):
        return False
    firsts, lasts = ({int(match[group]) for match in matches} for group in (1, 4))
    is_dashed = matches[0][2] == "-"
    return len(firsts) < len(lasts) + is_dashed or lasts == {1}


def _check_not_half_converted(
    dates: Mapping[str, date | None], numeric: Mapping[str, re.Match[str]], column: str
) -> None:
    """A spreadsheet that expects the other order swaps what it can, and leaves the rest as text."""
    converted = [day for day in dates.values() if day]
    left = [max(int(match[1]), int(match[3])) > 12 for match in numeric.values()]
    if min(len(converted), len(left)) >= 3 and all(left) and all(d.day <= 12 for d in converted):
        raise AbsahubError(
            f"The column {column!r} has two formats: dates such as {next(iter(numeric))!r} are "
            "text, and those up to the 12th are not. A spreadsheet has probably swapped their day "
            "and month. Use the export as it was before it was opened."
        )


def periods_of(dates: pd.Series) -> tuple[pd.Series, str]:
    """Each date's period, in a form that sorts, and the unit. A week goes by its Monday."""
    first, last = dates.quantile([0.01, 0.99])  # a stray date does not choose the unit
    units = _UNITS[2:] if (dates.dropna().dt.day == 1).all() else _UNITS  # only months are given
    fitting = (name for name, longest in units if (last - first).days <= longest)
    name = next(fitting, "year")
    return period_labels(dates.dropna(), name).reindex(dates.index).rename("period"), name


def period_labels(dates: pd.Series, unit: str) -> pd.Series:
    periods = dates.dt.to_period(unit[0].upper())
    return periods.dt.start_time.dt.strftime("%Y-%m-%d") if unit == "week" else periods.astype(str)


def period_days(period: str, unit: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and the last day of one of `periods_of`."""
    whole = pd.Period(period, unit[0].upper())
    return whole.start_time, whole.end_time.normalize()


def full_periods(sizes: pd.Series) -> pd.Index:
    """Those of the periods in its index that have enough reviews for a share to mean something."""
    return sizes.index[sizes >= min(_FEW_REVIEWS, sizes.max() / 4)]
