"""`absahub predict` and `analyze`."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import absahub
from absahub.cli import options
from absahub.console import stderr
from absahub.errors import AbsahubError
from absahub.ready import DEFAULT, READY_MODELS

app = Typer()

_ASPECTS_SHOWN = 10

_CHECKPOINT = f"A folder, a Hub id, or one of {', '.join(READY_MODELS)}; by default {DEFAULT}."
BatchSize = Annotated[
    int | None, Option(help="Aspects or sentences in a batch; lower it to save memory.")
]
Int8 = Annotated[
    bool, Option("--int8", help="Run the encoder in 8 bits: faster on a CPU, a little less exact.")
]
Resume = Annotated[bool, Option("--resume", hidden=True)]  # these commands always resume


def _checkpoint_and_file(first: str, second: Path | None) -> tuple[str, Path]:
    """A lone argument is the file."""
    if second is None and (first in READY_MODELS or Path(first).is_dir()):
        raise AbsahubError(f"{first} is a model or a folder. Give a file of texts too.")
    return (DEFAULT, Path(first)) if second is None else (first, second)


@app.command()
def predict(
    checkpoint: Annotated[str, Argument(metavar="[CHECKPOINT]", help=_CHECKPOINT)],
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Texts, and any aspects to label.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            help="A .jsonl, .csv or .parquet file, or .json for a SemEval-2022 submission. "
            "By default, JSON Lines go to stdout."
        ),
    ] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    batch_size: BatchSize = None,
    int8: Int8 = False,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    resume: Resume = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Add a prediction to each row of a file. Run it again to go on where it stopped."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON is UTF-8, whatever the locale
    options.load_plugins(plugin)
    absahub.predict(
        *_checkpoint_and_file(checkpoint, file),
        output,
        columns=options.assignments("--column", column),
        encoding=encoding,
        batch_size=batch_size,
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    if output is not None and options.is_main_process():
        stderr.print(f"Saved in {output}")


@app.command()
def analyze(
    checkpoint: Annotated[str, Argument(metavar="[CHECKPOINT]", help=_CHECKPOINT)],
    file: Annotated[Path | None, Argument(metavar="FILE", help="Reviews, one in each row.")] = None,
    *,
    output_dir: Annotated[Path, Option(help="Where the tables and report.html go.")],
    aspects: Annotated[
        str | None, Option(help="A,B,... Only these aspects. A classifier needs them.")
    ] = None,
    group_by: Annotated[
        str | None, Option(help="A column, such as product, to compare by.")
    ] = None,
    positive: Annotated[str | None, Option(help="A,B,... The labels that are praise.")] = None,
    negative: Annotated[str | None, Option(help="A,B,... The labels that are complaints.")] = None,
    column: options.Column = None,
    batch_size: BatchSize = None,
    int8: Int8 = False,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    resume: Resume = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Find what reviews mention and how they feel about it, and write a report."""
    options.load_plugins(plugin)
    analysis = absahub.analyze(
        *_checkpoint_and_file(checkpoint, file),
        output_dir,
        aspects=options.comma_separated("--aspects", aspects),
        group_by=group_by,
        positive=options.comma_separated("--positive", positive),
        negative=options.comma_separated("--negative", negative),
        columns=options.assignments("--column", column),
        batch_size=batch_size,
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    if options.is_main_process():
        _print_summary([row for row in analysis.summary[:_ASPECTS_SHOWN] if row["count"]])
        stderr.print(f"Report: {analysis.report}")


def _print_summary(rows: list[dict]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    figures = (Column(name, justify="right") for name in ("mentions", "net", "95% interval"))
    table = Table("aspect", *figures, box=None, pad_edge=False)
    for row in rows:
        interval = f"{row['net_low']:+.2f} to {row['net_high']:+.2f}"
        table.add_row(row["aspect"], f"{row['count']:,}", f"{row['net_sentiment']:+.2f}", interval)
    if rows:
        Console(markup=False, highlight=False, emoji=False).print(table)
    else:
        stderr.print("No aspect was found.")
