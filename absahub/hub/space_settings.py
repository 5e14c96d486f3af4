"""What the owner chose to show. A pushed Space keeps that in `space.json`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError, check_format_version
from absahub.hub.checkpoints import find_checkpoints
from absahub.ready import ready_model
from absahub.store.remote import is_hub_id

FORMAT_VERSION = 1
SETTINGS_FILE = "space.json"


def expand_checkpoints(named: Sequence[str | Path]) -> list[str | Path]:
    """Each checkpoint once: a Hub id or a ready model as a string, and a folder as a `Path`."""
    checkpoints: list[str | Path] = []
    for name in named:
        if is_hub_id(name) or (isinstance(name, str) and ready_model(name)):
            checkpoints.append(name)
        elif found := find_checkpoints(Path(name).expanduser()):
            checkpoints += found
        else:
            raise AbsahubError(
                f"There is no checkpoint in or under {str(name)!r}. Give a Hub id, or a folder "
                "that `absahub train` or `benchmark --keep-checkpoints` wrote."
            )
    return list(dict.fromkeys(checkpoints))


def to_json(results: Sequence[str], checkpoints: Sequence[str], trust_remote_code: bool) -> str:
    """Paths start with "./", and are relative to the file."""
    settings = {
        "format_version": FORMAT_VERSION,
        "results": results,
        "checkpoints": checkpoints,
        "trust_remote_code": trust_remote_code,
    }
    return json.dumps(settings, indent=2) + "\n"


def read_settings(folder: Path) -> dict[str, Any]:
    """Keywords for `build_app`. A folder without the file shows what absahub ships."""
    file = folder / SETTINGS_FILE
    if not file.exists():
        return {}
    try:
        settings = json.loads(file.read_bytes())
        version = settings.get("format_version")
        places = {
            key: [
                folder / name if name.startswith("./") else name for name in settings.get(key, [])
            ]
            for key in ("results", "checkpoints")
        }
    except (ValueError, AttributeError, TypeError) as error:
        raise AbsahubError(f"{file} is damaged ({error}). Push the Space again.") from error
    check_format_version(str(file), version, FORMAT_VERSION)
    return {**places, "trust_remote_code": settings.get("trust_remote_code") is True}
