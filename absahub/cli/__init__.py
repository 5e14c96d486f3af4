"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import logging
import sys

import typer

from absahub.cli import bulk, catalogue, demo, hub, options, rank, score, train
from absahub.console import stderr
from absahub.errors import AbsahubError

app = typer.Typer(
    help="Train, compare and use fine-grained sentiment models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


app.command("list")(catalogue.list_)
app.command()(train.train)
app.command()(train.benchmark)
app.command()(train.evaluate)
app.command()(catalogue.check)
app.command()(rank.rank)
app.command()(rank.compare)
for _commands in (bulk, score, hub, demo):
    app.add_typer(_commands.app)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        stderr.print(prefix + record.getMessage())


def main(command: str | None = None) -> None:
    """Run the command line, or only `command` with the program's arguments."""
    logger = logging.getLogger("absahub")
    logger.setLevel(logging.INFO if options.is_main_process() else logging.ERROR)
    logger.handlers, logger.propagate = [_Notices()], False
    try:
        app(args=[command, *sys.argv[1:]] if command else None, prog_name="absahub")
    except (AbsahubError, OSError) as error:
        stderr.print(f"Error: {error}")
        sys.exit(2)
