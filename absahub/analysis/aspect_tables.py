"""The tables of mentions and of aspects, which every analysis has."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absahub.analysis.digest import Digest
from absahub.analysis.mentions import Mention
from absahub.analysis.names import Wanted
from absahub.dataset_scripts import InputRows
from absahub.inference.writers import as_text, csv_table, kept_names
from absahub.store.jobs import Outcome
from absahub.tables.columns import cell_text

MENTIONS, SKIPPED, SUMMARY, BY_GROUP = FILES = (
    "mentions.csv",
    "skipped.csv",
    "summary.csv",
    "summary-by-group.csv",
)
_MENTION_COLUMNS = ("aspect", "mention", "start", "end", "label", "score", "sentence")


@dataclass(frozen=True)
class Reading:
    """A file's rows, and what a model found in each."""

    rows: InputRows
    outcomes: Callable[[], Iterable[Outcome]]
    signs: Mapping[str, int]
    model: str
    wanted: Wanted | None = None
    has_expressions: bool = True


def write_aspect_tables(
    reading: Reading, group_columns: Sequence[str], folder: Path, more: Sequence[str] = ()
) -> tuple[Digest, Counter[str]]:
    """The digest by the first group column, and the number of rows of each status.

    `more` are further columns of mentions.csv. An outcome with `repeat_of` is listed, not counted.
    """
    found = (m for outcome in reading.outcomes() for m in outcome.get("mentions", ()))
    spellings = Counter(m["name"] for m in found if m["name"])
    keys: Sequence[str | None] = group_columns or [None]
    digests = {column: Digest(spellings, reading.wanted, reading.signs) for column in keys}
    statuses = _write_mentions(reading, digests, folder, more)
    digest = digests[keys[0]]
    with csv_table(folder / SUMMARY, [*digest.columns, "variants"]) as table:
        for row in digest.summary():
            table.add(row)
    if names := kept_names(group_columns, digest.columns):
        with csv_table(folder / BY_GROUP, [*names.values(), *digest.columns]) as table:
            for column, name in names.items():
                for row in digests[column].summary_by_group():
                    table.add({name: row.pop("group")} | row)
    return digest, statuses


def _write_mentions(
    reading: Reading, digests: Mapping[str | None, Digest], folder: Path, more: Sequence[str]
) -> Counter[str]:
    """Write a row for each mention and for each skipped review, and fill `digests` on the way."""
    rows, text_column = reading.rows, reading.rows.roles["text"]
    added = [*_MENTION_COLUMNS, *["expression"] * reading.has_expressions, *more]
    kept = kept_names(rows.columns, ["row", *added, "status", "problem"])
    beside_text = [name for column, name in kept.items() if column != text_column]
    name_of, statuses = next(iter(digests.values())).name_of, Counter[str]()
    with (
        csv_table(folder / MENTIONS, ["row", *beside_text, *added]) as table,
        csv_table(folder / SKIPPED, ["row", *kept.values(), "status", "problem"]) as skipped,
    ):
        for row, outcome in zip(rows, reading.outcomes(), strict=True):
            own = {"row": row.number} | {name: row.values[c] for c, name in kept.items()}
            statuses[outcome["status"]] += 1
            is_ok, repeat_of = outcome["status"] == "ok", outcome.get("repeat_of")
            text = cell_text(row.values[text_column]) if is_ok else ""
            for column, digest in () if repeat_of else digests.items():
                digest.statuses[outcome["status"]] += 1
                if is_ok:
                    group = column and (as_text(row.values[column]) or "")
                    digest.add_review(row.number, text, group, outcome["mentions"])
            if not is_ok:
                skipped.add(own | outcome)
            for mention in outcome.get("mentions", ()):
                cells = _mention_cells(text, name_of.get(mention["name"]), mention)
                table.add(cells | {"repeat_of": repeat_of} | own)
    if statuses.keys() == {"ok"}:
        (folder / SKIPPED).unlink()
    return statuses


def _mention_cells(text: str, aspect: str | None, mention: Mention) -> dict[str, Any]:
    return mention | {
        "aspect": aspect,
        "mention": text[mention["start"] : mention["end"]] if aspect else None,
        "score": round(mention["score"], 4),
        "sentence": text[mention["sentence"]["start"] : mention["sentence"]["end"]],
        "expression": " … ".join(span["text"] for span in mention.get("expression", ())),
    }
