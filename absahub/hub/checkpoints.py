"""What goes up for a checkpoint. Scores go only with the weights that they were measured on."""

import json
import logging
import shutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from absahub.errors import AbsahubError
from absahub.hub.card import (
    addressed,
    is_generated,
    model_card,
    vouched_for,
    was_measured_on,
)
from absahub.hub.client import Hub, Upload, check_name
from absahub.hub.inference_code import generated_files, inference_code
from absahub.hub.markdown import CARD_FILE, join_card, split_card
from absahub.store.checkpoints import CODE_FILES, MODEL_PARTS
from absahub.store.plugins import PLUGIN_FILE
from absahub.store.results import RESULT_FILE, read_result

if TYPE_CHECKING:
    from absahub.modeling.base import AbsaModel

logger = logging.getLogger(__name__)

UPLOADED = (*MODEL_PARTS, "LICENSE*")
_NEEDED = (
    "model*.safetensors",
    "modeling_absahub.py",
    "processor_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
)


def is_checkpoint(folder: Path) -> bool:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return config["model_type"].startswith("absahub-")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def find_checkpoints(folder: Path) -> list[Path]:
    """The folder itself, or else the finished checkpoints under it."""
    if is_checkpoint(folder):
        return [folder]
    return [
        file.parent for file in visible_files(folder, "config.json") if is_checkpoint(file.parent)
    ]


def visible_files(folder: Path, pattern: str) -> list[Path]:
    """All that match under `folder`, but for those in hidden folders such as `.training`."""
    return sorted(
        file
        for file in folder.rglob(pattern)
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    )


def checkpoint_files(folder: Path) -> dict[str, Path]:
    """The parts of a whole checkpoint, by name."""
    if not is_checkpoint(folder):
        raise AbsahubError(
            f"{folder} is not an absahub checkpoint. Give the folder that `absahub train` wrote."
        )
    for pattern in _NEEDED:
        if not any(folder.glob(pattern)):
            name = pattern.replace("*", "")
            raise AbsahubError(f"{folder} lacks {name}. Copy the whole checkpoint.")
    for weights in folder.glob("model*.safetensors"):
        try:
            safe_open(weights, "numpy")
        except SafetensorError as error:
            raise AbsahubError(f"{weights} is cut off or damaged. Copy it again.") from error
    patterns = set(UPLOADED) - {CODE_FILES}  # `_code_for` gives those, and no stale one
    return {
        file.name: file
        for file in sorted(folder.iterdir())
        if file.is_file() and any(fnmatchcase(file.name, name) for name in patterns)
    }


def checkpoint_upload(folder: Path, repo: str, *, trust_remote_code: bool = False) -> Upload:
    files = checkpoint_files(folder)
    card = _read_card(folder / CARD_FILE)
    if card and was_measured_on(card, folder):
        if RESULT_FILE in files:
            read_result(folder)
    else:
        if files.pop(RESULT_FILE, None):
            logger.warning(
                f"{folder}: the card does not record that these weights are the ones measured, "
                f"so they go up without {RESULT_FILE} and its scores."
            )
        if not card or is_generated(card):  # anything else is the user's own word
            from absahub.modeling import load_model

            card = model_card(load_model(folder, trust_remote_code=trust_remote_code), None, folder)
    return Upload(
        "model",
        {**files, **_code_for(folder), CARD_FILE: addressed(card, repo).encode()},
        MODEL_PARTS,
    )


def _read_card(file: Path | None) -> str:
    try:
        return file.read_text("utf-8-sig") if file and file.exists() else ""
    except UnicodeDecodeError as error:
        raise AbsahubError(f"{file} is not in UTF-8. Save it so.") from error


def push_model(
    model: "AbsaModel",
    repo_id: str,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    private: bool | None = None,
    token: str | bool | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str | None = None,
    tags: Sequence[str] | None = None,
) -> str:
    """Upload a loaded model in one commit, and return its address. `model.push_to_hub` calls this.

    The card has the training run's scores only if the weights are still that run's.
    """
    hub = Hub(token if isinstance(token, str) else None)
    repo = hub.full_name(check_name(repo_id))
    tags = [*(model.model_tags or ()), *([tags] if isinstance(tags, str) else tags or ())]
    saving: Any = {"max_shard_size": max_shard_size} if max_shard_size else {}
    with TemporaryDirectory() as scratch:
        return hub.send(
            model_upload(model, repo, Path(scratch), tags, **saving),
            repo,
            private=bool(private),
            message=commit_message or "Upload the checkpoint with absahub",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def model_upload(
    model: "AbsaModel",
    repo: str,
    scratch: Path,
    tags: Sequence[str],
    *,
    ready_card: str = "",
    **saving: Any,
) -> Upload:
    """Save a live model in `scratch`. It keeps its run's card only if it has not changed since.

    `ready_card` is that of a ready model that was loaded just now.
    """
    from absahub.modeling.checkpoint.loading import checkpoint_file
    from absahub.modeling.external.pretrained import quiet_transformers

    def original(name: str) -> Path | None:
        try:
            return checkpoint_file(model.name_or_path, name) if model.name_or_path else None
        except (OSError, ValueError):  # the folder is gone, or the Hub is out of reach
            return None

    with quiet_transformers():
        model.save_pretrained(scratch, **saving)
    card = vouched_for(ready_card, scratch) if ready_card else _read_card(original(CARD_FILE))
    if (config := original("config.json")) and not was_measured_on(card, scratch):
        # A checkpoint is saved in today's format, so its files may differ where it does not.
        is_measured = was_measured_on(card, config.parent) and _is_saved_in(model, config.parent)
        card = vouched_for(card, scratch) if is_measured else card
    if was_measured_on(card, scratch):
        if result := original(RESULT_FILE):
            shutil.copyfile(result, scratch / RESULT_FILE)
    else:
        logger.warning("No recorded run measured these weights, so their card has no scores.")
        card = model_card(model, None, scratch)
    metadata, body = split_card(addressed(card, repo))
    metadata["tags"] = list(dict.fromkeys([*metadata.get("tags", []), *tags]))
    card = join_card(metadata, body)
    files = {**checkpoint_files(scratch), **_code_for(scratch), CARD_FILE: card.encode()}
    return Upload("model", files, MODEL_PARTS)


def _code_for(checkpoint: Path) -> dict[str, bytes]:
    """A method whose source is unknown here keeps whatever code the checkpoint has."""
    from absahub.modeling import list_methods

    id = json.loads((checkpoint / "config.json").read_bytes())["model_type"].partition("-")[2]
    if (plugin := checkpoint / PLUGIN_FILE).exists():
        return inference_code(id, plugin.read_text(encoding="utf-8"))
    is_ours = any(m.id == id and m.model.__module__.startswith("absahub.") for m in list_methods())
    if is_ours:
        return inference_code(id, None)
    return {file.name: file.read_bytes() for file in generated_files(checkpoint)}


def _is_saved_in(model: "AbsaModel", folder: Path) -> bool:
    saved = type(model).from_pretrained(folder)
    ours, theirs = model.state_dict(), saved.state_dict()
    same_weights = ours.keys() == theirs.keys() and all(
        weight.cpu().equal(theirs[name]) for name, weight in ours.items()
    )
    return same_weights and model.processor.to_dict() == saved.processor.to_dict()
