"""A checkpoint's model card, made from its run."""

import json
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absahub.dataset_scripts import CORPORA
from absahub.hub.markdown import CARD_FILE, join_card, render_card, split_card
from absahub.store.files import file_sha256, write_text
from absahub.store.formats import MODEL_CARD
from absahub.store.results import RunResult
from absahub.tasks import get_task

if TYPE_CHECKING:
    from absahub.modeling.base import AbsaModel

# A card in a folder cannot know its Hub id, and must not tell its path.
_HERE = 'checkpoint = "."  # this folder, or its Hub id'
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_LOCAL_HASH = re.compile(r"@[0-9a-f]{8}$")  # how a result names a local file
_FLAGS = ("epochs", "batch_size", "encoder", "vectors", "parser")


def write_model_card(model: "AbsaModel", result: RunResult, folder: Path) -> None:
    """`folder` holds the saved model, on which `result` was measured."""
    write_text(folder / CARD_FILE, model_card(model, result, folder))


def model_card(model: "AbsaModel", result: RunResult | None, folder: Path) -> str:
    """Without a result, the card claims no scores and no training data."""
    task = get_task(result.task if result else model.task)
    tag, title = task.model.hub_tag, task.title
    sources = model.sources()
    corpus = CORPORA.get(result.dataset) if result else None
    start = result.settings.get("from_checkpoint") if result else None
    base = start or sources.get("encoder", "")
    metadata: dict[str, Any] = {
        "library_name": "transformers",
        "pipeline_tag": tag,
        "inference": False,  # the Hub's own widget cannot run this package
        "tags": ["absahub", "sentiment-analysis", model.pipeline_class.task_name, model.method.id],
        "language": corpus and corpus.language,
        "base_model": base if _HUB_ID.fullmatch(base) else None,
    }
    record = MODEL_CARD.stamped({})
    if result:
        metadata["datasets"] = [result.dataset] if _HUB_ID.fullmatch(result.dataset) else None
        metadata["model-index"] = _model_index(result, {"type": tag, "name": title})
        record["measured_on"] = _checksums(folder)
    return render_card(
        "model",
        metadata | {"absahub": record},
        title=title,
        kind=task.model,
        method=model.method,
        pipeline=model.pipeline_class.task_name,
        labels=result.labels if result else model.config.label_names,
        categories=model.config.categories if model.task == "aspect" else None,
        max_words=getattr(model.config, "max_words", None),
        sources=sources,
        start=start,
        corpus=corpus,
        result=result,
        here=_HERE,
        command=result and reproducing_command(model, result),
        settings=result and {name: _as_typed(value) for name, value in result.settings.items()},
        local=[name for name in (start, *sources.values()) if _LOCAL_HASH.search(name or "")],
    )


def _model_index(result: RunResult, task: dict[str, str]) -> list[dict[str, Any]]:
    corpus = CORPORA.get(result.dataset)
    dataset = {
        "name": corpus.title if corpus else result.dataset,
        "type": re.sub(r"[^A-Za-z0-9_./-]+", "-", result.dataset).strip("-.") or "custom",
        "split": "test",
    }
    metrics = [{"type": name, "value": value} for name, value in result.metrics.items()]
    results = [{"task": task, "dataset": dataset, "metrics": metrics}]
    return [{"name": result.method, "results": results}]


def _checksums(folder: Path) -> dict[str, str]:
    """Of what decides the predictions: the weights, and how text is turned into their input."""
    files = [*sorted(folder.glob("model*.safetensors")), folder / "processor_config.json"]
    return {file.name: file_sha256(file) for file in files if file.exists()}


def vouched_for(card: str, folder: Path) -> str:
    """The card, recording that its scores are those of the model saved in `folder`."""
    metadata, body = split_card(card)
    record = MODEL_CARD.stamped({"measured_on": _checksums(folder)})
    return join_card(metadata | {"absahub": record}, body)


def is_generated(card: str) -> bool:
    return isinstance(split_card(card)[0].get("absahub"), dict)


def was_measured_on(card: str, folder: Path) -> bool:
    """Whether the card's scores are those of the model saved in `folder`."""
    if not is_generated(card):
        return False
    record = MODEL_CARD.upgraded(split_card(card)[0]["absahub"], "The model card")
    return record.get("measured_on") == _checksums(folder)


def addressed(card: str, repo: str) -> str:
    """The card with the repository's name in its usage snippets, and any edits kept."""
    return re.sub(r'(?m)^checkpoint = "[^"\n]*"[^\r\n]*', f'checkpoint = "{repo}"', card)


def reproducing_command(model: "AbsaModel", result: RunResult) -> str:
    """`absahub train`, with the preset that leaves the fewest settings to spell out."""
    from absahub.training.settings import default_settings

    recorded = result.settings
    start = recorded.get("from_checkpoint")
    fixed = model.setting_types() if start else {}  # a checkpoint brings its architecture
    # The defaults of these come from the data, or from the checkpoint that training started from.
    always = {*model.defaults_for([], {}), *((start and model.config.fine_tuning) or ())}

    def changes(preset: str | None) -> dict[str, Any]:
        defaults = json.loads(json.dumps(default_settings(model.method, preset)))
        if "epochs" in always or recorded.get("epochs", defaults["epochs"]) != defaults["epochs"]:
            defaults["min_updates"] = 0  # which --epochs implies
        return {
            name: recorded[name]
            for name, default in defaults.items()
            if name in recorded.keys() - fixed and (name in always or recorded[name] != default)
        }

    preset = min((None, "cpu", "paper"), key=lambda preset: len(changes(preset)))
    options: list[tuple[str, ...]] = [("--model", result.method), ("--dataset", result.dataset)]
    options += [*result.data_options, ("--seed", str(result.seed))]
    if result.name:
        options.append(("--name", result.name))
    if "shots" in recorded:
        options.append(("--shots", str(recorded["shots"])))
    if preset:
        options.append(("--preset", preset))
    if model.method.plugin_source is not None:
        options.append(("--plugin", "absahub_plugin.py"))
    if start:
        options.append(("--from-checkpoint", _LOCAL_HASH.sub("", start)))
    if recorded.get("new_head"):
        options.append(("--new-head",))
    for name, value in changes(preset).items():
        text = _LOCAL_HASH.sub("", _as_typed(value))
        flag = f"--{name.replace('_', '-')}"
        options.append((flag, text) if name in _FLAGS else ("--set", f"{name}={text}"))
    lines = ["absahub train"]
    for option in map(shlex.join, [*options, ("--output-dir", "rerun")]):
        if len(lines[-1]) + len(option) > 88:
            lines.append(" ")
        lines[-1] += f" {option}"
    return " \\\n".join(lines)


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
