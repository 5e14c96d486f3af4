"""The error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class AbsahubError(ValueError):
    """A mistake that the user can mend. Its message gives the value, the cause and the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> AbsahubError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return AbsahubError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
