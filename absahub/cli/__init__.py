"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import logging
import re
import sys
from pathlib import Path

import typer

from absahub.cli import analyze, bulk, catalogue, evaluate, hub, options, rank, train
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
app.command()(train.search)
app.command()(evaluate.evaluate)
app.command()(catalogue.check)
app.command()(rank.rank)
app.command()(rank.compare)
app.command()(rank.errors)
app.command()(bulk.predict)
app.command()(evaluate.score)
app.command()(hub.push)
app.command()(hub.export)
app.command()(hub.demo)
app.add_typer(analyze.app)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        stderr.print(prefix + record.getMessage())


def _with_home(argument: str) -> str:
    """A shell leaves the ~ of `--output-dir=~/out` as it is, and that of a quoted path."""
    return re.sub(r"^((?:[\w-]+=)*)~(?=/|$)", lambda found: f"{found[1]}{Path.home()}", argument)


def main(command: str | None = None) -> None:
    """Run the command line, or only `command` with the program's arguments."""
    logger = logging.getLogger("absahub")
    logger.setLevel(logging.INFO if options.is_main_process() else logging.ERROR)
    logger.handlers, logger.propagate = [_Notices()], False
    try:
        arguments = [*filter(None, [command]), *map(_with_home, sys.argv[1:])]
        app(args=arguments, prog_name="absahub")
    except (AbsahubError, OSError) as error:
        named = (
            isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        )
        stderr.print(f"Error: {named or error}")
        sys.exit(2)
