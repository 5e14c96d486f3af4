"""`absahub evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import absahub
from absahub.cli import options
from absahub.cli.train import print_scores
from absahub.errors import AbsahubError

_RIVALS = "Other people's systems"
Predictions = Annotated[
    Path | None,
    Option(help="Score this file of answers, in the test set's order.", rich_help_panel=_RIVALS),
]
Name = Annotated[str | None, Option(help="What a ranking calls it.")]
Seed = Annotated[int | None, Option(help="Which of its runs this is.", rich_help_panel=_RIVALS)]
Label = Annotated[
    list[str] | None,
    Option(metavar="THEIRS=OURS", help="Say what a label means.", rich_help_panel=_RIVALS),
]
Reads = Annotated[
    str | None,
    Option(
        metavar="pair|sentence",
        help="What a classifier is given: sentence and aspect (the default), or the sentence.",
        rich_help_panel=_RIVALS,
    ),
]


def evaluate(
    dataset: options.Dataset,
    checkpoint: Annotated[
        str | None, Argument(help="The folder or Hub id of a checkpoint, or of any classifier.")
    ] = None,
    output_dir: Annotated[Path | None, Option(help="Write a result that can be ranked.")] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    parser: options.Parser = None,
    plugin: options.Plugin = None,
    trust_remote_code: options.TrustRemoteCode = False,
    overwrite: options.Overwrite = False,
    predictions: Predictions = None,
    name: Name = None,
    seed: Seed = None,
    label: Label = None,
    reads: Reads = None,
) -> None:
    """Score a checkpoint, any Hub classifier or any system's predictions on a test split."""
    shared: dict[str, Any] = {
        "columns": options.assignments("--column", column),
        "encoding": encoding,
        "overwrite": overwrite,
        "name": name,
        "seed": seed,
        "labels": options.assignments("--label", label),
    }
    model: dict[str, Any] = {"parser": parser, "device": device, "reads": reads}
    if checkpoint is not None and predictions is None:
        options.load_plugins(plugin)
        result = absahub.evaluate(
            checkpoint, dataset, output_dir, trust_remote_code=trust_remote_code, **shared, **model
        )
    elif checkpoint is not None or predictions is None:
        raise AbsahubError("Give one thing to score: a CHECKPOINT, or --predictions FILE.")
    elif unused := [option for option, value in (model | {"plugin": plugin}).items() if value]:
        raise AbsahubError(f"--{unused[0]} is for a model, and --predictions runs none. Drop it.")
    elif name is None:
        raise AbsahubError("--predictions needs --name, which is what a ranking calls the system.")
    else:
        result = absahub.evaluate_predictions(predictions, dataset, output_dir, **shared)
    print_scores(result, output_dir)
