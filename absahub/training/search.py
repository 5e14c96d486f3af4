"""`search`: choosing a method's settings by their validation scores."""

import csv
import io
import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from optuna import Trial, TrialPruned
from optuna.trial import FrozenTrial, TrialState

from absahub.errors import AbsahubError
from absahub.evaluation.data import Data, DataSource
from absahub.inference.devices import Device
from absahub.inference.processes import join_processes
from absahub.modeling import get_method
from absahub.store.files import check_not_read, write_text
from absahub.store.formats import SETTINGS
from absahub.store.results import Epoch
from absahub.store.runs import run_identity
from absahub.tables import spreadsheet_safe
from absahub.training.run import Run, check_seed, given_settings
from absahub.training.search_space import read_space
from absahub.training.settings import default_settings, resolve_settings
from absahub.training.study import JOURNAL_FILE, WORK, SharedStudy, quiet_optuna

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
    several processes at once. The other arguments are those of `train`.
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
    data = Data.load(dataset, method.model.task, columns, encoding)
    data = replace(data, splits={name: data.splits[name] for name in ("train", "validation")})
    base = Run(untuned, data, check_seed(seed), settings_files=settings_files)
    folder = Path(output_dir).expanduser()
    _check_folder(folder, base.files_read())
    study = SharedStudy(folder, space, seed)
    old_defaults = study.stored_plan().get("old_defaults", {})  # those that it was begun with

    def run_with(values: Mapping[str, Any]) -> Run:
        resolved = resolve_settings(method, preset, given | dict(values))
        return replace(base, settings=resolved.with_defaults(old_defaults))

    def best_of(finished: Sequence[FrozenTrial]) -> Best | None:
        if not (complete := [t for t in finished if t.state == TrialState.COMPLETE]):
            return None
        top = max(complete, key=lambda trial: trial.value or 0)  # the earliest wins a tie
        usual, named = default_settings(method), {*given, *space}
        values = run_with(top.params).settings.values()
        chosen = {k: v for k, v in values.items() if k in named or v != usual[k]}
        if "epochs" in chosen and values["min_updates"]:  # which giving `epochs` would turn off
            chosen["min_updates"] = values["min_updates"]
        scores, count = top.user_attrs["validation"], len(finished)
        return Best(method.id, data.name, seed, top.number, count, base.metric, scores, chosen)

    varied = {name: str(dimension) for name, dimension in space.items()}
    base = run_with({})
    plan = run_identity(method.id, seed, data.fingerprint(), base.recorded() | varied)
    options: dict[str, Any] = {"trackers": trackers, "device": device, "preset": preset}
    # The first epochs show how fast a trial learns, and say little of how well.
    prune_from = max(min(untuned.recipe.patience, untuned.recipe.epochs // 2), 1) if prune else None
    with quiet_optuna():
        study.join(plan, prune_from)
        while True:
            with study.next_trial(trials, base.settings.values()) as claimed:
                if claimed:
                    trial, state_file = claimed
                    logs = folder / "logs" / f"trial-{trial.number}"
                    train = partial(Run.validate_only, state_file=state_file, logs=logs, **options)
                    _attempt(trial, partial(run_with, trial.params), train)
            with study.lock:
                finished = [trial for trial in study.trials() if trial.state.is_finished()]
                write_text(folder / TRIALS_FILE, _table(finished, list(space), base.metric))
                if best := best_of(finished):
                    write_text(folder / BEST_FILE, best.to_json())
                if not claimed and (best or not study.running()):
                    return _conclude(best, study)
            if not claimed:  # the others have every trial, and none has a score yet
                time.sleep(1)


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


def _attempt(trial: Trial, make_run: Callable[[], Run], train: Callable[..., list[Epoch]]) -> None:
    """Train, and tell the study what came of it. An interrupted trial stays running."""
    title = f"Trial {trial.number}"
    values = (f"{k}={v:.3g}" if type(v) is float else f"{k}={v}" for k, v in trial.params.items())
    logger.info(f"{title}: {', '.join(values)}")
    try:
        run = make_run()
        history = train(run, partial(_prune_if_behind, trial, run))
    except TrialPruned:
        trial.study.tell(trial, state=TrialState.PRUNED)
        logger.info(f"{title} is pruned: it is behind the median of the complete ones.")
    except OSError:
        raise
    except Exception as error:  # whatever broke these values, others may still succeed
        cause = str(error) if isinstance(error, AbsahubError) else repr(error)
        trial.set_user_attr("error", cause)
        trial.study.tell(trial, state=TrialState.FAIL)
        logger.warning(f"{title} failed: {cause}")
    else:
        score = _record(trial, run, history)
        trial.study.tell(trial, score)
        logger.info(f"{title} is complete: validation {run.metric} {score:.2%}.")


def _prune_if_behind(trial: Trial, run: Run, history: Sequence[Epoch]) -> None:
    _record(trial, run, history)
    if trial.should_prune():
        raise TrialPruned


def _record(trial: Trial, run: Run, history: Sequence[Epoch]) -> float:
    """Tell the study the epochs that it lacks, and return the score of the one that is kept."""
    scores = [epoch.validation[run.metric] for epoch in history]
    known = trial.study.get_trials(deepcopy=False)[trial.number].intermediate_values
    for number, score in enumerate(scores, 1):
        if number not in known:
            trial.report(score, number)
    kept = history[run.settings.recipe.best_epoch(scores) - 1].validation
    trial.set_user_attr("validation", kept)
    return kept[run.metric]


def _table(trials: Sequence[FrozenTrial], names: Sequence[str], metric: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["trial", "state", f"validation_{metric}", "epochs_run", *names, "error"])
    for trial in trials:
        row: list[Any] = [
            trial.number,
            _STATES[trial.state],
            trial.user_attrs.get("validation", {}).get(metric),
            len(trial.intermediate_values),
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
