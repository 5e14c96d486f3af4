"""The three-line format: a sentence with `$T$` for its aspect, the aspect, and the label."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, Mention
from absahub.errors import AbsahubError
from absahub.tables import open_text
from absahub.text.words import MAX_TEXT_CHARACTERS

PLACEHOLDER = "$T$"
_LABELS = {"-1": "negative", "0": "neutral", "1": "positive"}


def read_three_line(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    with open_text(path, encoding=encoding) as file:
        lines = ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
        while block := list(islice(lines, 3)):
            yield _entry(path, block[0][0], [line for _, line in block])


def _entry(path: Path, number: int, lines: list[str]) -> Entry:
    where, id = f"{path}, line {number}", f"{path.stem}-{number}"
    if [PLACEHOLDER in line for line in lines] != [True, False, False]:
        raise AbsahubError(
            f"{where}: expected three lines, a sentence with {PLACEHOLDER} in it, the aspect and "
            f"the label, but found {[line[:60] for line in lines]}. Add what is missing."
        )
    template, term, label = (line.replace("-LRB-", "(").replace("-RRB-", ")") for line in lines)
    if template.count(PLACEHOLDER) * len(term) > MAX_TEXT_CHARACTERS:
        problem = f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
        return Entry(where, id, template, problem=problem)
    start = template.index(PLACEHOLDER)  # later ones are mentions of the same target
    mention = Mention(where, term, start, None, _LABELS.get(label, label))
    entry = Entry(where, id, template.replace(PLACEHOLDER, term), [mention])
    if label not in _LABELS and label.lstrip("+-").replace(".", "").isdigit():
        entry.problem = (
            f"the label is {label}, but this format's numbers are -1 (negative), 0 (neutral) and "
            "1 (positive). Write other labels as names."
        )
    return entry
