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
from absahub.hub.layout import model_files
from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.batching import Example
from absahub.modeling.checkpoint.loading import checkpoint_file
from absahub.modeling.external.pretrained import portable_name
from absahub.records import Sentence
from absahub.results import RESULT_FILE, RunResult, read_result, write_result
from absahub.runtime.devices import Device
from absahub.runtime.processes import (
    hardware,
    make_accelerator,
    on_main_process,
    predict_once_each,
    versions,
)
from absahub.storage import check_not_read
from absahub.tasks import Scored, Task
from absahub.text.annotated import by_sentence
from absahub.training.data import Data
from absahub.training.leaks import count_leaks, recall_training

logger = logging.getLogger(__name__)


def encode(model: AbsaModel, records: Sequence[Sentence]) -> list[Example]:
    if model.reads_sentences:
        records = [sentence for record in records for sentence in by_sentence(record)]
    return model.processor.encode(records)


def score(
    accelerator: Accelerator,
    model: AbsaModel,
    task: Task,
    sentences: Sequence[Sentence],
    examples: Sequence[Example],
) -> Scored:
    if model.reads_sentences:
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
        task=data.task.name,
        method=model.method.id,
        dataset=data.name,
        labels=data.labels,
        data_options=list(data.options),
        data_fingerprint=data.fingerprint(),
        test_fingerprint=data.fingerprint("test"),
        leaked_test_texts=count_leaks(model, data.splits["test"], warn=accelerator.is_main_process),
        versions=versions(),
        hardware=hardware(accelerator),
        **run | vars(scored) | sources,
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
) -> RunResult:
    """Score a checkpoint on a corpus's test split, or on all of a file that has no splits."""
    output_dir = None if output_dir is None else Path(output_dir).expanduser()
    outputs = [] if output_dir is None else [Path(output_dir, RESULT_FILE)]
    check_not_read(outputs, model_files(checkpoint))
    if any(map(Path.exists, outputs)) and not overwrite:
        raise AbsahubError(
            f"{output_dir} holds a result. Choose another --output-dir, or pass --overwrite."
        )
    accelerator = make_accelerator(device)
    model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
    data = Data.load(dataset, model.kinds, columns, encoding, test_only=True)
    known = model.config.label_names
    check_not_read(outputs, data.files)
    if data.task.model.field == "opinions":  # polarities are names; one the model lacks is a miss
        data = replace(data, labels=known)
    if not set(data.labels) <= set(known):
        raise AbsahubError(
            f"{dataset} has the labels {data.labels}, but {checkpoint} knows only {known}. "
            "Rename the labels, or train on them with --from-checkpoint and --new-head."
        )
    data = data.numbered_as(known)
    data.check_fit(model.method)
    recall_training(model, checkpoint, dataset, columns, encoding)

    examples = encode(model.to(accelerator.device), data.splits["test"])
    result = result_on_test(accelerator, model, data, examples, **_training_of(checkpoint, model))
    if output_dir is not None:
        on_main_process(accelerator, partial(write_result, result, Path(output_dir)))
    return result


def _training_of(checkpoint: str | Path, model: AbsaModel) -> dict[str, Any]:
    """The seed and settings, so that a ranking keeps differently trained models apart."""
    if (file := checkpoint_file(checkpoint, RESULT_FILE)) is None:
        return {"seed": None, "settings": {"checkpoint": portable_name(str(checkpoint))}}
    training = read_result(file)
    settings = training.settings | {"trained_on": training.dataset}
    if training.parser != model.processor.parser_description:
        settings["parser"] = model.processor.parser
    return {"seed": training.seed, "settings": settings}
