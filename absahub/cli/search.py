"""`absahub search`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import absahub
from absahub.cli import options
from absahub.console import stderr


def search(
    model: Annotated[str, Option(help="A method; see `absahub list models`.")],
    dataset: options.Dataset,
    vary: Annotated[
        list[str], Option(metavar="KEY=VALUES", help="A setting's values: A,B,C or LOW..HIGH.")
    ],
    output_dir: Annotated[Path, Option(help="Where best.json and the trials go.")],
    trials: Annotated[int, Option(help="How many in all, with those already there.")] = 20,
    prune: Annotated[bool, Option(help="Stop a trial that falls behind the median.")] = True,
    seed: Annotated[int, Option(help="That of every trial, and of the values drawn.")] = 1,
    preset: options.Preset = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    parser: options.Parser = None,
    set_: options.Set = None,
    settings_files: options.SettingsFiles = None,
    plugin: options.Plugin = None,
    tracker: options.Tracker = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
) -> None:
    """Tune settings on the validation split. Run it again to go on, or several times at once."""
    settings = options.settings(
        set_, epochs=epochs, batch_size=batch_size, encoder=encoder, vectors=vectors, parser=parser
    )
    varied = options.assignments("--vary", vary)
    options.load_plugins(plugin)
    best = absahub.search(
        model,
        dataset,
        varied,
        output_dir,
        trials=trials,
        prune=prune,
        seed=seed,
        preset=preset,
        settings=settings,
        settings_files=settings_files or (),
        columns=options.assignments("--column", column),
        encoding=encoding,
        trackers=tracker or (),
        device=device,
    )
    options.write_utf8()
    print(best.to_json(), end="")
    stderr.print(f"To train with these, pass --settings {output_dir / 'best.json'}")
