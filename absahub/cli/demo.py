"""`absahub demo`."""

from typing import Annotated

from typer import Argument, Option, Typer

import absahub
from absahub.cli import options
from absahub.cli.hub import Checkpoints

app = Typer()


@app.command()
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
