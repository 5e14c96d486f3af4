"""Scoring a sequence classifier that absahub did not train."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import SafetensorError
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from absahub.console import progress_bar
from absahub.dataset_scripts.user.predictions import label_key, subjects_of
from absahub.errors import AbsahubError, unknown_name
from absahub.evaluation.data import Data
from absahub.evaluation.predictions import by_sentence, read_renaming, rival_result
from absahub.inference.processes import hardware, versions
from absahub.modeling.external.pretrained import portable_name, quiet_transformers
from absahub.store.results import RunResult
from absahub.text.words import plain_words

logger = logging.getLogger(__name__)

Reads = Literal["pair", "sentence"]


def score_classifier(
    accelerator: Accelerator,
    checkpoint: str | Path,
    data: Data,
    trust_remote_code: bool,
    *,
    name: str | None,
    seed: int | None,
    labels: Mapping[str, str] | None,
    reads: Reads | None,
) -> RunResult:
    source = str(Path(checkpoint).expanduser())
    if reads is None:
        reads = "pair"
        logger.info(
            f"{source} is given each sentence and aspect as a pair. If it was trained on single "
            "texts, pass --reads sentence."
        )
    if reads not in get_args(Reads):
        raise unknown_name("--reads", reads, get_args(Reads))
    renamed = read_renaming(labels, data)
    model, tokenizer = _load(source, trust_remote_code)
    meanings = _meanings(source, model.config, data, renamed)

    subjects = subjects_of(data.splits["test"])
    aspects = subjects.get("aspect") or list(map(plain_words, subjects["category"]))
    pairs = zip(subjects["text"], aspects, strict=True)
    inputs: list[tuple[str, ...]] = [pair if reads == "pair" else pair[:1] for pair in pairs]
    scores = _probabilities(model.to(accelerator.device), tokenizer, inputs)
    return rival_result(
        data,
        by_sentence(data, [int((scores[segments] @ meanings).argmax()) for segments in inputs]),
        name or portable_name(source),
        {"checkpoint": portable_name(source), "labels": renamed},
        seed=seed,
        settings={"system": "classifier", "reads": reads},
        versions=versions(),
        hardware=hardware(accelerator),
    )


def _load(source: str, trust_remote_code: bool) -> tuple[Any, Any]:
    try:
        with quiet_transformers():
            model, info = AutoModelForSequenceClassification.from_pretrained(
                source,
                dtype=torch.float32,
                output_loading_info=True,
                trust_remote_code=trust_remote_code,
            )
            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=trust_remote_code)
    except (ImportError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise AbsahubError(
            f"Cannot load {source} as a sequence classifier: {cause}\n"
            "If it runs elsewhere, score its answers with --predictions."
        ) from error
    if missing := sorted(info["missing_keys"]):  # which transformers has filled at random
        raise AbsahubError(
            f"{source} is no trained classifier: it lacks weights, such as {missing[0]}. "
            f"To train one on it, run `absahub train --model bert-spc --encoder {source}`."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # as it loads without its files
        raise AbsahubError(f"{source} lacks its tokenizer's files. Copy the whole model.")
    return model, tokenizer


def _meanings(source: str, config: Any, data: Data, renamed: Mapping[str, str]) -> np.ndarray:
    """(its labels, the data's): True where one stands for the other."""
    theirs = [label_key(config.id2label[index]) for index in range(config.num_labels)]
    ours = list(map(label_key, data.labels))
    if len(theirs) < 2:
        raise AbsahubError(
            f"{source} gives one number, and no classes. Turn its answers into labels, and score "
            "them with --predictions."
        )
    for label in renamed.keys() - set(theirs):
        raise unknown_name(f"label of {source}", label, theirs)
    meant = [renamed.get(label, label) for label in theirs]
    if (unknown := [label for label in meant if label and label not in ours]) or not any(meant):
        raise AbsahubError(
            f"{source} has the labels {theirs}, but {data.name} has {ours}. Say what each means, "
            f"as in --label '{(unknown or theirs)[0]}={ours[0]}'. With nothing after the =, the "
            "model's next choice is taken."
        )
    if never := [label for label in ours if label not in meant]:
        logger.warning(f"{source} never answers {' or '.join(never)}, so it misses all of those.")
    return np.array([[label == own for own in ours] for label in meant])


@torch.no_grad()
def _probabilities(
    model: Any, tokenizer: Any, inputs: list[tuple[str, ...]]
) -> dict[tuple[str, ...], np.ndarray]:
    """One at a time, since not every model has a padding token, or ignores it."""
    limit = tokenizer.model_max_length
    if 0 < (positions := getattr(model.config, "max_position_embeddings", 0)) < limit:
        limit = positions - 2  # RoBERTa and its kin keep their first two for padding
    found, cut = {}, 0
    with progress_bar() as bar:
        for segments in bar.track(list(dict.fromkeys(inputs)), description="Scoring"):
            is_long = len(tokenizer(*segments, verbose=False)["input_ids"]) > limit
            options = {"truncation": True, "max_length": limit} if is_long else {}
            encoded = tokenizer(*segments, return_tensors="pt", **options).to(model.device)
            found[segments] = model(**encoded).logits[0].softmax(-1).cpu().numpy()
            cut += is_long
    if cut:
        logger.warning(f"{cut:,} inputs were cut to the model's limit of {limit:,} tokens.")
    return found
