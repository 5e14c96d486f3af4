"""How one dataset, or several to be pooled, is named."""

import os
from collections.abc import Sequence
from pathlib import Path

from absahub.dataset_scripts.corpora.declared import CORPORA
from absahub.errors import AbsahubError
from absahub.store.remote import is_hub_id

Name = str | os.PathLike[str]
Names = Name | Sequence[Name]


def members(names: Names) -> list[Name]:
    """Commas part the names, unless the whole is a path that exists."""
    if isinstance(names, str) and "," in names and not os.path.lexists(Path(names).expanduser()):
        items: list[Name] = [name.strip() for name in names.split(",") if name.strip()]
    else:
        items = [names] if isinstance(names, str | os.PathLike) else list(names)
    if not items:
        raise AbsahubError(f"{names!r} names no dataset. Give one, or several as in rest14,lap14.")
    return list(dict.fromkeys(items))


def corpus_name(name: Names) -> str:
    """What results call a dataset: its id, or a file's or folder's name, but never a path."""
    return ",".join(map(_own_name, members(name)))


def _own_name(name: Name) -> str:
    if name in CORPORA or is_hub_id(name):
        return str(name)
    return Path(os.path.normpath(Path(name).expanduser().absolute())).name
