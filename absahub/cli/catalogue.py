"""`absahub list`."""

import json
from typing import Annotated, Any, Literal

from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from absahub.cli import options


def list_(
    what: Annotated[Literal["models", "datasets"], Argument(help="What to list.")],
    as_json: Annotated[bool, Option("--json", help="Print all details, as JSON.")] = False,
    plugin: options.Plugin = None,
) -> None:
    """List the methods, or the corpora. With --json, each method comes with its settings."""
    from absahub.catalogue import describe_corpora, describe_methods

    if what == "models":
        options.load_plugins(plugin)
        entries, columns = describe_methods(), ("id", "task", "family", "sees", "needs")
    else:
        entries, columns = describe_corpora(), ("id", "tasks", "language", "title")
    if as_json:
        print(json.dumps(entries, indent=2, ensure_ascii=False))
        return
    table = Table(*columns, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for entry in entries:
        table.add_row(*(_cell(entry[column]) for column in columns))
    Console(markup=False, highlight=False).print(table)


def _cell(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list) else value or ""
