"""Training the ready theme reader's adapter and head."""

import json
from itertools import chain
from pathlib import Path

from accelerate import Accelerator
from safetensors.torch import save_file

from absahub.analysis.themes.files import catalogue
from absahub.evaluation.checkpoints import choose_threshold
from absahub.inference.devices import choose_precision
from absahub.inference.processes import join_processes, make_accelerator
from absahub.modeling import get_method
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.loading import fetch_encoder
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.records import THEME_POLARITIES
from absahub.store.files import write_text
from absahub.tasks import get_task
from absahub.training.optimization import low_rank
from absahub.training.settings import resolve_settings
from absahub.training.trainer import Trainer
from benchmarks.ready.training import SEED, adapter
from benchmarks.theme_reader.data import BATCH, training_reviews, validation_reviews

PASSES = 3
_FROZEN_LAYERS = 3
SETTINGS = {
    "lora_rank": 32,
    "learning_rate": 8e-4,
    "head_learning_rate": 1e-3,
    "epochs": 1,
    "batch_size": BATCH,
    "bucket": 10**6,  # all in one, so that reviews with the same wordings stay together
    "warmup": 0.04,
    "dropout": 0.0,
}
# Gentle, so that it learns a user's few labels and keeps what it knows.
_FINE_TUNING = {"lora_rank": 16, "learning_rate": 3e-4, "head_learning_rate": 3e-4, "epochs": 4}


def train(ready: ReadyModel, work: Path) -> None:
    """Leave in `work` the config, the processor, what was trained, and the texts that it saw."""
    overrides = {"encoder": fetch_encoder(ready), **SETTINGS}
    settings = resolve_settings(get_method("theme-reader"), None, overrides)
    sources = training_reviews(PASSES, SEED)
    model = settings.new_model(THEME_POLARITIES, [], SEED)
    model.config.encoder = ready.encoder
    model.encoder.set_attn_implementation("eager")  # twice as fast on a CPU, without dropout
    model.encoder.encoder.layer[:_FROZEN_LAYERS].requires_grad_(False)
    examples = model.processor.encode(list(chain.from_iterable(sources.values())))
    precision = choose_precision(None, join_processes().device, fastest=True)
    accelerator = make_accelerator(precision=precision)
    with low_rank(model, settings.recipe.lora_rank, SEED):
        trainer = Trainer(accelerator, model, settings.recipe, SEED, "theme_f1")
        trainer.fit(examples, lambda: _validate(accelerator, model), work / "state.pt")
        weights = adapter(model)
    model.config.languages, model.config.fine_tuning = ["multilingual"], _FINE_TUNING
    model.config.categories, model.processor.themes = list(catalogue()), catalogue()
    model.config.save_pretrained(work)
    model.processor.save_pretrained(work)
    texts = {source: {review["text"] for review in own} for source, own in sources.items()}
    run = {
        "settings": settings.recorded() | {"encoder": ready.encoder},
        "reviews": {source: len(distinct) for source, distinct in texts.items()},
        "validation": trainer.history[-1].validation,
        "precision": precision,
    }
    TrainingTexts.of(sorted(chain.from_iterable(texts.values()))).save(work)
    write_text(work / "run.json", json.dumps(run))
    save_file(weights, work / ADAPTER_FILE)  # last, since it marks the training as done


def _validate(accelerator: Accelerator, model: AbsaModel) -> dict[str, float]:
    reviews: list = list(chain.from_iterable(validation_reviews().values()))
    examples = model.processor.encode(reviews)
    return choose_threshold(accelerator, model, get_task("themes"), "theme_f1", reviews, examples)
