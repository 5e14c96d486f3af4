"""What each ready model is made of."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ReadyRecipe:
    shares: dict[str, float]  # of each corpus, as `training_sentences` takes them
    settings: dict[str, Any]  # of `opinion-slots`; the encoder is the catalogue's
    # A second pass, with the shares that it takes and the settings that it changes.
    then: "ReadyRecipe | None" = None


_SHARES = {
    "messages": 1.0,
    "mams": 0.75,
    "tsa_md": 1.0,
    "opener_en": 0.3,
    "memd_clothing": 0.4,
    "memd_hotel": 0.2,
    "memd_laptop": 0.5,
    "memd_restaurant": 0.35,
    "dmaste_electronics": 0.35,
    "dmaste_beauty": 0.5,
    "dmaste_fashion": 0.4,
    "dmaste_home": 0.35,
}
_FEWER = {corpus: share if share == 1 else share / 2 for corpus, share in _SHARES.items()}
_SHARED = {
    "layout": "paired",
    "as_prose": False,
    "choose_threshold": False,  # `calibrate` does
    "lora_rank": 16,
    "mixed_layers": 4,
    "batch_size": 12,
    "bucket": 64,
    "epochs": 1,
    "warmup": 0.04,
    "dropout": 0.15,
    "word_dropout": 0.03,
    "head_learning_rate": 1.5e-3,
}
_NARROW = {**_SHARED, "learning_rate": 1.5e-3, "lstm_size": 128, "slot_size": 128, "key_size": 32}
# With less of MAMS, since far more of its aspects are neutral than in reviews as they come.
_SECOND_PASS = ReadyRecipe(
    {
        "messages": 0.65,
        "reviews": 1.0,
        "mams": 0.3,
        "tsa_md": 1.0,
        "opener_en": 0.3,
        "memd_clothing": 0.25,
        "memd_hotel": 0.2,
        "memd_laptop": 0.45,
        "memd_restaurant": 0.65,
        "dmaste_electronics": 0.2,
        "dmaste_beauty": 0.25,
        "dmaste_fashion": 0.2,
        "dmaste_home": 0.2,
    },
    {"as_prose": True, "learning_rate": 4e-4, "head_learning_rate": 1e-3},
)

RECIPES = {
    "ready": ReadyRecipe(
        _SHARES, {**_SHARED, "tuned_layers": 8, "learning_rate": 4e-4}, _SECOND_PASS
    ),
    "ready-small": ReadyRecipe(_SHARES, {**_NARROW, "tuned_layers": None}),
    "ready-multilingual": ReadyRecipe(_FEWER | {"opener_es": 1.0}, {**_NARROW, "tuned_layers": 8}),
}
