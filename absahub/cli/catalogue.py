"""`absahub list` and `check`."""

import json
from typing import Annotated, Any, Literal

from rich.console import Console
from rich.table import Table
from typer import Argument, Exit, Option

from absahub.cli import options
from absahub.errors import AbsahubError


def list_(
    what: Annotated[Literal["models", "datasets"], Argument(help="What to list.")],
    as_json: Annotated[bool, Option("--json", help="Print all details, as JSON.")] = False,
    plugin: options.Plugin = None,
) -> None:
    """List the methods, or the corpora. With --json, each method comes with its settings."""
    from absahub.catalogue import describe_corpora, describe_methods

    if what == "models":
        options.load_plugins(plugin)
        entries, columns = describe_methods(), ["id", "task", "family", "sees", "needs"]
    else:
        entries, columns = describe_corpora(), ["id", "tasks", "language", "title"]
    if as_json:
        print(json.dumps(entries, indent=2, ensure_ascii=False))
        return
    table = Table(*columns, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for entry in entries:
        table.add_row(*(_cell(entry[column]) for column in columns))
    Console(markup=False, highlight=False).print(table)


def check(
    model: Annotated[str | None, Option(help="By default, the plugin's methods.")] = None,
    plugin: options.Plugin = None,
) -> None:
    """Check a method against the contract that all built-in ones meet. It needs no download."""
    from absahub.contract import check_method

    loaded = options.load_plugins(plugin)
    if not (ids := [model] if model else loaded):
        raise AbsahubError("There is nothing to check. Give --plugin FILE or --model ID.")
    faults = []
    for id in ids:
        for name, fault in check_method(id).items():
            print(f"{id}: {name.replace('_', ' ')}: {f'FAILED. {fault}' if fault else 'ok'}")
            faults.append(fault)
    if any(faults):
        raise Exit(1)


def _cell(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list) else value or ""
