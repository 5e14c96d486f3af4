"""Training a ready model's adapter and heads."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from absahub.modeling import get_method
from absahub.modeling.checkpoint.ready import fetch_encoder
from absahub.ready import ReadyModel
from absahub.runtime.precision import choose_precision
from absahub.runtime.processes import join_processes, make_accelerator
from absahub.storage import write_text
from absahub.training.lora import low_rank
from absahub.training.settings import resolve_settings
from absahub.training.trainer import Trainer
from benchmarks.ready.data import split, training_sentences
from benchmarks.ready.preparing import LABELS
from benchmarks.ready.recipes import RECIPES

SEED = 1
TRAINED = "trained.safetensors"


def train(ready: ReadyModel, work: Path) -> None:
    """Leave in `work` the config, the processor, what was trained, and the texts that it saw."""
    recipe = RECIPES[ready.name]
    sentences, counts = training_sentences(recipe.shares)
    overrides = {"encoder": fetch_encoder(ready), **recipe.settings}
    settings = resolve_settings(get_method("opinion-slots"), None, overrides)
    model = settings.new_model(LABELS, sentences, SEED)
    model.config.encoder = ready.encoder
    aspects = split("mams", "validation")

    def validate() -> dict[str, float]:
        predicted = model.predict(model.processor.encode(aspects))
        pairs = zip(aspects, predicted, strict=True)
        right = [
            g["label"] == p["label"]
            for s, ps in pairs
            for g, p in zip(s["aspects"], ps, strict=True)
        ]
        return {"accuracy": sum(right) / len(right)}

    precision = choose_precision(None, join_processes().device, fastest=True)
    accelerator = make_accelerator(precision=precision)
    with low_rank(model, settings.recipe.lora_rank, SEED):
        trainer = Trainer(accelerator, model, settings.recipe, SEED, "accuracy")
        trainer.fit(model.processor.encode(sentences), validate, work / "state.pt")
        weights = model.state_dict().items()
        own = {n: w for n, w in weights if "lora_" in n or not n.startswith("encoder.")}
    model.config.save_pretrained(work)
    model.processor.save_pretrained(work)
    run: dict[str, Any] = {"settings": settings.recorded() | {"encoder": ready.encoder}}
    run |= {
        "sentences": counts,
        "precision": precision,
        "texts": [sentence["text"] for sentence in sentences],
    }
    write_text(work / "run.json", json.dumps(run))
    save_file(own, work / TRAINED)  # last, since it marks the training as done
