"""Options that several commands share, and how their text is read."""

import io
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from absahub.errors import AbsahubError

_MODEL = "Model and training"
Dataset = Annotated[
    str, Option(help="A corpus id, a file, a folder of splits or a Hub id. A,B pools several.")
]
Preset = Annotated[
    str | None,
    Option(
        help="paper: the papers' settings. cpu: small enough for two cores.", rich_help_panel=_MODEL
    ),
]
Epochs = Annotated[int | None, Option(help="The most epochs to train.", rich_help_panel=_MODEL)]
BatchSize = Annotated[
    int | None,
    Option(
        help="Aspects in a batch, or sentences for models that find spans.", rich_help_panel=_MODEL
    ),
]
Encoder = Annotated[
    str | None, Option(help="An encoder's Hub id or folder.", rich_help_panel=_MODEL)
]
Vectors = Annotated[
    str | None,
    Option(help="glove, spacy:PIPELINE, a vector file, or an encoder.", rich_help_panel=_MODEL),
]
Parser = Annotated[
    str | None, Option(help="stanza, stanza:LANGUAGE or spacy:PIPELINE.", rich_help_panel=_MODEL)
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting.", rich_help_panel=_MODEL),
]
SettingsFiles = Annotated[
    list[Path] | None,
    Option(
        "--settings",
        help="A JSON file of settings, such as a search's best.json.",
        rich_help_panel=_MODEL,
    ),
]
Name = Annotated[str | None, Option(help="What tables call this variant, such as 'no attention'.")]
Split = Annotated[
    Literal["test", "validation"],
    Option(help="Whose scores to rank. Choose between variants on validation, never on test."),
]
Plugin = Annotated[
    list[Path] | None, Option(help="A Python file with your own method.", rich_help_panel=_MODEL)
]
Tracker = Annotated[
    list[str] | None, Option(help="Log to tensorboard, wandb or the like.", rich_help_panel=_MODEL)
]
Column = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help="Name the column for text, aspect, category, label or start."),
]
Encoding = Annotated[
    str | None, Option(help="That of your text files, such as cp1251, if it is not UTF-8.")
]
Device = Annotated[
    str | None, Option(help="cpu, cuda, cuda:N or mps. By default, a GPU if there is one.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
TrustRemoteCode = Annotated[
    bool, Option("--trust-remote-code", help="Run the plugin code that a checkpoint holds.")
]


def assignments(option: str, items: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in items or []:
        name, equals, value = item.partition("=")
        if not (name.strip() and equals):
            raise AbsahubError(f"{option} {item!r} is not of the form NAME=VALUE.")
        if (name := name.strip()) in values:
            raise AbsahubError(
                f"{option} gives {name} twice, as {values[name]!r} and {value.strip()!r}. Keep one."
            )
        values[name] = value.strip()
    return values


def settings(items: list[str] | None, **flags: Any) -> dict[str, Any]:
    """`--set`, with the settings that have a flag of their own."""
    given = assignments("--set", items)
    flags = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & flags.keys():
        raise AbsahubError(f"{name} is given both by its own option and by --set. Keep one.")
    return given | flags


def comma_separated(option: str, text: str | None) -> list[str] | None:
    if text is None:
        return None
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise AbsahubError(f"{option} is empty. Give one or more, with commas between.")
    return items


def shard(text: str) -> tuple[int, int]:
    if not (share := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise AbsahubError(f"--shard {text!r} is not of the form I/N, such as 2/8.")
    return int(share[1]), int(share[2])


def shots(text: str) -> int | Literal["all"]:
    if text != "all" and not re.fullmatch(r"[0-9]{1,9}", text):
        raise AbsahubError(f"--shots has {text!r}. Give whole numbers of sentences, or all.")
    return "all" if text == "all" else int(text)


def load_plugins(files: list[Path] | None) -> list[str]:
    """The ids of the methods that they register."""
    if not files:
        return []
    from absahub.modeling import load_plugin

    return [method.id for file in files for method in load_plugin(file)]


def write_utf8() -> None:
    """Whatever the locale, which may lack the letters of users' text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def is_main_process() -> bool:
    """Under `accelerate launch`, only one process should print."""
    return os.environ.get("RANK", "0") == "0"
