"""Rankings and comparisons on stdout."""

import sys
import textwrap
from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from absahub.ranking.report.setups import setup_tables
from absahub.ranking.report.tables import Table, all_tables
from absahub.ranking.statistics.comparison import Comparison
from absahub.ranking.statistics.outcome import Ranking


def print_ranking(ranking: Ranking) -> None:
    """Print the scores with their mean ranks, the tests, and last the verdict."""
    print_tables([*all_tables(ranking), *setup_tables(ranking)], ranking.notes, ranking.verdict)


def print_comparison(comparison: Comparison) -> None:
    print_tables(comparison.tables(), comparison.notes, comparison.verdict())


def print_tables(
    tables: Iterable[Table], remarks: list[str], conclusion: list[str], heading: str = "Verdict"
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


def _grid(table: Table) -> rich.table.Table:
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), header_style=""
    )
    for index, name in enumerate(table.flat_header):
        grid.add_column(Text(name), justify="left" if index in table.text_columns else "right")
    for row in table.rows:
        grid.add_row(*(Text(entry.text, style="bold" if entry.strong else "") for entry in row))
    return grid
