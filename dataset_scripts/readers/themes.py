"""Whole reviews, each labelled with the themes that it complains about or praises.

A label is held as an opinion that has a category and no words.

- A table with a list in each row: `["price: negative", "staff: positive"]`, pairs, or objects.
- FABSA: such a table, whose labels are `parent.theme.-1`.
- OATS: `review####[['entity attribute', 'polarity']]`.
- CEBaB: a zip of JSON files, with a `<theme>_aspect_majority` for each of four themes.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from absahub.dataset_scripts.entries import Entry, fold_text
from absahub.dataset_scripts.readers.opinion_tuples import hashed_line, line_entries
from absahub.errors import AbsahubError
from absahub.records import Opinion
from absahub.tables import Table, open_table
from absahub.tables.columns import cell_text

_POLARITIES = {
    **dict.fromkeys(("negative", "neg", "complaint", "-1"), ("negative",)),
    **dict.fromkeys(("positive", "pos", "praise", "1", "+1"), ("positive",)),
    **dict.fromkeys(("neutral", "neu", "0"), ("neutral",)),
    **dict.fromkeys(("both", "conflict", "mixed"), ("negative", "positive")),
}
_NAME_AND_POLARITY = re.compile(r"(.*[^\s.:#=|,(])\s*[.:#=|,(\s]\s*([+-]?\w+)\)?", re.DOTALL)
_EXAMPLE = '["price: negative", "staff: positive"]'
_CEBAB_FILES = {"train": "train_inclusive", "validation": "dev", "test": "test"}
_CEBAB_THEMES = "ambiance", "food", "noise", "service"


def theme_labels(theme: str, polarity: object) -> list[Opinion]:
    """Two labels, if the review both complains and praises."""
    if not (name := " ".join(theme.split())):
        raise AbsahubError(f"a label has no theme. Write the labels like {_EXAMPLE}.")
    if not (meant := _POLARITIES.get(fold_text(str(polarity)))):
        raise AbsahubError(
            f"{name[:60]!r} has the polarity {polarity!r:.40}. "
            "Write negative, positive, neutral or both."
        )
    return [
        Opinion(holder=[], target=[], expression=[], polarity=one, category=name) for one in meant
    ]


def _of_item(item: object) -> list[Opinion]:
    match item:
        case str() if parts := _NAME_AND_POLARITY.fullmatch(item.strip()):
            return theme_labels(parts[1], parts[2])
        case [str(theme), polarity]:
            return theme_labels(theme, polarity)
        case {"theme": str(theme)} | {"category": str(theme)}:
            assert isinstance(item, dict)
            given = (item[key] for key in ("polarity", "label", "sentiment") if key in item)
            return theme_labels(theme, next(given, None))
    raise AbsahubError(f"{item!r:.80} is no theme with a polarity. Write them like {_EXAMPLE}.")


def _list_in(cell: object) -> list[object]:
    """A CSV holds a list as Python or JSON wrote it, or with semicolons between the items."""
    if isinstance(cell, list):
        return cell
    if not (text := cell_text(cell).strip()).startswith("["):
        return [item for item in re.split(r"[;\n]", text) if item.strip()]
    try:
        # NumPy writes no commas, and Python would join its strings into one.
        return list(ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1, \2", text)))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise AbsahubError(f"{text!r:.80} is not a whole list. Write it like {_EXAMPLE}.") from None


def list_column(table: Table, named: str | None) -> str | None:
    """The column of theme labels: `themes`, or else one of labels that holds lists."""
    if not named and (column := table.find_column("themes")):
        return column
    column = named or table.find_column("labels", "categories")
    cells = (row.values[column] for row in table if not row.problem) if column else ()
    first = next((cell for cell in cells if cell not in (None, "")), "")
    return column if isinstance(first, list) or str(first).lstrip().startswith("[") else None


def list_entries(table: Table, text: str, labels: str) -> Iterator[Entry]:
    id, split, asked = map(table.find_column, ("id", "split", "asked"))
    for number, row in enumerate(table, 1):
        where = f"{table.path}, row {row.number}"
        entry = Entry(where, f"{table.path.stem}-{number}", "", opinions=[], problem=row.problem)
        with entry.recording_problems():
            if not row.problem:
                entry.text = cell_text(row.values[text])
                entry.id = (cell_text(row.values[id]) if id else "") or entry.id
                entry.split = str(row.values[split]) if split else None
                entry.opinions = [o for i in _list_in(row.values[labels]) for o in _of_item(i)]
                entry.asked = list(map(str, _list_in(row.values[asked]))) if asked else None
        yield entry


def read_fabsa(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    """The file has no splits, so a text's hash decides. An id starts with the industry."""
    table = open_table(path, encoding=encoding)
    for row, entry in zip(table, list_entries(table, "text", "labels"), strict=True):
        digit = hashlib.sha256(entry.text.encode()).digest()[0] % 10
        entry.split = "test" if digit < 2 else "validation" if digit == 2 else "train"
        entry.id = f"{row.values['industry']}/{entry.id}"
        for label in entry.opinions or ():
            label["category"] = str(label["category"]).partition(".")[2]
        yield entry


def read_oats(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    def fill(entry: Entry, line: str) -> None:
        entry.text, pairs, _ = hashed_line(line, "Good soup.####[['food quality', 'positive']]")
        labels = (label for pair in pairs for label in _of_item(pair))
        # A few labels of the published files have a stray "polarity ..." for their category.
        entry.opinions = [o for o in labels if not str(o["category"]).startswith("polarity ")]

    return line_entries(path, fill, encoding)


def read_cebab(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    """An id is the original review's number, then the edit's, which is 0 for the original."""
    with ZipFile(path) as archive:
        for split, name in _CEBAB_FILES.items():
            for item in json.loads(archive.read(f"CEBaB-v1.1/{name}.json")):
                answers = {theme: item[f"{theme}_aspect_majority"] for theme in _CEBAB_THEMES}
                asked = [theme for theme in answers if answers[theme] not in ("", "no majority")]
                spoken_of = (theme for theme in asked if answers[theme] != "unknown")
                labels = [o for theme in spoken_of for o in theme_labels(theme, answers[theme])]
                id, text = item["id"], item["description"]
                yield Entry(f"{path}, {id}", id, text, opinions=labels, split=split, asked=asked)
