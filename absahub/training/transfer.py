"""`--test-on`: scoring a run on other datasets' test splits, each as a result of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from absahub.errors import AbsahubError
from absahub.evaluation.checkpoints import encode_for_scoring, result_on_test
from absahub.evaluation.data import Data
from absahub.inference.processes import on_main_process
from absahub.modeling.base import AbsaModel
from absahub.store.results import RESULT_FILE, RunResult, write_result
from absahub.store.runs import RunFolder
from absahub.store.working_folder import OtherWork

Targets = Mapping[Path, Data]  # by the folder that each one's result goes to


def as_target(target: Data, source: Data) -> Data:
    """The test split, with the labels of a model that was trained on `source`."""
    target = replace(target, splits={"test": target.splits["test"]})
    if target.task.model.field == "opinions":  # a polarity that the model lacks is a miss
        return replace(target, labels=source.labels)
    if not set(target.labels) <= set(source.labels):
        raise AbsahubError(
            f"{target.name} has the labels {target.labels}, but a model trained on {source.name} "
            f"knows only {source.labels}. Rename the labels, or leave one of the two out."
        )
    return target.numbered_as(source.labels)


def unscored(targets: Targets, run: Mapping[str, Any], source: str) -> list[Path]:
    """The folders that lack a result. One that holds another run's is refused."""
    for folder, target in targets.items():
        stored = RunFolder(folder).finished({**run, "trained_on": source})
        if stored and stored.test_fingerprint != target.fingerprint("test"):
            raise OtherWork(
                f"{folder} holds a result on another test split of {target.name}. "
                "Choose another --output-dir, or pass --overwrite."
            )
    return [folder for folder in targets if not (folder / RESULT_FILE).exists()]


def score_targets(
    accelerator: Accelerator, model: AbsaModel, own: RunResult, targets: Targets
) -> None:
    """`own` is the model's result on the data that it was trained on."""
    of_training = ("name", "data_fingerprint", "seconds_per_epoch", "best_epoch", "hardware")
    for folder, target in targets.items():
        examples = encode_for_scoring(model.to(accelerator.device), target.splits["test"])
        settings = own.settings | {"trained_on": own.dataset}
        result = result_on_test(
            accelerator, model, target, examples, seed=own.seed, settings=settings
        ).model_copy(update={field: getattr(own, field) for field in of_training})
        on_main_process(accelerator, partial(write_result, result, folder))
