"""Training a ready model further, from the adapter and heads that the package holds."""

import json
import logging
import math
import random
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from absahub.inference.devices import choose_precision
from absahub.inference.processes import join_processes, make_accelerator
from absahub.modeling import load_model
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.records import Sentence
from absahub.store.files import write_text
from absahub.training.optimization import LORA_SCALE, low_rank
from absahub.training.trainer import Trainer
from absahub.training.warm_start import settings_from
from benchmarks.ready import teacher
from benchmarks.ready.data import taught_sentences, training_sentences
from benchmarks.ready.haste import in_haste
from benchmarks.ready.recipes import RECIPES

SEED = 1
_SENTENCE_COST = 8  # tokens; it keeps a batch of fragments from growing very large
logger = logging.getLogger("absahub.ready")


def train(ready: ReadyModel, work: Path, limit: int | None = None) -> None:
    """Leave in `work` the files of a ready model's folder, and a record of the run."""
    recipe = RECIPES[ready.name]
    pool = training_sentences(recipe.corpora, limit)
    for corpus, count in recipe.taught.items():
        pool[corpus] += taught_sentences(corpus, pool[corpus], min(count, limit or count))
    rng = random.Random(SEED)
    pool = {
        source: rng.sample(own, math.ceil(recipe.replayed * len(own)))
        for source, own in pool.items()
    }
    pool |= training_sentences(recipe.added, limit)
    sentences = list(chain.from_iterable(pool.values()))
    model: Any = load_model(ready.name).extended_for(sentences)
    examples = _encode(model, sentences)
    if recipe.taught:
        taught = (sentence["text"] for corpus in recipe.taught for sentence in pool[corpus])
        _distil(model, sentences, examples, teacher.read(taught))
    logger.info(f"{len(examples):,} sentences, {sum(e.length + 2 for e in examples):,} tokens")

    settings = settings_from(model, None, recipe.settings)
    precision = choose_precision(None, join_processes().device, fastest=True)
    with low_rank(model, settings.recipe.lora_rank, SEED):
        unmerge(model, load_file(ready.folder / ADAPTER_FILE))
        _speed_up(model, precision)
        accelerator, epochs = make_accelerator(precision=precision), settings.recipe.epochs
        trainer = Trainer(accelerator, model, settings.recipe, SEED, "progress")  # keeps the last
        trainer.fit(
            examples, lambda: {"progress": (len(trainer.history) + 1) / epochs}, work / "state.pt"
        )
        weights = adapter(model)
    if not accelerator.is_main_process:
        return
    model.config.save_pretrained(work)
    model.processor.save_pretrained(work)
    (model.training_texts | TrainingTexts.of(s["text"] for s in sentences)).save(work)
    run = {
        "settings": settings.recorded(),
        "sentences": {source: len({s["text"] for s in own}) for source, own in pool.items()},
        "precision": precision,
        "taught": [corpus for corpus, count in recipe.taught.items() if count],
    }
    write_text(work / "run.json", json.dumps(run))
    save_file(weights, work / ADAPTER_FILE)  # last, since it marks the training as done


def _encode(model: Any, sentences: Sequence[Any]) -> list[Any]:
    rng = random.Random(SEED)
    examples = model.processor.encode([s | {"text": in_haste(s["text"], rng)} for s in sentences])
    for example in examples:
        example.size = example.length + _SENTENCE_COST
    return examples


def _distil(
    model: Any,
    sentences: Sequence[Sentence],
    examples: Sequence[Any],
    readings: dict[str, teacher.Reading],
) -> None:
    own = zip((readings.get(sentence["text"]) for sentence in sentences), examples, strict=True)
    aligned = [r if r and len(r.aspects) == len(e.words) else None for r, e in own]
    teacher.add_soft_labels(examples, aligned)
    model.register_forward_hook(teacher.with_soft_loss, with_kwargs=True)


@torch.no_grad()
def unmerge(model: Any, merged: dict[str, torch.Tensor]) -> None:
    """Move an adapter from the encoder's weights to LoRA's, whose rank may be higher."""
    for name in [name.removesuffix(".down") for name in merged if name.endswith(".down")]:
        down, up = merged[f"{name}.down"].float(), merged[f"{name}.up"].float()
        layer = model.get_submodule(name)
        layer.base_layer.weight -= up @ down
        layer.lora_A.default.weight[: len(down)] = down
        layer.lora_B.default.weight[:, : len(down)] = up / LORA_SCALE


def _speed_up(model: Any, precision: str) -> None:
    """In so few passes, neither the encoder's dropout nor a cache of its states repays its time."""
    model.frozen_depth = 0
    model.encoder.set_attn_implementation("eager")  # the fused kernel's backward pass is slower
    model.fits_in_batch = lambda size, length: True  # a size is in tokens here
    for module in model.encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
        elif isinstance(module, nn.Linear) and precision == "bf16":
            module.to(module.weight.dtype if module.weight.requires_grad else torch.bfloat16)


def adapter(model: Any) -> dict[str, torch.Tensor]:
    """What LoRA learnt, and the heads. Half precision halves the size."""
    weights = {}
    for name, weight in model.state_dict().items():
        if name.endswith(".lora_B.default.weight"):
            weights[name.replace("lora_B.default.weight", "up")] = LORA_SCALE * weight
        elif "lora_" in name or not name.startswith("encoder."):
            weights[name.replace("lora_A.default.weight", "down")] = weight
    return {name: weight.half() for name, weight in weights.items()}
