"""What goes up for the Space: the app, this package, and `space.json`, which says what to show."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import absahub
from absahub.errors import AbsahubError, unknown_name
from absahub.hub.checkpoints import checkpoint_upload, find_checkpoints, visible_files
from absahub.hub.client import SpaceHardware, Upload
from absahub.hub.runs import name_part
from absahub.ranking import load_scores
from absahub.ranking.sources.loading import shipped_name
from absahub.ready import ready_model
from absahub.store.formats import SPACE_SETTINGS
from absahub.store.remote import is_hub_id, is_on_hub
from absahub.store.results import RESULT_FILE

logger = logging.getLogger(__name__)

MAX_BYTES = 10**9  # the Hub's limit for a Space's repository
_AT_THE_TOP = ("app.py", "README.md", "requirements.txt")
_LINKED = ("dataset_scripts", "modeling", "spaces")  # in a checkout, these lie beside the package
_CHOSEN = ("checkpoints/", "results/")
_SHIPPED = ("*.py", "*/templates/*", "*/data/*", "*/py.typed")
SETTINGS_FILE = "space.json"


def space_upload(
    results: Sequence[str | Path],
    checkpoints: Sequence[str | Path],
    *,
    hardware: SpaceHardware | None = None,
    trust_remote_code: bool = False,
) -> Upload:
    """Local results and checkpoints are carried along. Those on the Hub stay there."""
    if hardware not in (None, *get_args(SpaceHardware)):
        raise unknown_name("hardware", str(hardware), get_args(SpaceHardware))
    files: dict[str, Path | bytes] = {name: _folder_of("spaces") / name for name in _AT_THE_TOP}
    files |= _package_files()
    if results:
        load_scores(results)  # the Space would fail to start on what cannot be read here
    sources, models = [], []
    for number, source in enumerate(results, 1):
        if shipped_name(source) or is_on_hub(source):
            sources.append(str(source))
            continue
        path = Path(source).expanduser().resolve()
        sources.append(f"./results/{number}/{path.name}")
        for file in visible_files(path, RESULT_FILE) if path.is_dir() else [path]:
            files[f"results/{number}/{file.relative_to(path.parent).as_posix()}"] = file
    for number, checkpoint in enumerate(expand_checkpoints(checkpoints), 1):
        if isinstance(checkpoint, str):
            models.append(checkpoint)
            continue
        place = f"checkpoints/{number}/{name_part(checkpoint.resolve().name)}"
        models.append(f"./{place}")
        parts = checkpoint_upload(checkpoint, ".", trust_remote_code=trust_remote_code).files
        if "absahub_plugin.py" in parts and not trust_remote_code:
            raise AbsahubError(
                f"The Space would have to run the code in {checkpoint / 'absahub_plugin.py'}. "
                "Read that file, then pass --trust-remote-code."
            )
        files |= {f"{place}/{name}": content for name, content in parts.items()}
        _warn_of_spacy(checkpoint)
    settings = {
        "format_version": SPACE_SETTINGS.version,
        "results": sources,  # a path starts with "./", and is relative to this file
        "checkpoints": models,
        "trust_remote_code": trust_remote_code,
    }
    files[SETTINGS_FILE] = (json.dumps(settings, indent=2) + "\n").encode()
    _check_size(files)
    return Upload("space", files, ("absahub/*", "checkpoints/*", "results/*"), hardware)


def _check_size(files: Mapping[str, Path | bytes]) -> None:
    sizes = Counter[str]()
    for name, content in files.items():
        part = "/".join(name.split("/")[:3]) if name.startswith(_CHOSEN) else "the app"
        sizes[part] += len(content) if isinstance(content, bytes) else content.stat().st_size
    if sizes.total() > MAX_BYTES:
        largest = ", ".join(f"{part} {size / 1e6:,.0f} MB" for part, size in sizes.most_common(3))
        raise AbsahubError(
            f"The Space would hold {sizes.total() / 1e6:,.0f} MB ({largest}), and its repository "
            f"takes {MAX_BYTES / 1e6:,.0f} MB. Push a large checkpoint as a model, with `absahub "
            "push CHECKPOINT OWNER/NAME`, and give that id to --checkpoint."
        )


def _folder_of(package: str) -> Path:
    spec = find_spec(f"absahub.{package}")
    assert spec and spec.origin
    return Path(spec.origin).parent


def _package_files() -> dict[str, Path]:
    """absahub is not on PyPI, so the Space imports it from its own folder."""
    folders = {"absahub": Path(absahub.__file__).parent}
    folders |= {f"absahub/{name}": _folder_of(name) for name in _LINKED}
    files = {
        f"{package}/{file.relative_to(folder).as_posix()}": file
        for package, folder in folders.items()
        for file in visible_files(folder, "*")
    }
    return {
        name: file
        for name, file in files.items()
        if "__pycache__" not in name and any(fnmatchcase(name, kind) for kind in _SHIPPED)
    }


def _warn_of_spacy(checkpoint: Path) -> None:
    parser = json.loads((checkpoint / "processor_config.json").read_bytes()).get("parser") or ""
    if parser.startswith("spacy:"):
        logger.warning(
            f"{checkpoint} needs the parser {parser}. Add spaCy and that pipeline to the Space's "
            "requirements.txt after each push."
        )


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


def read_settings(folder: Path) -> dict[str, Any]:
    """Keywords for `build_app`. A folder without the file shows what absahub ships."""
    file = folder / SETTINGS_FILE
    if not file.exists():
        return {}
    settings = SPACE_SETTINGS.read(file, "Push the Space again.")
    try:
        places = {
            key: [
                folder / name if name.startswith("./") else name for name in settings.get(key, [])
            ]
            for key in ("results", "checkpoints")
        }
    except (AttributeError, TypeError) as error:
        raise AbsahubError(f"{file} is damaged ({error}). Push the Space again.") from error
    return {**places, "trust_remote_code": settings.get("trust_remote_code") is True}
