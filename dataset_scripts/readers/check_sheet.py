"""The sheet of findings that `absahub analyze` writes, once a person has filled it in."""

from collections.abc import Iterator
from typing import NamedTuple

from absahub.dataset_scripts.entries import IMPLICIT, Entry, Mention, fold_text
from absahub.errors import AbsahubError
from absahub.tables import Table
from absahub.tables.columns import cell_offset, typed_text
from absahub.tables.rows import row_error

COLUMNS = [
    *("text", "aspect", "opinion", "label", "theme", "correct"),
    *("start", "model_label", "model_theme", "finding"),
]
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "ok", "correct", "right", "✓", "✔"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "wrong", "incorrect", "✗", "✘"), False)


class Verdict(NamedTuple):
    where: str
    cells: dict[str, str]
    right: bool
    label: str | None  # where the person changed it
    theme: str | None

    @property
    def struck_out(self) -> bool:
        return not (self.right or self.label or self.theme)


def is_check_sheet(table: Table) -> bool:
    return {"finding", "model_label", "correct"} <= set(table.columns)


def read_verdicts(table: Table) -> Iterator[Verdict]:
    """One for each row that has an answer or a change."""
    if missing := [column for column in COLUMNS if column not in table.columns]:
        raise AbsahubError(
            f"{table.path} lacks the column {missing[0]!r} of a check sheet. "
            "Fill in the check.csv that `absahub analyze` wrote, and keep its columns."
        )
    for row in table.strict():
        cells = {column: typed_text(row.values[column]) for column in COLUMNS}
        if (answer := fold_text(cells["correct"])) and answer not in _ANSWERS:
            cause = f"correct is {cells['correct']!r:.40}. Write yes or no, or leave it empty."
            raise row_error(table.path, row.number, cause)
        label, theme = _change(cells, "label"), _change(cells, "theme")
        if answer or label or theme:
            right = not (label or theme) and _ANSWERS[answer]
            yield Verdict(f"{table.path}, row {row.number}", cells, right, label, theme)


def _change(cells: dict[str, str], column: str) -> str | None:
    written = fold_text(cells[column])
    return written if written and written != fold_text(cells[f"model_{column}"]) else None


def read_checked_entries(table: Table) -> list[Entry]:
    """The findings that were confirmed or corrected, as aspects to train on."""
    entries = []
    for verdict in read_verdicts(table):
        if not verdict.struck_out:
            where, cells = verdict.where, verdict.cells
            term, label = cells["aspect"] or None, verdict.label or cells["model_label"]
            start, unusable = cell_offset(cells["start"]), None if term else IMPLICIT
            mention = Mention(where, term, start, None, label, unusable)
            entries.append(Entry(where, cells["finding"], cells["text"], [mention]))
    if not entries:
        raise AbsahubError(
            f"{table.path} has no confirmed finding. Write yes or no under correct, and mend the "
            "label of those that are wrong."
        )
    return entries
