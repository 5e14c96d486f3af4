"""`search`: choosing a method's settings by their validation scores."""

import csv
import io
import json
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from absahub.dataset_scripts.names import members
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data, DataSource, is_in_memory
from absahub.inference.devices import Device
from absahub.inference.processes import join_processes
from absahub.modeling import get_method
from absahub.store.files import check_not_read, fingerprint, write_text
from absahub.store.formats import SETTINGS
from absahub.store.runs import run_identity
from absahub.tables import spreadsheet_safe
from absahub.training.run import Run, check_seed, given_settings
from absahub.training.search_space import read_space
from absahub.training.settings import default_settings, resolve_settings
from absahub.training.study import JOURNAL_FILE, WORK, SharedStudy, quiet_optuna
from absahub.training.trials import attempt, first_pruned_step

BEST_FILE = "best.json"
TRIALS_FILE = "trials.csv"
_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Best:
    """What `best.json` holds."""

    method: str
    dataset: str
    seed: int
    trial: int  # counted from 0, as Optuna does
    trials: int  # that it was chosen from
    metric: str
    validation_metrics: dict[str, float]
    settings: dict[str, Any]  # all that `train` needs to repeat it
    seeds: list[int]  # the scores are means over these, and over the datasets

    def to_json(self) -> str:
        return json.dumps(SETTINGS.stamped(asdict(self)), indent=2, ensure_ascii=False) + "\n"


def search(
    model: str,
    dataset: DataSource,
    vary: Mapping[str, str | Sequence[Any]],
    output_dir: str | Path,
    *,
    trials: int = 20,
    prune: bool = True,
    seed: int = 1,
    seeds: Sequence[int] = (),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    settings_files: Sequence[str | Path] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    trackers: Sequence[Any] = (),
    device: Device = None,
) -> Best:
    """Train with other values of some settings, and write the best to `output_dir`/best.json.

    `vary` gives each a list of values, or text such as "0.1,0.3" or "1e-4..1e-2". The test split
    is never scored. `trials` counts those already in the folder: call it again to go on, or from
    several processes at once. A trial's score is the mean over a run for each of several datasets
    and each of `seeds`, or else `seed`. The other arguments are those of `train`.
    """
    if trials < 1:
        raise AbsahubError(f"--trials is {trials}, but must be 1 or more.")
    if join_processes(device).num_processes > 1:
        raise AbsahubError("A trial runs in one process. Start the same search several times.")
    for name in vary.keys() & (settings or {}).keys():
        raise AbsahubError(f"{name} is both varied and set. Keep one.")
    method = get_method(model)
    space = read_space(method, vary)
    given = given_settings(method, settings, settings_files)
    untuned = resolve_settings(method, preset, given)
    seeds = list(map(check_seed, dict.fromkeys(seeds or [seed])))

    def runs_on(source: Any) -> list[Run]:
        data = Data.load(source, method.model.task, columns, encoding)
        data = replace(data, splits={name: data.splits[name] for name in ("train", "validation")})
        return [Run(untuned, data, own, settings_files=settings_files) for own in seeds]

    sources: Any = [dataset] if is_in_memory(dataset) else members(dataset)
    bases = [run for source in sources for run in runs_on(source)]
    metric, folder = _shared_metric(bases), Path(output_dir).expanduser()
    _check_folder(folder, [file for run in bases for file in run.files_read()])
    study = SharedStudy(folder, space, check_seed(seed))
    old_defaults = study.stored_plan().get("old_defaults", {})  # those that it was begun with
    if old_defaults.get("pooled") and len(sources) > 1:
        bases = runs_on(dataset)
    datasets = [run.data for run in bases[:: len(seeds)]]

    def runs_with(values: Mapping[str, Any]) -> list[Run]:
        resolved = resolve_settings(method, preset, given | dict(values))
        return [replace(run, settings=resolved.with_defaults(old_defaults)) for run in bases]

    def best_of(finished: Sequence[FrozenTrial]) -> Best | None:
        if not (complete := [t for t in finished if t.state == TrialState.COMPLETE]):
            return None
        top = max(complete, key=lambda trial: trial.value or 0)  # the earliest wins a tie
        usual, named = default_settings(method), {*given, *space}
        values = runs_with(top.params)[0].settings.values()
        chosen = {k: v for k, v in values.items() if k in named or v != usual[k]}
        if "epochs" in chosen and values["min_updates"]:  # which giving `epochs` would turn off
            chosen["min_updates"] = values["min_updates"]
        scores, count = top.user_attrs["validation"], len(finished)
        name = ",".join(data.name for data in datasets)
        return Best(method.id, name, seeds[0], top.number, count, metric, scores, chosen, seeds)

    varied = {name: str(dimension) for name, dimension in space.items()}
    base, hashes = runs_with({})[0], [data.fingerprint() for data in datasets]
    data_hash = fingerprint(hashes) if hashes[1:] else hashes[0]
    plan = run_identity(method.id, seed, data_hash, base.recorded() | varied)
    plan["seeds"] = None if seeds == [seed] else seeds
    options: dict[str, Any] = {"trackers": trackers, "device": device, "preset": preset}
    with quiet_optuna():
        study.join(plan, first_pruned_step(bases) if prune else None)
        while True:
            with study.next_trial(trials, base.settings.values()) as claimed:
                if claimed:
                    trial, state_file = claimed
                    logs = folder / "logs" / f"trial-{trial.number}"
                    attempt(trial, partial(runs_with, trial.params), state_file, logs, **options)
            with study.lock:
                finished = [trial for trial in study.trials() if trial.state.is_finished()]
                write_text(folder / TRIALS_FILE, _table(finished, list(space), metric))
                if best := best_of(finished):
                    write_text(folder / BEST_FILE, best.to_json())
                if not claimed and (best or not study.running()):
                    return _conclude(best, study)
            if not claimed:  # the others have every trial, and none has a score yet
                time.sleep(1)


