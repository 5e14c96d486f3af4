"""themes.csv, as it is written and as a user gives it back."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError
from absahub.tables import open_table
from absahub.tables.columns import typed_text
from absahub.tables.text_files import unless_utf8

Themes = Mapping[str, Sequence[str]]  # each one's examples

MAX_THEMES = 60
OTHER = "other"
ANY = "any"  # in tables, the theme of a review's complaints taken together
GENERAL = "General remarks"  # in the catalogue
OWN_COLUMNS = ROW, TEXT, CHECKED = "row", "text", "checked"  # of labels.csv, beside the themes


@cache
def catalogue() -> dict[str, list[str]]:
    """The common themes, from which an analysis picks those that a file speaks of."""
    table = pd.read_csv(Path(__file__).parent / "data/catalogue.csv", index_col="theme")
    return table["examples"].str.split("; ").to_dict()


def theme_table(themes: Themes) -> pd.DataFrame:
    lines = [(name, "; ".join(examples)) for name, examples in themes.items()]
    return pd.DataFrame(lines, columns=["theme", "examples"])


def read_themes(file: Path, encoding: str | None = None) -> dict[str, list[str]]:
    """Rows with one name are one theme. A theme with no examples has its name for one."""
    table = open_table(file, expect=("theme", "examples"), encoding=unless_utf8(file, encoding))
    name_column = table.find_column("theme", "themes")
    examples_column = table.find_column("examples", "example")
    if name_column is None or (examples_column is None and table.columns[1:]):
        raise AbsahubError(
            f"{file} has the columns {', '.join(table.columns)}, but a file of themes needs "
            "theme and examples. Write a row such as: delivery,late; shipping; never arrived"
        )
    names, themes = {OTHER: OTHER}, dict[str, list[str]]()
    for row in table.strict():
        name = " ".join(typed_text(row.values[name_column]).split())
        if not name:
            raise AbsahubError(f"{file}, row {row.number}: the theme has no name. Give it one.")
        cell = typed_text(row.values[examples_column]) if examples_column else ""
        examples = filter(None, map(str.strip, cell.replace("\n", ";").split(";")))
        themes.setdefault(names.setdefault(fold_text(name), name), []).extend(examples)
    return check_themes(themes, str(file))


def check_themes(themes: Themes, source: str) -> dict[str, list[str]]:
    named = themes.keys() - {OTHER}
    if ANY in named:
        raise AbsahubError(f"{source} has a theme {ANY!r}, which stands for them all. Rename it.")
    if not 0 < len(named) <= MAX_THEMES:
        raise AbsahubError(f"{source} has {len(named)} themes. Give from 1 to {MAX_THEMES}.")
    return {
        name: own.split(";") if isinstance(own, str) else list(own) or [name]
        for name, own in themes.items()
        if own or name != OTHER
    }


def choose_themes(
    given: str | Path | int | Themes | None, encoding: str | None = None
) -> tuple[Themes | int | None, Path | None]:
    """The themes or the number to find, and the file that they came from."""
    if isinstance(given, str) and re.fullmatch(r"-?[0-9]+", given):
        given = int(given)
    if isinstance(given, int) and not 1 < given <= MAX_THEMES:
        raise AbsahubError(f"--themes is {given}. Give a number from 2 to {MAX_THEMES}, or a file.")
    if given is None or isinstance(given, int):
        return given, None
    if isinstance(given, Mapping):
        return check_themes(given, "themes"), None
    file = Path(given).expanduser()
    if not file.is_file():
        raise AbsahubError(
            f"--themes is {str(given)!r}, which is no file. Give a CSV with the columns theme and "
            "examples, or the number of themes to find."
        )
    return read_themes(file, encoding), file
