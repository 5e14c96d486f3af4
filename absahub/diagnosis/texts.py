"""The sentences that a run was scored on, which its result does not hold."""

from collections.abc import Sequence
from pathlib import Path

from absahub.dataset_scripts import CORPORA
from absahub.dataset_scripts.names import Names, corpus_name
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.store.remote import is_hub_id
from absahub.store.results import RunResult
from absahub.tasks import get_task


def findable(name: str) -> bool:
    """A result knows a user's file by its name alone, so that is found only in this folder."""
    parts = name.split(",")
    return all(part in CORPORA or is_hub_id(part) or Path(part).exists() for part in parts)


def _load(run: RunResult, dataset: Names, *, test_only: bool) -> Data:
    columns = dict(value.split("=", 1) for flag, value in run.data_options if flag == "--column")
    encoding = dict(run.data_options).get("--encoding")
    return Data.load(dataset, get_task(run.task).model.name, columns, encoding, test_only=test_only)


def scored_data(run: RunResult, dataset: Names) -> Data:
    """The data set, with the very test split that `run` was scored on."""
    # `evaluate` scores all of a file that has no splits, and `train` only a part of it.
    first_guess = run.seconds_per_epoch is None or not _has_training_split(corpus_name(dataset))
    for test_only in (first_guess, not first_guess):
        try:
            data = _load(run, dataset, test_only=test_only)
        except AbsahubError:
            if test_only == first_guess:
                raise
        else:
            if data.fingerprint("test") == run.test_fingerprint:
                return data
    raise AbsahubError(
        f"The test sentences of {corpus_name(dataset)} are not those that {run.method} was scored "
        f"on, which were {run.dataset}'s at that time. Give that data, unchanged, with --dataset, "
        "or score the checkpoint again with `absahub evaluate`."
    )


def training_data(runs: Sequence[RunResult], scored: Data) -> Data | None:
    """The data set that the runs were trained on, if they share one and it is at hand."""
    names = {str(run.settings.get("trained_on") or run.dataset) for run in runs}
    if names == {runs[0].dataset} and "train" in scored.splits:
        return scored
    name = names.pop()
    if names or name not in CORPORA or not _has_training_split(name):
        return None
    try:
        return _load(runs[0], name, test_only=False)
    except AbsahubError:  # one slice is not worth a corpus that needs a licence or a download
        return None


def _has_training_split(name: str) -> bool:
    files = CORPORA[name].files if name in CORPORA else ()
    return not files or any(file.split != "test" for file in files)
