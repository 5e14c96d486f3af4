"""Telling a Hub id from a path."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from absahub.errors import AbsahubError
from absahub.store.results import RESULT_FILE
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


def fetch_results(name: str) -> Path:
    """A local copy of only the result files of a dataset, or else of a checkpoint."""
    return fetch(name, {"dataset": (), "model": ()})


def fetch(name: str, wanted: dict[str, Sequence[str]]) -> Path:
    """The results, and the files `wanted`, of the first type of repository that has any.

    The Hub's cache is by commit, so it cannot go stale.
    """
    from huggingface_hub import snapshot_download

    owner, repo, *folder = name.rstrip("/").split("/")
    cause = "none were found"
    for repo_type, files in wanted.items():
        patterns = ["/".join([*folder, f]) for f in (*files, RESULT_FILE, f"*/{RESULT_FILE}")]
        try:
            snapshot = snapshot_download(
                f"{owner}/{repo}", repo_type=repo_type, allow_patterns=patterns
            )
        except Exception as error:  # the Hub's and its HTTP library's errors share no base
            if getattr(getattr(error, "response", None), "status_code", None) not in (401, 404):
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                break
        else:
            place = Path(str(snapshot), *folder)
            if any(any(place.rglob(file)) for file in (*files, RESULT_FILE)):
                return place
    raise AbsahubError(
        f"There is no file or folder {name!r}, and no runs could be fetched from the Hub under "
        f"that id ({cause}). Check the name; for a private repository, run `hf auth login`."
    )
