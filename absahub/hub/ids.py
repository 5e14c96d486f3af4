"""Telling a Hub id from a path."""

import os
import re
from pathlib import Path

from absahub.tables import DATA_SUFFIXES

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*){1,2}", re.ASCII)


def is_hub_id(name: str | os.PathLike[str]) -> bool:
    """Whether `name` is `owner/name` or `owner/name/folder`, and is not meant as a path."""
    if not isinstance(name, str) or not _HUB_ID.fullmatch(name):
        return False
    return not Path(name).parent.is_dir() and Path(name).suffix.lower() not in DATA_SUFFIXES


def is_on_hub(name: str | Path) -> bool:
    """Whether `name` is `owner/name`, with or without a folder in it, and is not a path here."""
    if not isinstance(name, str) or Path(name).suffix.lower() in DATA_SUFFIXES:
        return False
    parts = name.split("/")
    return is_hub_id("/".join(parts[:2])) and ".." not in parts
