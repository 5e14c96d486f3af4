"""A table of plain text, which the terminal, HTML, Markdown and LaTeX all show."""

from dataclasses import dataclass
from itertools import zip_longest


@dataclass(frozen=True)
class Entry:
    text: str
    strong: bool = False
    detail: str = ""  # shown only where there is room
    mark: str = ""  # a superscript, which the caption explains


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Entry]]
    caption: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
    groups: tuple[tuple[str, int], ...] = ()  # headings above the header, and the columns of each
    rule_above: int | None = None  # the row that starts a second block

    @property
    def flat_header(self) -> list[str]:
        """For formats that have one row of headings."""
        above = [name for name, width in self.groups for _ in range(width)]
        return [" ".join(filter(None, pair)) for pair in zip_longest(above, self.header)]
