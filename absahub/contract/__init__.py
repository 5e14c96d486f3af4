"""What every method must do, checked on a tiny copy of it, offline. `absahub check` runs this.

Each kind of model has a module of its name here. It holds `SENTENCES` (the last one the longest),
`LABELS`, `outputs(model, sentences)`, `learnable(method)`, and its own `CHECKS`.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from absahub.contract import shared
from absahub.contract.subject import Subject, kind_contract
from absahub.modeling import Method, get_method

__all__ = ["check_method"]


def checks_for(method: Method) -> list[Callable[[Subject], None]]:
    return [*shared.CHECKS, *kind_contract(method).CHECKS]


def check_method(id: str) -> dict[str, str | None]:
    """Each check's name, with why the method fails it, or None where it passes."""
    outcomes: dict[str, str | None] = {}
    with TemporaryDirectory() as folder:
        subject = Subject(get_method(id), Path(folder))
        for check in checks_for(subject.method):
            try:
                check(subject)
                outcomes[check.__name__] = None
            except Exception as error:  # a crash in the method is a failed check too
                outcomes[check.__name__] = f"{type(error).__name__}: {error}"
    return outcomes
