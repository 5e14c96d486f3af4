"""Training a ready model's adapter and heads."""

import json
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean

from safetensors.torch import save_file
from torch import Tensor

from absahub.inference.devices import choose_precision
from absahub.inference.processes import join_processes, make_accelerator
from absahub.modeling import get_method
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.loading import fetch_encoder
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.records import Sentence
from absahub.store.files import write_text
from absahub.training.optimization import LORA_SCALE, low_rank
from absahub.training.settings import Recipe, resolve_settings
from absahub.training.trainer import Trainer
from benchmarks.ready.data import LABELS, split, training_sentences
from benchmarks.ready.recipes import RECIPES

SEED = 1


def train(ready: ReadyModel, work: Path) -> None:
    """Leave in `work` the config, the processor, what was trained, and the texts that it saw."""
    recipe, method = RECIPES[ready.name], get_method("opinion-slots")
    overrides = {"encoder": fetch_encoder(ready), **recipe.settings}
    settings = resolve_settings(method, None, overrides)
    pools = [training_sentences(recipe.shares)]
    model = settings.new_model(LABELS, _joined(pools[0]), SEED)
    model.config.encoder = ready.encoder
    precision = choose_precision(None, join_processes().device, fastest=True)
    accelerator = make_accelerator(precision=precision)

    def fit(training: Recipe, state: str) -> None:
        trainer = Trainer(accelerator, model, training, SEED, "accuracy")
        trainer.fit(
            model.processor.encode(_joined(pools[-1])), partial(_validate, model), work / state
        )

    with low_rank(model, settings.recipe.lora_rank, SEED):
        fit(settings.recipe, "state.pt")
        if recipe.then:
            later = resolve_settings(method, None, overrides | recipe.then.settings)
            model.config.as_prose = model.processor.as_prose = later.model["as_prose"]
            pools.append(training_sentences(recipe.then.shares, again=True))
            fit(later.recipe, "second-state.pt")
        weights = adapter(model)
    model.config.save_pretrained(work)
    model.processor.save_pretrained(work)
    texts: dict[str, set[str]] = defaultdict(set)
    for corpus, sentences in chain.from_iterable(pool.items() for pool in pools):
        texts[corpus] |= {sentence["text"] for sentence in sentences}
    run = {
        "settings": settings.recorded() | {"encoder": ready.encoder},
        "then": recipe.then and recipe.then.settings,
        "sentences": {corpus: len(distinct) for corpus, distinct in texts.items()},
        "precision": precision,
        "texts": sorted(chain.from_iterable(texts.values())),
    }
    write_text(work / "run.json", json.dumps(run))
    save_file(weights, work / ADAPTER_FILE)  # last, since it marks the training as done


def adapter(model: AbsaModel) -> dict[str, Tensor]:
    """What LoRA learnt, and the heads. Half precision halves the size."""
    weights = {}
    for name, weight in model.state_dict().items():
        if name.endswith(".lora_B.default.weight"):
            weights[name.replace("lora_B.default.weight", "up")] = LORA_SCALE * weight
        elif "lora_" in name or not name.startswith("encoder."):
            weights[name.replace("lora_A.default.weight", "down")] = weight
    return {name: weight.half() for name, weight in weights.items()}


def _joined(pool: Mapping[str, list[Sentence]]) -> list[Sentence]:
    return list(chain.from_iterable(pool.values()))


def _validate(model: AbsaModel) -> dict[str, float]:
    aspects = split("mams", "validation")
    pairs = zip(aspects, model.predict(model.processor.encode(aspects)), strict=True)
    right = (
        g["label"] == p["label"] for s, ps in pairs for g, p in zip(s["aspects"], ps, strict=True)
    )
    return {"accuracy": fmean(right)}
