"""A column of ratings, on whatever scale, without the codes that stand for no answer."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from absahub.errors import AbsahubError

_NUMBER = re.compile(r"(?:(?<!\w)[+-])?(?:\d+(?:[.,]\d+)?|(?<!\w)\.\d+)(?:e[+-]?\d+)?")
_OUT_OF = re.compile(r"\s*(?:stars?\s*)?(?:/|out of|of|von|sur|de|su|van|av|z|из)\s*")
_STARS = re.compile(r"((?:[★⭐*]\ufe0f?)+)(½?)☆*")
_NO_ANSWER = re.compile(
    r"^\W*(n\.?/?a\.?|nan|null|none|nil|inf|k\.?a\.?)?\W*$|\bn/a\b|missing|unknown|unsure|skipped"
    r"|refus|unrated|n.?t know|not (sure|applicable|rated|answered)|no (answer|opinion|rating|resp)"
    r"|^#[a-z]|^err:"  # a spreadsheet's error, such as #DIV/0!
    r"|prefer not|rather not|n.?t (say|apply)|keine angabe|wei(ß|ss) nicht|sais? pas|no sabe"
)
_CODES = (66, 77, 88, 97, 98, 99)
_LONG_CODES = (777, 888, 997, 998, 999)
_SCALES = (5, 10, 100, 1000)
_STRAY_SHARE = 0.05  # so many cells may be typing mistakes
_ENOUGH_TO_SEE_GAPS = 10


def read_ratings(cells: Sequence[str], column: str) -> np.ndarray:
    """NaN stands for a cell that is no rating."""
    cells = [cell.strip().lower().replace("−", "-") for cell in cells]
    read = {cell: _rating(cell) for cell in set(cells)}
    ratings, tops = np.array([read[cell] for cell in cells]).reshape(-1, 2).T
    unread = {cell for cell in read if np.isnan(read[cell][0]) and not _NO_ANSWER.search(cell)}
    if np.isnan(ratings).all():
        raise AbsahubError(
            f"The column {column!r} holds no rating: it has {max(cells, key=bool)[:40]!r}. "
            "Give --rating a column of numbers, such as 1 to 5."
        )
    # Such cells are often the ends of the scale, and every figure would be wrong without them.
    if (words := Counter(c for c in cells if c in unread)).total() > _STRAY_SHARE * len(cells) + 1:
        raise AbsahubError(
            f"The column {column!r} has {words.total():,} cells such as "
            f"{words.most_common(1)[0][0][:40]!r}, whose place on the scale is unknown. Write "
            "each as a number, or leave it empty if it is no rating."
        )
    if stated := Counter(tops[tops > 0]):  # 8/10 among fifths is 4
        ratings = np.where(tops > 0, ratings / tops * stated.most_common(1)[0][0], ratings)
    bottom, top = _scale(ratings[~np.isnan(ratings)])
    return np.where((bottom <= ratings) & (ratings <= top), ratings, np.nan)


def _rating(cell: str) -> tuple[float, float]:
    """The rating, and what it is out of if the cell says. Words round one number are its label."""
    if match := _STARS.fullmatch(cell):
        return len(match[1].replace("\ufe0f", "")) + len(match[2]) / 2, np.nan
    found = [] if _NO_ANSWER.search(cell) else list(_NUMBER.finditer(cell.replace("½", ".5")))
    numbers = [float(match[0].replace(",", ".")) for match in found]
    if len(numbers) == 1:
        return numbers[0], np.nan
    is_fraction = len(found) == 2 and _OUT_OF.fullmatch(cell, found[0].end(), found[1].start())
    return (numbers[0], numbers[1]) if is_fraction and numbers[0] <= numbers[1] else (np.nan,) * 2


def _scale(ratings: np.ndarray) -> tuple[float, float]:
    """The ends of the scale. Surveys write 9, 99 or -1 beyond them for "no answer"."""
    ratings = ratings[(np.abs(ratings) <= _SCALES[-1]) & ~np.isin(ratings, _LONG_CODES)]
    for codes, highest in ((_CODES, 20), ((8, 9), 5), ((9,), 7)):
        rest = ratings[~np.isin(ratings, codes)]
        is_clear = codes == _CODES or len(rest) >= max(_ENOUGH_TO_SEE_GAPS, len(ratings) / 2)
        if rest.size and is_clear and (rest > highest).mean() <= _STRAY_SHARE * (codes == _CODES):
            ratings = rest
    limit = next(top for top in _SCALES if (ratings > top).sum() <= _STRAY_SHARE * len(ratings))
    top = ratings[ratings <= limit].max(initial=0)
    below = ratings[(ratings < 0) & (ratings >= -max(top, _SCALES[0]))]
    # A scale that has negative values is roughly symmetric, and has no hole round zero.
    is_centred = below.size and (
        -top in below
        or (0 in ratings and below.min() <= -top / 2 and below.max() >= -max(top / 4, 1))
        or below.size > len(ratings) / 2
    )
    return below.min() if is_centred else 0, top
