"""Training that starts from one of our checkpoints."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel
from absahub.training.settings import Settings, default_settings, resolve_settings, usual_rate


def settings_from(model: AbsaModel, preset: str | None, overrides: Mapping[str, Any]) -> Settings:
    """The recipe is the user's to choose, but the architecture is the checkpoint's."""
    architecture = {name: getattr(model.config, name) for name in model.setting_types()}
    for name in overrides.keys() & architecture.keys():
        raise AbsahubError(
            f"The checkpoint fixes {name}={architecture[name]!r}. Leave that setting out, "
            "or train without --from-checkpoint."
        )
    own = dict(model.config.fine_tuning or {})
    if "epochs" in overrides:  # the user has said how long to train
        own.pop("min_updates", None)
    overrides = {**own, **overrides}
    values = default_settings(model.method, preset) | overrides
    if values["learning_rate"] is None:
        rate = usual_rate(model.config.encoder_config.hidden_size, values["lora_rank"])
        overrides = {**overrides, "learning_rate": rate}
    settings = resolve_settings(model.method, preset, overrides)
    return replace(settings, model=architecture, given=settings.given | architecture.keys())


def check_labels(checkpoint: str | Path, model: AbsaModel, labels: list[str]) -> None:
    # A few corrections of opinions need not use every polarity.
    known = set(model.config.label_names)
    if not (set(labels) <= known if model.task == "structured" else set(labels) == known):
        raise AbsahubError(
            f"{checkpoint} has the labels {model.config.label_names}, but the data has {labels}. "
            "Pass --new-head to keep its other weights and learn the new labels."
        )


def with_new_head(old: AbsaModel, labels: list[str]) -> AbsaModel:
    """A copy in which every weight whose shape follows the number of labels starts afresh."""

    def build(names: list[str], finds_requests: bool = False) -> AbsaModel:
        config = copy.deepcopy(old.config)
        config.finds_requests = finds_requests
        config.id2label = dict(enumerate(names))
        config.label2id = {name: index for index, name in enumerate(names)}
        return type(old)(config)

    with torch.device("meta"):
        wider = build([*old.config.label_names, ""], old.config.finds_requests).state_dict()
    model = build(labels)
    body = {name: w for name, w in old.state_dict().items() if w.shape == wider[name].shape}
    model.load_state_dict(body, strict=False)
    model.processor, model.training_texts = old.processor, old.training_texts
    return model
