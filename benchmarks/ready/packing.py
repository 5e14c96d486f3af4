"""From what was trained to the calibrated folder that the package ships."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_expit, log_softmax, logit

from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.structured.pairs.model import MAX_PROBABILITY
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.store.files import write_text
from benchmarks.ready.data import VALIDATION_MESSAGES, messages, split
from benchmarks.ready.scores import Found, complaint_rates, judged, target_f1

_SETTINGS_FILES = "config.json", "processor_config.json"
# Gentle, so that a ready model learns a user's few labels and keeps what it knows.
_FINE_TUNING = {"lora_rank": 16, "learning_rate": 2e-4, "head_learning_rate": 3e-4, "epochs": 4}
logger = logging.getLogger("absahub.ready")
_THRESHOLDS = [step / 20 for step in range(4, 17)]


def pack(ready: ReadyModel, work: Path) -> None:
    """It is calibrated and scored as it will be loaded."""
    folder = ready.folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copyfile(work / ADAPTER_FILE, folder / ADAPTER_FILE)
    TrainingTexts.of(json.loads((work / "run.json").read_bytes())["texts"]).save(folder)

    config, processor = (json.loads((work / name).read_bytes()) for name in _SETTINGS_FILES)
    languages = ["en" if ready.english_only else "multilingual"]
    config |= {"languages": languages, "reads_sentences": True, "fine_tuning": _FINE_TUNING}

    def write_settings() -> None:
        for name, content in zip(_SETTINGS_FILES, (config, processor), strict=True):
            write_text(folder / name, json.dumps(content, indent=2))

    write_settings()
    threshold, calibration = calibrate(load_model(ready.name))
    config["threshold"] = processor["threshold"] = threshold
    processor["calibration"] = calibration
    write_settings()


def calibrate(model: AbsaModel) -> tuple[float, list[float]]:
    """The threshold, and the processor's `calibration`. Only validation data is read."""
    model.processor.threshold = _THRESHOLDS[0]
    read = model.pipeline_class(model, device="cpu")
    reviews, written = split("dmaste_book", "validation"), messages(VALIDATION_MESSAGES)
    in_reviews, in_written = (read([r["text"] for r in records]) for records in (reviews, written))

    def worth(threshold: float) -> float:
        f1 = target_f1(reviews, _above(in_reviews, threshold))
        caught, false = complaint_rates(written, _above(in_written, threshold))
        logger.info(f"At {threshold:.2f}: F1 {f1:.1%}, complaints {caught:.1%} and {false:.1%}")
        return f1 + caught - false

    threshold = max(_THRESHOLDS, key=worth)
    scores, right = judged(reviews + written, _above([*in_reviews, *in_written], threshold))
    odds, sign = logit(np.minimum(scores, MAX_PROBABILITY)), np.where(right, 1, -1)
    line = minimize(lambda w: -log_expit(sign * (w[0] * odds + w[1])).mean(), [1, 0]).x
    return threshold, [round(float(value), 4) for value in (*line, _aspect_slope(read))]


def _above(found: Found, threshold: float) -> Found:
    return [[opinion for opinion in opinions if opinion["score"] > threshold] for opinions in found]


def _aspect_slope(read: Any) -> float:
    records = split("mams", "validation")
    labels = [aspect["label"] for record in records for aspect in record["aspects"]]
    logs = np.log([list(a["scores"].values()) for answers in read(records) for a in answers])
    logger.info(f"Named aspects: accuracy {np.mean(logs.argmax(1) == labels):.1%}")

    def loss(slope: float) -> float:
        return -log_softmax(slope * logs, 1)[range(len(labels)), labels].mean()

    return minimize_scalar(loss, bounds=(0.1, 3)).x