def _shared_metric(runs: Sequence[Run]) -> str:
    metrics = {run.metric: run.data.name for run in runs}
    if len(metrics) > 1:
        each = " and ".join(f"{name} on {metric}" for metric, name in metrics.items())
        raise AbsahubError(
            f"The datasets are judged differently, {each}. Set select_on to a metric of them all."
        )
    return runs[0].metric


def _check_folder(folder: Path, files_read: Sequence[Path]) -> None:
    if folder.is_file():
        raise AbsahubError(f"The output folder {folder} is a file. Choose another.")
    written = [folder / name for name in (BEST_FILE, TRIALS_FILE)]
    check_not_read([*written, folder / JOURNAL_FILE, folder / WORK], files_read)
    for file in written:
        if file.exists() and not (folder / JOURNAL_FILE).exists():
            raise AbsahubError(
                f"{folder} holds a {file.name}, but no search. Choose another --output-dir."
            )


def _table(trials: Sequence[FrozenTrial], names: Sequence[str], metric: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["trial", "state", f"validation_{metric}", "epochs_run", *names, "error"])
    for trial in trials:
        epochs = sum(run["epochs"] for run in trial.user_attrs.get("runs", ()))
        row: list[Any] = [
            trial.number,
            _STATES[trial.state],
            trial.user_attrs.get("validation", {}).get(metric),
            epochs or len(trial.intermediate_values),
        ]
        row += [*(trial.params[name] for name in names), trial.user_attrs.get("error")]
        writer.writerow(map(spreadsheet_safe, row))
    return text.getvalue()


def _conclude(best: Best | None, study: SharedStudy) -> Best:
    if best is None:
        cause = study.trials()[-1].user_attrs["error"]
        raise AbsahubError(f"No trial is complete. The last failed: {cause}")
    if running := len(study.running()):
        logger.info(f"Trials that other processes will finish, and add to {BEST_FILE}: {running}.")
    return best
