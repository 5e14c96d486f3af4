"""`absahub score`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

import absahub

app = Typer()


@app.command()
def score(
    gold: Annotated[Path, Argument(help="The right opinions, in any format of them.")],
    predicted: Annotated[Path, Argument(help="A system's opinions for the same sentences.")],
    encoding: Annotated[
        list[str] | None,
        Option(
            help="head-first (the default) or head-final: the graphs that UF1 and LF1 compare. "
            "Or that of the files' text, such as cp1251. Give it twice for both."
        ),
    ] = None,
    tokens: Annotated[
        Literal["spaces", "words"],
        Option(help="spaces: the official rule. words: for text that is not tokenised."),
    ] = "spaces",
    as_json: Annotated[bool, Option("--json", help="Print fractions as JSON.")] = False,
) -> None:
    """Score predicted opinions: SF1, triplet and quad F1, and the span and graph metrics."""
    graph: Any = "head-first"
    text = None
    for name in encoding or ():
        graph, text = (name, text) if name.startswith("head") else (graph, name)
    metrics = absahub.score(gold, predicted, encoding=graph, tokens=tokens, text_encoding=text)
    if as_json:
        print(json.dumps(metrics, indent=2))
        return
    for name, value in metrics.items():
        shown = "n/a" if name in metrics.not_applicable else f"{value:.2%}"
        print(f"{name:18}{shown:>8}" + (f"  {graph}" if name in ("uf1", "lf1") else ""))
