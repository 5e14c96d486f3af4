"""A ranking as JSON, CSV, Markdown and LaTeX, in each of which a user's names stay text."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from absahub.ranking.measures import TIME
from absahub.ranking.report.paper_table import paper_tables
from absahub.ranking.report.setups import setup_tables
from absahub.ranking.report.tables import Entry, Table, all_tables, scores_table
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import caveat, headline
from absahub.tables import spreadsheet_safe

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


def to_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def to_csv(ranking: Ranking) -> str:
    """A row for each cell, with scores as fractions. `rank` reads it back."""
    rows = []
    for cell in ranking.cells:
        row: dict[str, object] = {"method": cell.method, "variant": cell.variant}
        row |= {"dataset": cell.dataset, "seeds": cell.seeds}
        for name in (*ranking.scores, TIME):
            row |= {name: cell.means.get(name), f"{name}_std": cell.spreads.get(name)}
            if name != TIME:
                low, high = cell.intervals.get(name, (None, None))
                row |= {f"{name}_low": low, f"{name}_high": high}
        row |= {kind: cell.components.get(kind) for kind in ("encoder", "vectors", "parser")}
        row |= {"hardware": "; ".join(cell.hardware), "source": "; ".join(cell.sources)}
        rows.append(row | {"note": caveat(cell)})
    columns = [column for column in rows[0] if any(row[column] not in (None, "") for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([spreadsheet_safe(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def to_markdown(ranking: Ranking) -> str:
    blocks = [f"# {headline(ranking)}", *map(_markdown, ranking.verdict)]
    blocks += [f"**Warning.** {_markdown(warning)}" for warning in ranking.warnings]
    blocks += map(_markdown, ranking.notes)
    for table in [*all_tables(ranking), *paper_tables(ranking), *setup_tables(ranking)]:
        blocks += [f"## {_markdown(table.title)}", _markdown_table(table), _markdown(table.caption)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$#]|^[-+]", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _markdown_table(table: Table) -> str:
    lines = [
        [_markdown(name) for name in table.flat_header],
        [":--" if i in table.text_columns else "--:" for i in range(len(table.header))],
        *(list(map(_markdown_entry, row)) for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_entry(entry: Entry) -> str:
    text = _markdown(entry.text)
    return (f"**{text}**" if entry.strong else text) + _markdown(entry.mark)


def to_latex(ranking: Ranking) -> str:
    """A whole document for pdfLaTeX, with a table of each metric."""
    return latex_document([scores_table(ranking, name) for name in ranking.metrics], ranking.notes)


def to_paper_latex(ranking: Ranking) -> str:
    """A whole document for pdfLaTeX, with every score under its data set."""
    return latex_document([*paper_tables(ranking), *setup_tables(ranking)], ranking.notes)


def latex_document(tables: list[Table], notes: list[str]) -> str:
    floats = [text for table in tables for text in _floats(table, " ".join(notes))]
    return _LATEX_PREAMBLE + "".join(floats) + "\n\\end{document}\n"


def _floats(table: Table, remarks: str) -> Iterator[str]:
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
            _latex_row([Entry(name) for name in table.header]),
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip{{\footnotesize {_latex(remarks)}\par}}",
            r"\end{table*}",
        ]
        yield "\n" + "\n".join(lines) + "\n"


def _latex_groups(table: Table) -> list[str]:
    names, rules, first = [], [], 1
    for name, width in table.groups:
        names.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex(name)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if name else "")
        first += width
    return [" & ".join(names) + r" \\", "".join(rules)] if names else []


def _latex_row(entries: list[Entry]) -> str:
    return " & ".join(map(_latex_entry, entries)) + r" \\"


def _latex_entry(entry: Entry) -> str:
    text = rf"\textbf{{{_latex(entry.text)}}}" if entry.strong else _latex(entry.text)
    # The mark takes no width, so that the digits of a column stay in line.
    return text + (rf"\rlap{{{_latex(entry.mark)}}}" if entry.mark else "")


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
