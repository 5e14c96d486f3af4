"""Scoring a model on test data, after training or from a checkpoint."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from absahub.dataset_scripts.names import Names
from absahub.errors import AbsahubError
from absahub.evaluation.classifiers import Reads, score_classifier
from absahub.evaluation.data import Data
from absahub.evaluation.leaks import count_leaks, recall_training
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
from absahub.modeling.checkpoint.loading import checkpoint_file, is_foreign
from absahub.modeling.external.pretrained import portable_name
from absahub.records import Sentence
from absahub.store.checkpoints import model_files
from absahub.store.files import check_not_read
from absahub.store.results import RESULT_FILE, RunResult, read_result, write_result
from absahub.store.runs import check_name
from absahub.tasks import Scored, Task
from absahub.text.annotated import by_sentence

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
    if is_foreign(checkpoint):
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
