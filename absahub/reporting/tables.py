"""A table of plain text, and its forms for the terminal, Markdown and LaTeX.

Users' names stay text in each. tables.html.jinja has the form for a page.
"""

import json
import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

_WRAPS_AT = 30  # characters, in a cell of a page
_LATEX_ROWS_ON_A_PAGE = 45
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # these can join what precedes them
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': "''",
    "–": "--",
    "—": "---",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\rightarrow$",
    "†": r"$\dagger$",
    **{character: character for character in "ßæÆøØœŒłŁ"},
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)
_LATEX_PREAMBLE = r"""% Compiles as it is. A copied table needs booktabs and graphicx.
\documentclass{article}
\usepackage{booktabs}
\usepackage{graphicx}
\usepackage[margin=2cm]{geometry}
\begin{document}
"""


@dataclass(frozen=True)
class TextCell:
    text: str
    strong: bool = False
    detail: str = ""  # shown only where there is room
    mark: str = ""  # follows the text, and the caption explains it


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[TextCell]]
    caption: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
    groups: tuple[tuple[str, int], ...] = ()  # headings above the header, and the columns of each
    rule_above: int | None = None  # the row that starts a second block
    low_is_best: tuple[int, ...] = ()  # the columns of numbers that a page sorts lowest first
    detail_caption: str = ""  # says what the details are, where they are shown

    @property
    def characters(self) -> int:
        """About how many characters wide the table is, with a gap for each column."""
        columns = zip(
            self.header,
            *([cell.text + cell.mark for cell in row] for row in self.rows),
            strict=True,
        )
        return sum(min(max(map(len, column)), _WRAPS_AT) + 2 for column in columns)

    @property
    def flat_header(self) -> list[str]:
        """For formats that have one row of headings."""
        above = [name for name, width in self.groups for _ in range(width)]
        return [" ".join(filter(None, pair)) for pair in zip_longest(above, self.header)]


def print_tables(
    tables: Iterable[TextTable], remarks: list[str], conclusion: list[str], heading: str = "Verdict"
) -> None:
    # A table keeps its own width: Rich would cut its numbers short to fit a narrow window.
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    window = Console()

    def say(sentences: list[str], style: str = "") -> None:
        for sentence in filter(None, sentences):
            if window.is_terminal:
                sentence = textwrap.fill(sentence, min(window.width, 100), break_on_hyphens=False)
            console.print(sentence, style=style)

    with console.capture() as captured:
        for table in tables:
            say([table.title], "bold")
            console.print(_grid(table))
            say([table.caption], "dim")
            console.print()
        if remarks:
            say(remarks)
            console.print()
        say([heading], "bold")
        say(conclusion)
    text = "\n".join(line.rstrip(" ") for line in captured.get().split("\n"))
    # A pipe's encoding may lack some characters, as on Windows.
    sys.stdout.write(text.encode(console.encoding, "replace").decode(console.encoding))


def _grid(table: TextTable) -> rich.table.Table:
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), header_style=""
    )
    for index, name in enumerate(table.flat_header):
        grid.add_column(Text(name), justify="left" if index in table.text_columns else "right")
    for row in table.rows:
        grid.add_row(
            *(Text(cell.text + cell.mark, style="bold" if cell.strong else "") for cell in row)
        )
    return grid


def to_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def escape_markdown(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$#]|^[-+]", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(table: TextTable) -> str:
    lines = [
        [escape_markdown(name) for name in table.flat_header],
        [":--" if i in table.text_columns else "--:" for i in range(len(table.header))],
        *(list(map(_markdown_cell, row)) for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(cell: TextCell) -> str:
    text = escape_markdown(cell.text)
    return (f"**{text}**" if cell.strong else text) + escape_markdown(cell.mark)


def latex_document(tables: list[TextTable], notes: list[str]) -> str:
    floats = [text for table in tables for text in _floats(table, " ".join(notes))]
    return _LATEX_PREAMBLE + "".join(floats) + "\n\\end{document}\n"


def _floats(table: TextTable, remarks: str) -> Iterator[str]:
    for start in range(0, len(table.rows), _LATEX_ROWS_ON_A_PAGE):
        rows = list(map(_latex_row, table.rows[start : start + _LATEX_ROWS_ON_A_PAGE]))
        if table.rule_above and 0 < table.rule_above - start < len(rows):
            rows.insert(table.rule_above - start, r"\midrule")
        numbers = "c" if table.groups else "r"
        columns = "".join(
            "l" if i in table.text_columns else numbers for i in range(len(table.header))
        )
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.caption}"
        lines = [
            r"\begin{table*}[tp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(caption.strip())}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *_latex_groups(table),
            _latex_row([TextCell(name) for name in table.header]),
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip{{\footnotesize {_latex(remarks)}\par}}",
            r"\end{table*}",
        ]
        yield "\n" + "\n".join(lines) + "\n"


def _latex_groups(table: TextTable) -> list[str]:
    names, rules, first = [], [], 1
    for name, width in table.groups:
        names.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex(name)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if name else "")
        first += width
    return [" & ".join(names) + r" \\", "".join(rules)] if names else []


def _latex_row(cells: list[TextCell]) -> str:
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_cell(cell: TextCell) -> str:
    text = rf"\textbf{{{_latex(cell.text)}}}" if cell.strong else _latex(cell.text)
    # A mark without a space takes no width, so that the digits of a column stay in line.
    return text + (rf"\rlap{{{_latex(cell.mark)}}}" if cell.mark[:1].strip() else _latex(cell.mark))


def _latex(text: str) -> str:
    text = re.sub(r"-(?=-)", "-\0", unicodedata.normalize("NFC", text))
    escaped = "".join(map(_latex_character, text)).replace("\0", "{}")
    return re.sub(r"(^|(?<=\s))''", "``", escaped)


def _latex_character(character: str) -> str:
    """What pdfLaTeX's own fonts lack is shown by its code point, so that the file compiles."""
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return rf"\{_LATEX_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
