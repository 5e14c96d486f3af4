"""Progress and notices. They go to stderr, so that stdout holds data alone."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# Markup is off because messages quote users' text.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(*, show: bool = True) -> Progress:
    """A bar that appears only on a terminal, and leaves no trace."""
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not (show and stderr.is_terminal),
    )
