"""Scoring a model on test data, after training or from a checkpoint."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from absahub.dataset_scripts import CORPORA, corpus_name
from absahub.dataset_scripts.names import Names
from absahub.errors import AbsahubError
from absahub.evaluation.classifiers import Reads, score_classifier
from absahub.evaluation.data import IN_MEMORY, Data, DataSource, is_in_memory
from absahub.evaluation.predictions import result_files
from absahub.inference.devices import Device
from absahub.inference.processes import (
    hardware,
    make_accelerator,
    on_main_process,
    predict_once_each,
    versions,
)
from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.batching import Example
from absahub.modeling.checkpoint.loading import checkpoint_file, is_other_model
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.external.pretrained import portable_name
from absahub.records import Sentence
from absahub.store.checkpoints import model_files
from absahub.store.files import check_not_read
from absahub.store.results import RESULT_FILE, RunResult, read_result, write_result
from absahub.store.runs import check_name
from absahub.tasks import Scored, Task
from absahub.text.sentences import by_sentence

logger = logging.getLogger(__name__)


def encode(model: AbsaModel, records: Sequence[Sentence]) -> list[Example]:
    if model.config.reads_sentences:
        records = [sentence for record in records for sentence in by_sentence(record)]
    return model.processor.encode(records)


def encode_for_scoring(model: AbsaModel, records: Sequence[Sentence]) -> list[Example]:
    """What `score` needs: nothing for a model that is scored through its pipeline."""
    return [] if model.config.reads_sentences else model.processor.encode(records)


def score(
    accelerator: Accelerator,
    model: AbsaModel,
    task: Task,
    sentences: Sequence[Sentence],
    examples: Sequence[Example],
) -> Scored:
    if model.config.reads_sentences:
        return task.score(sentences, _through_pipeline(model, task, sentences), model.config)
    return task.score(sentences, predict_once_each(accelerator, model, examples), model.config)


def _through_pipeline(model: AbsaModel, task: Task, records: Sequence[Sentence]) -> list[list[Any]]:
    """The pipeline cuts a review into sentences, so this scores what a user would get."""
    read = model.pipeline_class(model, device=model.device)
    if not task.model.given_aspects:
        return read([record["text"] for record in records])
    index = model.config.label2id
    return [[{"label": index[found["label"]]} for found in answers] for answers in read(records)]


def result_on_test(
    accelerator: Accelerator, model: AbsaModel, data: Data, examples: Sequence[Example], **run: Any
) -> RunResult:
    """Score the test split. `run` holds the result's fields that tell how the model was made."""
    scored = score(accelerator, model, data.task, data.splits["test"], examples)
    if (windowed := scored.details.get("windowed")) and accelerator.is_main_process:
        logger.info(f"{windowed} test aspects are in long texts, and were read in a window.")
    sources: dict[str, Any] = model.sources()
    return RunResult(
        method=model.method.id,
        leaked_test_texts=count_leaks(model, data.splits["test"], warn=accelerator.is_main_process),
        versions=versions(),
        hardware=hardware(accelerator),
        **data.described() | run | vars(scored) | sources,
    )


def evaluate(
    checkpoint: str | Path,
    dataset: Names,
    output_dir: str | Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    parser: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
    device: Device = None,
    name: str | None = None,
    seed: int | None = None,
    labels: Mapping[str, str] | None = None,
    reads: Reads | None = None,
) -> RunResult:
    """Score a checkpoint on a corpus's test split, or on all of a file that has no splits.

    `name` is what a ranking calls it. It may also be any sequence classifier that transformers
    loads, for which alone the last three options are. `seed` tells its runs apart. `labels` maps
    its labels to the data's, or to "" for one that it may not answer. It `reads` the "pair" of a
    sentence and an aspect, unless told to read only the "sentence".
    """
    name = check_name(name)
    outputs = result_files(output_dir, model_files(checkpoint), overwrite)
    accelerator = make_accelerator(device)

    def load_data(kinds: Sequence[str]) -> Data:
        data = Data.load(dataset, kinds, columns, encoding, test_only=True)
        check_not_read(outputs, data.files)
        return data

    rival: dict[str, Any] = {"seed": seed, "labels": labels or None, "reads": reads}
    if is_other_model(checkpoint):
        data = load_data(["aspect"])
        result = score_classifier(
            accelerator, checkpoint, data, trust_remote_code, name=name, **rival
        )
    elif given := [option for option, value in rival.items() if value is not None]:
        raise AbsahubError(
            f"--{given[0].replace('labels', 'label')} is for other people's systems, and "
            f"{checkpoint} is an absahub checkpoint, which records its own. Leave it out."
        )
    else:
        model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
        data = _fitted(load_data(model.kinds), dataset, model, checkpoint)
        recall_training(model, checkpoint, dataset, columns, encoding)
        model.to(accelerator.device)
        examples = encode_for_scoring(model, data.splits["test"])
        training = _training_of(checkpoint, model) | ({"name": name} if name else {})
        result = result_on_test(accelerator, model, data, examples, **training)
    for file in outputs:
        on_main_process(accelerator, partial(write_result, result, file.parent))
    return result


def _fitted(data: Data, dataset: Names, model: AbsaModel, checkpoint: str | Path) -> Data:
    """The data with its labels numbered as the model's are."""
    known = model.config.label_names
    if data.task.model.field == "opinions":  # polarities are names; one the model lacks is a miss
        data = replace(data, labels=known)
    if not set(data.labels) <= set(known):
        raise AbsahubError(
            f"{dataset} has the labels {data.labels}, but {checkpoint} knows only {known}. "
            "Rename the labels, or train on them with --from-checkpoint and --new-head."
        )
    data = data.numbered_as(known)
    data.check_fit(model.method)
    return data


def _training_of(checkpoint: str | Path, model: AbsaModel) -> dict[str, Any]:
    """The seed and settings, so that a ranking keeps differently trained models apart."""
    if (file := checkpoint_file(checkpoint, RESULT_FILE)) is None:
        return {"seed": None, "settings": {"checkpoint": portable_name(str(checkpoint))}}
    training = read_result(file)
    settings = training.settings | {"trained_on": training.dataset}
    if training.parser != model.processor.parser_description:
        settings["parser"] = model.processor.parser
    return {"seed": training.seed, "name": training.name, "settings": settings}


def choose_threshold(
    accelerator: Accelerator,
    model: AbsaModel,
    task: Task,
    metric: str,
    sentences: Sequence[Sentence],
    examples: Sequence[Example],
) -> dict[str, float]:
    """Give the model the first of its `thresholds` that scores best, and return those scores."""

    def decode_at_each(output: Any, batch: Sequence[Example]) -> list[Any]:
        decoded = []
        for threshold in model.thresholds:
            model.set_threshold(threshold)
            decoded.append(model.processor.decode(output, batch))
        return list(zip(*decoded, strict=True))

    by_sentence = predict_once_each(accelerator, model, examples, decode_at_each)
    scores = [
        task.score(sentences, p, model.config).metrics for p in zip(*by_sentence, strict=True)
    ]
    # The trainer reports a metric that does not exist.
    best = max(range(len(scores)), key=lambda index: scores[index].get(metric, 0))
    model.set_threshold(model.thresholds[best])
    return scores[best]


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
