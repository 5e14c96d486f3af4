"""From what was trained to the calibrated folder that the package ships."""

import json
import logging
import shutil
from typing import Any

import numpy as np
from safetensors.torch import load_file, save_file
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logit

from absahub.modeling.structured.pairs.model import MAX_PROBABILITY
from absahub.ready import ADAPTER_FILE
from absahub.store.checkpoints import TRAINING_TEXTS_FILE
from absahub.store.files import write_text
from benchmarks.ready.data import NEUTRAL, VALIDATION_MESSAGES, fabsa, messages, split
from benchmarks.ready.scores import Found, complaint_f1, judged, target_f1, texts_of
from benchmarks.ready.staging import Staged, pipeline

_SETTINGS_FILES = "config.json", "processor_config.json"
_THRESHOLDS = [step / 20 for step in range(4, 15)]
logger = logging.getLogger("absahub.ready")


def pack(ready: Staged, limit: int | None = None) -> None:
    """It is calibrated as it will be loaded. Only validation data is read."""
    work, folder = ready.work, ready.folder
    folder.mkdir(exist_ok=True)
    for name in (ADAPTER_FILE, TRAINING_TEXTS_FILE):
        shutil.copyfile(work / name, folder / name)
    config, processor = (json.loads((work / name).read_bytes()) for name in _SETTINGS_FILES)

    def write_settings() -> None:
        for name, content in zip(_SETTINGS_FILES, (config, processor), strict=True):
            write_text(folder / name, json.dumps(content, indent=2) + "\n")

    processor |= {"threshold": _THRESHOLDS[0], "calibration": [1, 0, 1]}
    write_settings()
    read = pipeline(ready)
    threshold, line = _calibrate_opinions(read, limit)
    slope, shift = _calibrate_aspects(read, limit)
    config["threshold"] = processor["threshold"] = threshold
    processor["calibration"] = [round(float(value), 4) for value in (*line, slope)]
    write_settings()
    weights = load_file(work / ADAPTER_FILE)
    weights["pairs.aspect.2.bias"][NEUTRAL] += shift
    save_file(weights, folder / ADAPTER_FILE)
    (folder / ADAPTER_FILE).chmod(0o644)


def _calibrate_opinions(read: Any, limit: int | None) -> tuple[float, Any]:
    """The threshold, and the slope and shift of the scores' log-odds."""
    sets = split("dmaste_book", "validation"), fabsa("validation"), messages(VALIDATION_MESSAGES)
    books, reviews, written = (records[:limit] for records in sets)
    in_books, in_reviews, in_written = (read(texts_of(own)) for own in (books, reviews, written))

    def worth(threshold: float) -> float:
        targets = target_f1(books, _above(in_books, threshold))
        complaints = complaint_f1(reviews, _above(in_reviews, threshold))
        logger.info(
            f"At {threshold:.2f}: F1 {targets:.1%} of targets, {complaints:.1%} of complaints"
        )
        return targets + complaints

    threshold = max(_THRESHOLDS, key=worth)
    scores, right = judged(books + written, _above([*in_books, *in_written], threshold))
    odds, sign = logit(np.minimum(scores, MAX_PROBABILITY)), np.where(right, 1, -1)
    return threshold, minimize(lambda w: -log_expit(sign * (w[0] * odds + w[1])).mean(), [1, 0]).x


def _above(found: Found, threshold: float) -> Found:
    return [[opinion for opinion in opinions if opinion["score"] > threshold] for opinions in found]


def _calibrate_aspects(read: Any, limit: int | None) -> Any:
    """A slope, and a shift of the neutral logit: MAMS has far more of those than reviews do."""
    records = [r for corpus in ("rest14", "lap14") for r in split(corpus, "validation")[:limit]]
    labels = [aspect["label"] for record in records for aspect in record["aspects"]]
    logs = np.log([list(a["scores"].values()) for answers in read(records) for a in answers])
    is_neutral = np.arange(logs.shape[1]) == NEUTRAL

    def loss(w: Any) -> float:
        return -log_softmax(w[0] * (logs + w[1] * is_neutral), 1)[range(len(labels)), labels].mean()

    return minimize(loss, [1, 0]).x
