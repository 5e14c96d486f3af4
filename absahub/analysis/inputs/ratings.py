"""A column of ratings."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from absahub.errors import AbsahubError

_NUMBER = r"(\d{1,3}(?:[.,]\d+)?)"
_RATING = re.compile(
    rf"(?:rated|rating:?)?\s*{_NUMBER}\s*(?:(?:/|out of|of)\s*{_NUMBER})?[\s-]*"
    r"(?:stars?|points?|[*★⭐]\ufe0f?)?(?:\s*out of \d+)?",
    re.IGNORECASE,
)
_STARS = re.compile(r"((?:[★⭐*]\ufe0f?)+)(½?)☆*")
_SCALES = (5, 10, 100, 1000)
_STRAYS = 0.05  # up to this share may lie past the scale's top, as a 99 for "no answer" does


def read_ratings(cells: Sequence[str], column: str) -> np.ndarray:
    """NaN stands for a cell that is no rating."""
    read = {cell: _rating(cell.strip()) for cell in set(cells)}
    ratings, tops = np.array([read[cell] for cell in cells]).reshape(-1, 2).T
    if stated := Counter(tops[tops > 0]):  # 8/10 among fifths is 4
        ratings = np.where(tops > 0, ratings / tops * stated.most_common(1)[0][0], ratings)
    if not (known := ratings[~np.isnan(ratings)]).size:
        raise AbsahubError(
            f"The column {column!r} holds no rating: it has {max(cells, key=bool)[:40]!r}. "
            "Give --rating a column of numbers, such as 1 to 5."
        )
    top = next(top for top in _SCALES if (known > top).mean() <= _STRAYS)
    return np.where(ratings <= top, ratings, np.nan)


def _rating(cell: str) -> tuple[float, float]:
    """The rating, and what it is out of if the cell says."""
    if match := _STARS.fullmatch(cell):
        return len(match[1].replace("\ufe0f", "")) + len(match[2]) / 2, np.nan
    if match := _RATING.fullmatch(cell):
        rating, top = (float((number or "nan").replace(",", ".")) for number in match.groups())
        if not rating > top:
            return rating, top
    return np.nan, np.nan
