"""Test texts that a model was trained on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from absahub.dataset_scripts import CORPORA, corpus_name
from absahub.errors import AbsahubError
from absahub.evaluation.data import IN_MEMORY, Data, DataSource, is_in_memory
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.loading import checkpoint_file
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.records import Sentence
from absahub.store.results import RESULT_FILE, read_result

logger = logging.getLogger(__name__)


def recall_training(
    model: AbsaModel,
    checkpoint: str | Path,
    dataset: DataSource,
    columns: Mapping[str, str] | None,
    encoding: str | None,
) -> None:
    """Give a checkpoint that stores no hashes those of the data that its result names.

    That data is found only if it is a corpus, or the `dataset` at hand.
    """
    if model.training_texts.hashes or not (file := checkpoint_file(checkpoint, RESULT_FILE)):
        return
    try:
        result = read_result(file)
        at_hand = result.dataset == (IN_MEMORY if is_in_memory(dataset) else corpus_name(dataset))
        if not (at_hand or result.dataset in CORPORA):
            return
        data = Data.load(dataset if at_hand else result.dataset, model.task, columns, encoding)
    except AbsahubError as error:
        logger.info(f"The training data of {checkpoint} could not be read: {error}")
        return
    if data.fingerprint() == result.data_fingerprint:  # a name alone may be another file's
        texts = TrainingTexts.of(sentence["text"] for sentence in data.splits["train"])
        model.training_texts = replace(texts, complete="from_checkpoint" not in result.settings)


def count_leaks(model: AbsaModel, test: Sequence[Sentence], *, warn: bool) -> int | None:
    count = model.training_texts.count_among(sentence["text"] for sentence in test)
    if warn and count is None:
        logger.warning(
            "The model's training texts are not all recorded, so whether the test texts were "
            "among them is unknown."
        )
    elif warn and count:
        least = "" if model.training_texts.complete else "at least "
        logger.warning(
            f"The model was trained on {least}{count:,} of the {len(test):,} test texts "
            f"({count / len(test):.1%}), which may flatter its scores."
        )
    return count
