"""`absahub score`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import absahub

app = Typer()


@app.command()
def score(
    gold: Annotated[Path, Argument(help="The right opinions, in any format of them.")],
    predicted: Annotated[Path, Argument(help="A system's opinions for the same sentences.")],
    encoding: Annotated[
        Literal["head-first", "head-final"], Option(help="The graphs that UF1 and LF1 compare.")
    ] = "head-first",
    tokens: Annotated[
        Literal["spaces", "words"],
        Option(help="spaces: the official rule. words: for text that is not tokenised."),
    ] = "spaces",
    as_json: Annotated[bool, Option("--json", help="Print fractions as JSON.")] = False,
) -> None:
    """Score predicted opinions: SF1, triplet and quad F1, and the span and graph metrics."""
    metrics = absahub.score(gold, predicted, encoding=encoding, tokens=tokens)
    if as_json:
        print(json.dumps(metrics, indent=2))
        return
    for name, value in metrics.items():
        print(f"{name:18}{value:8.2%}" + (f"  {encoding}" if name in ("uf1", "lf1") else ""))
