"""`absahub evaluate` and `score`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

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
Chat = Annotated[
    str | None,
    Option(metavar="MODEL", help="Send the texts to this chat model.", rich_help_panel=_RIVALS),
]
BaseUrl = Annotated[
    str | None,
    Option(metavar="URL", help="Its server, if not the Hub's providers.", rich_help_panel=_RIVALS),
]
Shots = Annotated[
    int | None, Option(help="Training sentences to show it; 0 by default.", rich_help_panel=_RIVALS)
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
    chat: Chat = None,
    base_url: BaseUrl = None,
    shots: Shots = None,
    name: Name = None,
    seed: Seed = None,
    label: Label = None,
    reads: Reads = None,
) -> None:
    """Score a checkpoint, a Hub classifier, a chat model or any predictions on a test split."""
    shared: dict[str, Any] = {
        "columns": options.assignments("--column", column),
        "encoding": encoding,
        "overwrite": overwrite,
        "name": name,
        "seed": seed,
    }
    labels = options.assignments("--label", label)
    model: dict[str, Any] = {"parser": parser, "device": device, "reads": reads}
    if [checkpoint, predictions, chat].count(None) != 2:
        raise AbsahubError(
            "Give one thing to score: a CHECKPOINT, --predictions FILE or --chat MODEL."
        )
    if chat is None:
        _refuse({"base-url": base_url, "shots": shots}, "is for --chat")
    if checkpoint is not None:
        options.load_plugins(plugin)
        model |= {"labels": labels, "trust_remote_code": trust_remote_code}
        result = absahub.evaluate(checkpoint, dataset, output_dir, **shared, **model)
    elif predictions is not None:
        _refuse(model | {"plugin": plugin}, "is for a model, and --predictions runs none")
        if name is None:
            raise AbsahubError("--predictions needs --name, by which a ranking calls the system.")
        result = absahub.evaluate_predictions(
            predictions, dataset, output_dir, labels=labels, **shared
        )
    else:
        _refuse(model | {"plugin": plugin, "label": label}, "is not for --chat")
        shared |= {"base_url": base_url, "shots": shots or 0}
        result = absahub.evaluate_chat(str(chat), dataset, output_dir, **shared)
    print_scores(result, output_dir)


def _refuse(given: dict[str, Any], reason: str) -> None:
    if unused := [option for option, value in given.items() if value]:
        raise AbsahubError(f"--{unused[0]} {reason}. Drop it.")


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
