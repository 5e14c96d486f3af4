"""`absahub errors`."""

from pathlib import Path
from typing import Annotated

import typer

from absahub.cli.rank import Json
from absahub.console import stderr


def errors(
    run: Annotated[str, typer.Argument(help="A run's folder or Hub id.")],
    other: Annotated[
        str | None, typer.Argument(help="A run to set beside it, such as leaderboard/rest14/asgcn.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(help="The path of the runs' data, if it is your own.")
    ] = None,
    as_json: Json = False,
    output_dir: Annotated[
        Path | None, typer.Option(help="Write a page with the examples here.")
    ] = None,
) -> None:
    """Show where one or two runs go wrong: by label, by slice and example by example."""
    from absahub import diagnosis
    from absahub.reporting.tables import to_json

    result = diagnosis.diagnose(run, other, dataset=dataset)
    page = output_dir and diagnosis.write_diagnosis(result, output_dir)
    if as_json:
        print(to_json(result.to_dict()), end="")
    else:
        diagnosis.print_diagnosis(result)
    if page:
        stderr.print(f"The examples are in {page}")
