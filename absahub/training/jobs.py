"""Doing a sweep's runs, one at a time or several at once, and telling how long is left."""

import logging
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from joblib import Parallel, delayed, parallel_config

from absahub.console import stderr
from absahub.errors import AbsahubError
from absahub.inference.processes import join_processes
from absahub.inference.progress import roughly
from absahub.store.files import write_text
from absahub.store.results import RESULT_FILE, RunResult
from absahub.store.working_folder import FolderTaken, OtherWork
from absahub.training.run import Run

FAILURE_FILE = "failure.txt"

logger = logging.getLogger(__name__)


class Attempt(NamedTuple):
    folder: Path
    outcome: RunResult | str  # or why the run failed
    seconds: float


class TimeLeft:
    """Assumes that a method's time follows the training sentences, at the rate seen so far."""

    def __init__(self, waiting: Mapping[Path, tuple[str, int]], jobs: int) -> None:
        self.waiting, self.jobs = dict(waiting), jobs  # each run's method and sentences
        self.rates: dict[str, list[float]] = defaultdict(list)  # seconds for each sentence

    def record(self, folder: Path, seconds: float | None) -> None:
        """`seconds` is None for a run that failed, whose time says nothing of the others."""
        if (run := self.waiting.pop(folder, None)) and seconds is not None:
            method, sentences = run
            self.rates[method].append(seconds / sentences)

    def seconds(self) -> float | None:
        if not (self.waiting and self.rates):
            return None
        rates = {id: fmean(seen) for id, seen in self.rates.items()}
        usual = fmean(rates.values())
        work = sum(rates.get(id, usual) * sentences for id, sentences in self.waiting.values())
        return work / min(self.jobs, len(self.waiting))

    def __str__(self) -> str:
        return "" if (seconds := self.seconds()) is None else f" About {roughly(seconds)} left."


def _title(run: Run) -> str:
    name = f" ({run.name})" if run.name else ""
    shots = f", {run.data.shots} shots" if run.data.shots else ""
    return f"{run.settings.method.id}{name} on {run.data.name}{shots}, seed {run.seed}"


def _attempt(run: Run, folder: Path, options: dict[str, Any]) -> Attempt:
    started = time.monotonic()
    logger.info(_title(run))
    outcome: RunResult | str
    try:
        outcome = run.execute(folder, **options)
        (folder / FAILURE_FILE).unlink(missing_ok=True)
    except OtherWork as error:
        outcome = f"{error} To keep both, give this one a --name of its own."
    except FolderTaken as error:
        outcome = str(error)
    except Exception as error:  # whatever broke this run, the others may still succeed
        expected = isinstance(error, AbsahubError | OSError)
        outcome = str(error) if expected else repr(error)
        write_text(folder / FAILURE_FILE, f"{error}\n" if expected else traceback.format_exc())
    return Attempt(folder, outcome, time.monotonic() - started)


def _attempt_in_worker(run: Run, folder: Path, options: dict[str, Any], threads: int) -> Attempt:
    torch.set_num_threads(threads)
    stderr.quiet = True  # several progress bars would draw over each other
    return _attempt(run, folder, options)


def _in_workers(runs: Mapping[Path, Run], jobs: int, options: dict[str, Any]) -> Iterator[Attempt]:
    if join_processes(options.get("device")).num_processes > 1:
        raise AbsahubError("--jobs starts its own processes. Leave out `accelerate launch`.")
    for method in {run.settings.method for run in runs.values()}:
        if method.model.__module__ == "__main__":
            raise AbsahubError(f"Other jobs cannot see {method.id}. Move it to a plugin file.")
    threads = max(torch.get_num_threads() // jobs, 1)
    with parallel_config("loky", inner_max_num_threads=threads):
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from pool(
            delayed(_attempt_in_worker)(run, folder, options, threads)
            for folder, run in runs.items()
        )
    except BrokenExecutor as error:
        raise AbsahubError(
            "A job was killed, perhaps for lack of memory. Run the sweep again with fewer --jobs, "
            "and it goes on where it stopped."
        ) from error


def attempt_all(runs: Mapping[Path, Run], jobs: int, **options: Any) -> dict[Path, RunResult | str]:
    """Each run's result, or why it failed. `options` are those of `Run.execute`."""
    waiting = {
        folder: (run.settings.method.id, len(run.data.splits["train"]))
        for folder, run in runs.items()
        if options["overwrite"] or not (folder / RESULT_FILE).exists()
    }
    time_left, outcomes = TimeLeft(waiting, jobs), {}
    one_by_one = (_attempt(run, folder, options) for folder, run in runs.items())
    attempts = one_by_one if jobs == 1 else _in_workers(runs, jobs, options)
    for number, (folder, outcome, seconds) in enumerate(attempts, 1):
        outcomes[folder], heading = outcome, f"[{number}/{len(runs)}] {_title(runs[folder])}"
        time_left.record(folder, None if isinstance(outcome, str) else seconds)
        if isinstance(outcome, str):
            logger.warning(f"{heading} failed: {outcome}")
        else:
            logger.info(f"{heading} is done.{time_left}")
    return {folder: outcomes[folder] for folder in runs}
