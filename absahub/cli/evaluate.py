"""`absahub evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import absahub
from absahub.cli import options
from absahub.cli.train import Dataset, print_scores


def evaluate(
    checkpoint: Annotated[str, Argument(help="A checkpoint's folder or Hub id.")],
    dataset: Dataset,
    output_dir: Annotated[Path | None, Option(help="Write a result that can be ranked.")] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a checkpoint on a data set's test split."""
    options.load_plugins(plugin)
    result = absahub.evaluate(
        checkpoint,
        dataset,
        output_dir,
        columns=options.assignments("--column", column),
        encoding=encoding,
        parser=parser,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
        device=device,
    )
    print_scores(result, output_dir)
