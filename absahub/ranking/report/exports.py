"""A ranking on stdout, and as CSV, Markdown and LaTeX."""

import csv
import io

from absahub.ranking.measures import TIME
from absahub.ranking.report.setups import setup_tables
from absahub.ranking.report.tables import all_tables, paper_tables, scores_table
from absahub.ranking.statistics.comparison import Comparison
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import caveat, headline
from absahub.reporting.tables import escape_markdown, latex_document, markdown_table, print_tables
from absahub.tables import spreadsheet_safe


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
    blocks = [f"# {headline(ranking)}", *map(escape_markdown, ranking.verdict)]
    blocks += [f"**Warning.** {escape_markdown(warning)}" for warning in ranking.warnings]
    blocks += map(escape_markdown, ranking.notes)
    for table in [*all_tables(ranking), *paper_tables(ranking), *setup_tables(ranking)]:
        blocks += [
            f"## {escape_markdown(table.title)}",
            markdown_table(table),
            escape_markdown(table.caption),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(ranking: Ranking) -> str:
    """A whole document for pdfLaTeX, with a table of each metric."""
    return latex_document([scores_table(ranking, name) for name in ranking.metrics], ranking.notes)


def to_paper_latex(ranking: Ranking) -> str:
    """A whole document for pdfLaTeX, with every score under its dataset."""
    return latex_document([*paper_tables(ranking), *setup_tables(ranking)], ranking.notes)


def print_ranking(ranking: Ranking) -> None:
    """Print the scores with their mean ranks, the tests, and last the verdict."""
    print_tables([*all_tables(ranking), *setup_tables(ranking)], ranking.notes, ranking.verdict)


def print_comparison(comparison: Comparison) -> None:
    print_tables(comparison.tables(), comparison.notes, comparison.verdict())
