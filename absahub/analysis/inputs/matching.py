"""Which reviews two exports share, and which were edited. It works on hashes, which are stored."""

import re
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd

from absahub.analysis.inputs.repeats import is_long
from absahub.tables.rows import fold

# `fold` leaves no space in the name of a user's column.
_TEXT, _LONG, _ID, _DAY = " text", " long", " id", " day"
_ID_NAME = re.compile(
    r"(review|response|comment|feedback|submission|ticket)(id|no|number|url)|id|uuid|guid"
)
_FEWEST_ANCHORS, _LEAST_ANCHOR_SHARE = 3, 0.1


class Matches(NamedTuple):
    """Each has a row for a pair of reviews, with their indices under `old` and `new`."""

    same: pd.DataFrame
    edited: pd.DataFrame  # the same id, and another text
    likely_edited: pd.DataFrame  # no id, and only the text differs


def review_hashes(
    texts: Sequence[str], cells: pd.DataFrame, days: pd.Series | None
) -> pd.DataFrame:
    """A row for each review. `cells` are those beside its text."""
    columns = {fold(name): own.map(_plain) for name, own in cells.items()}
    ids = (n for n, own in columns.items() if _ID_NAME.fullmatch(n) and own.is_unique and all(own))
    if name := next(ids, None):
        columns[_ID] = columns.pop(name)
    if days is not None:
        columns[_DAY] = days.map(str)
    columns[_TEXT] = [" ".join(text.split()) for text in texts]
    table = pd.DataFrame({name: _hashed(own) for name, own in columns.items()}, cells.index)
    return table.assign(**{_LONG: np.fromiter(map(is_long, texts), np.int64)})


def _plain(cell: str) -> str:
    """pandas writes 5 as "5.0" once its column has an empty cell."""
    return cell.strip().removesuffix(".0")


def _hashed(cells: Iterable[str]) -> np.ndarray:
    digests = (blake2b(cell.encode(errors="replace"), digest_size=8).digest() for cell in cells)
    return np.frombuffer(b"".join(digests), "<i8")


def match_reviews(old: pd.DataFrame, new: pd.DataFrame, group_by: Collection[str] = ()) -> Matches:
    """Forty people who wrote "Terrible service." in both are forty pairs."""
    shared = [name for name in new if name in old and name not in (_TEXT, _LONG)]
    fixed = [name for name in shared if name == _DAY or name in map(fold, group_by)]
    nothing = _pairs(old[:0], new[:0], [_TEXT])
    if _ID in shared:
        by_id = _pairs(old, new, [_ID])
        is_same = _agree(old, new, by_id, [_TEXT])
        # Else the ids only number the rows, and each export starts again.
        if 2 * _agree(old, new, by_id, [_TEXT, *fixed]).sum() >= len(by_id):
            return Matches(by_id[is_same], by_id[~is_same], nothing)
        shared.remove(_ID)

    # A long text that each export has once is one review. Such pairs show which columns, such as
    # a count of votes, change from one export to the next.
    long = [own[own[_LONG] > 0].drop_duplicates(_TEXT, keep=False) for own in (old, new)]
    anchors = _pairs(long[0], long[1], [_TEXT, *fixed])
    if len(anchors) >= max(_FEWEST_ANCHORS, _LEAST_ANCHOR_SHARE * min(map(len, long))):
        shared = [name for name in shared if _agree(old, new, anchors, [name]).all()]
    rest = _pairs(old.drop(anchors["old"]), new.drop(anchors["new"]), [_TEXT, *shared])
    same = pd.concat([anchors, rest])
    # Unrelated exports share "Good" too. A real overlap would have had its part of long texts.
    if not new[_LONG][same["new"]].any() and len(same) * new[_LONG].mean() >= 0.5:
        return Matches(nothing, nothing, nothing)
    if not shared:
        return Matches(same, nothing, nothing)
    old, new = (
        own.drop_duplicates(shared, keep=False).drop(same[side], errors="ignore")
        for own, side in ((old, "old"), (new, "new"))
    )
    return Matches(same, nothing, _pairs(old, new, shared))


def _pairs(old: pd.DataFrame, new: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The n-th row with given values in one goes with the n-th in the other."""

    def numbered(table: pd.DataFrame, side: str) -> pd.DataFrame:
        keys = table[columns].set_axis(range(len(columns)), axis=1)
        return keys.assign(nth=table.groupby(columns).cumcount(), **{side: table.index})

    return numbered(old, "old").merge(numbered(new, "new"))[["old", "new"]]


def _agree(
    old: pd.DataFrame, new: pd.DataFrame, pairs: pd.DataFrame, columns: list[str]
) -> np.ndarray:
    before, after = old.loc[pairs["old"], columns], new.loc[pairs["new"], columns]
    return (before.to_numpy() == after.to_numpy()).all(axis=1)
