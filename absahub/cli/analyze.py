"""`absahub analyze`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import absahub
from absahub.cli import options
from absahub.cli.bulk import CHECKPOINT_HELP, BatchSize, Int8, Runtime, checkpoint_and_file
from absahub.console import stderr
from absahub.ready import DEFAULT

app = Typer()


@app.command()
def analyze(
    checkpoint: Annotated[str, Argument(metavar="[CHECKPOINT]", help=CHECKPOINT_HELP)],
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE...", help="Reviews, one in each row. Give the newest export last."),
    ] = None,
    *,
    output_dir: Annotated[Path, Option(help="Where the tables and report.html go.")],
    themes: Annotated[
        str | None,
        Option(metavar="FILE|N", help="A CSV of theme and examples, or how many themes to find."),
    ] = None,
    group_by: Annotated[
        list[str] | None, Option(help="A column, such as product, to compare by. Repeat for more.")
    ] = None,
    date: Annotated[str | None, Option(help="The column of dates, for trends.")] = None,
    date_order: Annotated[
        str | None, Option(help="dmy, mdy or ymd, where the dates do not show it.")
    ] = None,
    rating: Annotated[
        str | None, Option(help="The column of stars, for each theme's cost.")
    ] = None,
    checked: Annotated[
        Path | None, Option(help="A corrected labels.csv. One in the output folder is read anyway.")
    ] = None,
    aspects: Annotated[
        str | None,
        Option(
            help="A,B,... Keep only findings that name these words: a filter, not a search by "
            "meaning. A classifier needs them."
        ),
    ] = None,
    positive: Annotated[str | None, Option(help="A,B,... The labels that are praise.")] = None,
    negative: Annotated[str | None, Option(help="A,B,... The labels that are complaints.")] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME",
            help="A column of text, or of what was liked or disliked. Repeat for more.",
        ),
    ] = None,
    encoding: options.Encoding = None,
    batch_size: BatchSize = None,
    runtime: Runtime = "auto",
    shard: Annotated[
        str | None,
        Option(
            metavar="I/N",
            help="Read only this share, 1/N to N/N. The same command without it merges them.",
        ),
    ] = None,
    int8: Int8 = False,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    overwrite: options.Overwrite = False,
    as_json: Annotated[
        bool, Option("--json", help="Print the findings as JSON, for a scheduled job.")
    ] = False,
) -> None:
    """Report what reviews complain about, where, since when, and at what cost in stars."""
    options.write_utf8()
    options.load_plugins(plugin)
    analysis = absahub.analyze(
        *_checkpoint_and_files(checkpoint, files or []),
        output_dir,
        aspects=options.comma_separated("--aspects", aspects),
        themes=themes,
        group_by=group_by,
        date=date,
        date_order=date_order,
        rating=rating,
        checked=checked,
        positive=options.comma_separated("--positive", positive),
        negative=options.comma_separated("--negative", negative),
        columns=_columns(column or []),
        encoding=encoding,
        batch_size=batch_size,
        runtime=runtime,
        shard=None if shard is None else options.shard(shard),
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    if options.is_main_process() and shard:
        stderr.print(f"Saved in {analysis.report}")
        stderr.print("Once every shard is in that folder, run this command without --shard.")
    elif options.is_main_process():
        lines = [analysis.to_json()] if as_json else [*analysis.headlines, *analysis.changes]
        print(*lines, sep="\n")
        stderr.print(f"Report: {analysis.report}")


def _checkpoint_and_files(first: str, others: list[Path]) -> tuple[str, list[Path]]:
    """A checkpoint is never a file, nor named as one."""
    if not others:
        checkpoint, file = checkpoint_and_file(first, None)
        return checkpoint, [file]
    if Path(first).is_file() or (
        Path(first).suffix == others[0].suffix != "" and not Path(first).is_dir()
    ):
        return DEFAULT, [Path(first), *others]
    return first, others


def _columns(items: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for item in items:
        ((role, name),) = options.assignments("--column", [item]).items()
        columns.setdefault(role, []).append(name)
    return columns
