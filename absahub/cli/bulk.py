"""`absahub predict`, and the options that `analyze` shares."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import absahub
from absahub.cli import options
from absahub.console import stderr
from absahub.errors import AbsahubError
from absahub.ready import DEFAULT, READY_MODELS

CHECKPOINT_HELP = f"A folder, a Hub id, or one of {', '.join(READY_MODELS)}; by default {DEFAULT}."
BatchSize = Annotated[
    int | None, Option(help="Aspects or sentences in a batch; lower it to save memory.")
]
Runtime = Annotated[
    str,
    Option(
        help="What runs the encoder: auto, torch, openvino, half (16 bits) or int8 (8 bits: "
        "faster on a CPU, a little less exact)."
    ),
]
Int8 = Annotated[bool, Option("--int8", help="The same as --runtime int8.")]


def checkpoint_and_file(first: str, second: Path | None) -> tuple[str, Path]:
    """A lone argument is the file."""
    if second is None and (first in READY_MODELS or Path(first).is_dir()):
        raise AbsahubError(f"{first} is a model or a folder. Give a file of texts too.")
    return (DEFAULT, Path(first)) if second is None else (first, second)


def predict(
    checkpoint: Annotated[str, Argument(metavar="[CHECKPOINT]", help=CHECKPOINT_HELP)],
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
    runtime: Runtime = "auto",
    int8: Int8 = False,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Add a prediction to each row of a file. Run it again to go on where it stopped."""
    options.write_utf8()
    options.load_plugins(plugin)
    absahub.predict(
        *checkpoint_and_file(checkpoint, file),
        output,
        columns=options.assignments("--column", column),
        encoding=encoding,
        batch_size=batch_size,
        runtime=runtime,
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    if output is not None and options.is_main_process():
        stderr.print(f"Saved in {output}")
