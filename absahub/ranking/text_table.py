"""A table of plain text, which the terminal, HTML, Markdown and LaTeX all show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    text: str
    strong: bool = False
    detail: str = ""  # shown only where there is room


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Entry]]
    caption: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
