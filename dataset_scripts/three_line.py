"""The three-line format: a sentence with `$T$` for its aspect, the aspect, and the label."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, Mention
from absahub.errors import AbsahubError

PLACEHOLDER = "$T$"
_LABELS = {"-1": "negative", "0": "neutral", "1": "positive"}


def read_three_line(path: Path) -> Iterator[Entry]:
    with path.open(encoding="utf-8") as file:
        lines = ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
        while block := list(islice(lines, 3)):
            yield _entry(path, block[0][0], [line for _, line in block])


def _entry(path: Path, number: int, lines: list[str]) -> Entry:
    where = f"{path}, line {number}"
    if [PLACEHOLDER in line for line in lines] != [True, False, False]:
        raise AbsahubError(
            f"{where}: expected three lines, a sentence with {PLACEHOLDER} in it, the aspect and "
            f"the label, but found {[line[:60] for line in lines]}. Add what is missing."
        )
    template, term, label = (line.replace("-LRB-", "(").replace("-RRB-", ")") for line in lines)
    if label not in _LABELS and label.lstrip("+-").replace(".", "").isdigit():
        raise AbsahubError(
            f"{where}: the label is {label}, but this format's numbers are -1 (negative), "
            "0 (neutral) and 1 (positive). Write other labels as names."
        )
    start = template.index(PLACEHOLDER)  # later ones are mentions of the same target
    mention = Mention(where, term, start, None, _LABELS.get(label, label))
    return Entry(where, f"{path.stem}-{number}", template.replace(PLACEHOLDER, term), [mention])
