"""The fields that our own JSON and Parquet files have only for some corpora."""

from collections.abc import Mapping
from typing import Any, get_args

from absahub.dataset_scripts.entries import Entry
from absahub.errors import AbsahubError
from absahub.records import Opinion, QuotedOpinion, Unlabelled

_KINDS = get_args(Unlabelled)
_QUOTED = tuple(QuotedOpinion.__annotations__)


def with_category(opinion: Opinion, category: object) -> Opinion:
    if not isinstance(category, str | None):
        raise AbsahubError(f"the category is {category!r:.60}; it must be a name.")
    if category:
        opinion["category"] = category
    return opinion


def fill_optional(entry: Entry, record: Mapping[str, Any]) -> None:
    unlabelled, quoted = record.get("unlabelled"), record.get("quoted")
    if isinstance(unlabelled, list):
        if any(kind not in _KINDS for kind in unlabelled):
            raise AbsahubError(
                f"unlabelled is {unlabelled!r:.80}. It may list only {', '.join(_KINDS)}."
            )
        entry.unlabelled = unlabelled
    if isinstance(quoted, list) and all(map(_is_quoted, quoted)):  # or else the user's own column
        entry.quoted = quoted


def _is_quoted(item: object) -> bool:
    return (
        isinstance(item, dict)
        and item.keys() == set(_QUOTED)
        and all(isinstance(value, str | None) for value in item.values())
    )
