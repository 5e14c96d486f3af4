"""`--settings FILE`: a JSON object of settings, or the `best.json` that a search wrote."""

import json
import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absahub.errors import AbsahubError
from absahub.store.formats import SETTINGS
from absahub.tables import open_text

logger = logging.getLogger(__name__)


class _SettingsFile(NamedTuple):
    path: str | Path
    method: str | None  # None if it is for every method
    settings: dict[str, Any]


def settings_by_method(
    paths: Sequence[str | Path], methods: Collection[str]
) -> dict[str, dict[str, Any]]:
    """What the files give each of the methods. One that names a method wins, for it alone."""
    files = [_read(path) for path in paths]
    for file in files:
        if file.method and file.method not in methods:
            raise AbsahubError(
                f"{file.path} holds settings for {file.method}, which is not trained here. "
                'To use them for another method, remove its "method" line.'
            )
        if file.method and len(methods) > 1:
            logger.info(f"{file.path} applies to {file.method} alone.")
    shared = _merged([file for file in files if file.method is None])
    return {id: shared | _merged([file for file in files if file.method == id]) for id in methods}


def _merged(files: Sequence[_SettingsFile]) -> dict[str, Any]:
    origins: dict[str, _SettingsFile] = {}
    for file in files:
        for name in file.settings:
            if origins.setdefault(name, file) is not file:
                raise AbsahubError(
                    f"Both {origins[name].path} and {file.path} give {name}. Keep one."
                )
    return {name: file.settings[name] for name, file in origins.items()}


def _read(path: str | Path) -> _SettingsFile:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        names = [name for name, _ in pairs]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise AbsahubError(f"{path} gives {repeated[0]} twice. Keep one.")
        return dict(pairs)

    example = 'Write one such as {"dropout": 0.3}, or give the best.json of a search.'
    with open_text(path) as file:
        try:
            content = json.load(file, object_pairs_hook=without_repeats)
        except (json.JSONDecodeError, RecursionError) as error:
            raise AbsahubError(f"{path} is not a JSON object ({error}). {example}") from error
    method = None
    if isinstance(content, dict) and content.keys() & {"format_version", "settings"}:
        content = SETTINGS.upgraded(content, path)
        method, content = content.get("method"), content.get("settings")
    if not isinstance(content, dict):
        raise AbsahubError(f"{path} holds no object of settings. {example}")
    return _SettingsFile(path, str(method) if method else None, content)
