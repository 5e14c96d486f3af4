"""One trial of a search: a run on each dataset with each seed, and the mean of their scores."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from optuna import Trial, TrialPruned
from optuna.trial import TrialState

from absahub.errors import AbsahubError
from absahub.store.results import Epoch
from absahub.training.run import Run

_Train = Callable[..., list[Epoch]]
logger = logging.getLogger(__name__)


def first_pruned_step(runs: Sequence[Run]) -> int:
    """A step is an epoch of a lone run, or a whole run of several.

    The first epochs show how fast a trial learns, and say little of how well.
    """
    recipe = runs[0].settings.recipe
    return max(len(runs) // 2 or min(recipe.patience, recipe.epochs // 2), 1)


def attempt(
    trial: Trial, make_runs: Callable[[], list[Run]], state_file: Path, logs: Path, **options: Any
) -> None:
    """Train, and tell the study what came of it. An interrupted trial stays running."""
    title = f"Trial {trial.number}"
    values = (f"{k}={v:.3g}" if type(v) is float else f"{k}={v}" for k, v in trial.params.items())
    logger.info(f"{title}: {', '.join(values)}")
    try:
        runs = make_runs()
        train: _Train = partial(Run.validate_only, state_file=state_file, **options)
        if len(runs) == 1:
            history = train(runs[0], partial(_prune_by_epoch, trial, runs[0]), logs=logs)
            _record_epochs(trial, runs[0], history)
        else:
            _train_each(trial, runs, train, state_file, logs)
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
        score = trial.user_attrs["validation"][runs[0].metric]
        trial.study.tell(trial, score)
        logger.info(f"{title} is complete: validation {runs[0].metric} {score:.2%}.")


def _prune_by_epoch(trial: Trial, run: Run, history: Sequence[Epoch]) -> None:
    _record_epochs(trial, run, history)
    if trial.should_prune():
        raise TrialPruned


def _record_epochs(trial: Trial, run: Run, history: Sequence[Epoch]) -> None:
    _report(trial, [epoch.validation[run.metric] for epoch in history])
    trial.set_user_attr("validation", _kept(run, history))


def _train_each(trial: Trial, runs: Sequence[Run], train: _Train, state: Path, logs: Path) -> None:
    done, metric = trial.user_attrs.get("runs", []), runs[0].metric
    for number, run in enumerate(runs, 1):
        if number > len(done):
            history = train(run, lambda history: None, logs=logs / f"run-{number}")
            state.unlink()  # first, lest after a kill the next run take it for its own
            done = [*done, {"validation": _kept(run, history), "epochs": len(history)}]
            trial.set_user_attr("runs", done)
        scores = [finished["validation"] for finished in done[:number]]
        shared = [name for name in scores[0] if all(name in own for own in scores)]
        means = {name: fmean(own[name] for own in scores) for name in shared}
        trial.set_user_attr("validation", means)
        _report(trial, [fmean(own[metric] for own in scores[:n]) for n in range(1, number + 1)])
        if number < len(runs) and trial.should_prune():
            raise TrialPruned


def _report(trial: Trial, scores: Sequence[float]) -> None:
    """Tell the study the steps that it lacks."""
    known = trial.study.get_trials(deepcopy=False)[trial.number].intermediate_values
    for step, score in enumerate(scores, 1):
        if step not in known:
            trial.report(score, step)


def _kept(run: Run, history: Sequence[Epoch]) -> dict[str, float]:
    scores = [epoch.validation[run.metric] for epoch in history]
    return history[run.settings.recipe.best_epoch(scores) - 1].validation
