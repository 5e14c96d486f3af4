"""`absahub push`, `export` and `demo`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import absahub
from absahub.cli import options
from absahub.console import stderr

Private = Annotated[bool, Option("--private", help="Upload only to a private repository.")]
Checkpoints = Annotated[
    list[str] | None,
    Option(help="A model that visitors may try: its folder, a folder of runs or a Hub id."),
]


def push(
    source: Annotated[
        str,
        Argument(help="A checkpoint, a corpus id, your own data, a folder of results, or 'space'."),
    ],
    repo: Annotated[str, Argument(help="OWNER/NAME on the Hub. It is made if need be.")],
    private: Private = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would go up, and send nothing.")
    ] = False,
    output_dir: Annotated[Path | None, Option(help="Also write what goes up here.")] = None,
    kind: Annotated[
        Literal["checkpoint", "corpus", "results", "space"] | None,
        Option(help="What to push SOURCE as. By default, what it holds."),
    ] = None,
    license: Annotated[
        str | None, Option(help="The terms of your own data, such as cc-by-4.0.")
    ] = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    results: Annotated[
        list[str] | None, Option(help="What the Space ranks: any source of `absahub rank`.")
    ] = None,
    checkpoint: Checkpoints = None,
    hardware: Annotated[
        Literal["cpu", "zerogpu"] | None,
        Option(help="What the Space runs on. A new one gets cpu if that is allowed, else zerogpu."),
    ] = None,
    trust_remote_code: options.TrustRemoteCode = False,
) -> None:
    """Publish a checkpoint, a corpus, results or the Space on the Hugging Face Hub."""
    pushed = absahub.push(
        source,
        repo,
        kind=kind,
        private=private,
        dry_run=dry_run,
        output_dir=output_dir,
        license=license,
        columns=options.assignments("--column", column),
        encoding=encoding,
        results=results or (),
        checkpoints=checkpoint or (),
        hardware=hardware,
        trust_remote_code=trust_remote_code,
    )
    print(pushed.url or "\n".join(f"{size}\t{name}" for name, size in pushed.files.items()))
    amount = f"{len(pushed.files)} files ({sum(pushed.files.values()) / 1e6:.2f} MB)"
    place = f"the {'private ' * private}{pushed.repo_type} repository {pushed.repo}"
    stderr.print(f"{'Would push' if dry_run else 'Pushed'} {amount} to {place}.")


def export(
    checkpoint: Annotated[str, Argument(help="A ready model, or a checkpoint's folder or Hub id.")],
    output_dir: Annotated[Path, Option(help="Where the checkpoint goes.")],
    onnx: Annotated[
        bool, Option("--onnx", help="Write an ONNX model instead, which runs without torch.")
    ] = False,
    trust_remote_code: options.TrustRemoteCode = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as a whole checkpoint, which transformers loads and which works offline."""
    absahub.export(
        checkpoint, output_dir, onnx=onnx, trust_remote_code=trust_remote_code, overwrite=overwrite
    )
    stderr.print(f"Saved in {output_dir}")


def demo(
    results: Annotated[
        list[str] | None,
        Argument(help="Any sources of `absahub rank`. By default, what absahub ships."),
    ] = None,
    checkpoint: Checkpoints = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default, the first free one from 7860.")
    ] = None,
    trust_remote_code: options.TrustRemoteCode = False,
    device: options.Device = None,
) -> None:
    """Browse results and try models in a browser. Only this machine can connect."""
    absahub.demo(
        results or (),
        checkpoints=checkpoint,
        port=port,
        trust_remote_code=trust_remote_code,
        device=device,
    )
