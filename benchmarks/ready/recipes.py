"""What each ready model is made of."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ReadyRecipe:
    added: dict[str, float]  # the share of each source, as `training_sentences` takes them
    corpora: dict[str, float]  # the same
    replayed: float  # the part of the sentences of `corpora` that is trained on
    settings: dict[str, Any]  # of training; the architecture is that of the package's model
    # The sources on which it imitates `ready`, and how many further sentences that labels in each.
    taught: dict[str, int] = field(default_factory=dict)


# Short texts cost few tokens, and a model needs many before it reads an adjective by its noun.
_SHORT = {"short": 3.0, "fragments": 4.2, "cut_fragments": 0.1, "emoji": 0.25}
_CORPORA = {
    "messages": 1.0,
    "reviews": 1.0,
    "fabsa": 1.0,
    "cebab": 0.2,
    "mams": 0.6,
    "tsa_md": 1.0,
    "opener_en": 0.1,
    "memd_clothing": 0.2,
    "memd_hotel": 0.1,
    "memd_laptop": 1.0,
    "memd_restaurant": 0.8,
    "dmaste_electronics": 0.6,
    "dmaste_beauty": 0.5,
    "dmaste_fashion": 0.5,
    "dmaste_home": 0.5,
}
_WHOLE = {"reviews": 1.5, "fabsa": 1.0, "memd_laptop": 1.0}  # of these, `ready` replays all
_SHARED = {
    "lora_rank": 16,
    "batch_size": 450,  # tokens
    "bucket": 64,
    "epochs": 1,
    "warmup": 0.04,
    "learning_rate": 4e-4,
    "head_learning_rate": 8e-4,
}
_NARROW = {**_SHARED, "learning_rate": 1e-3, "head_learning_rate": 1.2e-3}

_TAUGHT = {
    "fabsa": 0,
    "cebab": 0,
    "memd_laptop": 0,
    "memd_restaurant": 0,
    "dmaste_electronics": 1500,
}

RECIPES = {
    "ready": ReadyRecipe(
        _SHORT | _WHOLE,
        {s: 1.0 if "dmaste" in s else share for s, share in _CORPORA.items() if s not in _WHOLE},
        0.5,
        _SHARED | {"batch_size": 400, "learning_rate": 5e-4},
    ),
    "ready-small": ReadyRecipe(_SHORT, _CORPORA, 0.9, _NARROW, _TAUGHT),
    "ready-multilingual": ReadyRecipe(
        _SHORT | {"languages": 5.0, "opener_es": 1.0}, _CORPORA, 0.6, _NARROW
    ),
}
