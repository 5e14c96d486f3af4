"""The threshold for opinions, and scores that are probabilities. Only validation data is read."""

import logging
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_expit, log_softmax, logit

from absahub.modeling.base import AbsaModel
from absahub.modeling.structured.pairs.model import MAX_PROBABILITY
from benchmarks.ready.data import VALIDATION_MESSAGES, messages, split
from benchmarks.ready.measures import Found, complaint_rates, judged, target_f1

logger = logging.getLogger("absahub.ready")

_THRESHOLDS = [step / 20 for step in range(4, 17)]


def calibrate(model: AbsaModel) -> tuple[float, list[float]]:
    """The threshold, and the processor's `calibration`."""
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
