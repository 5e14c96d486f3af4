"""An Optuna study in a folder, which several processes may share and any of them may leave."""

import json
import math
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.pruners import MedianPruner, NopPruner
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, Trial, TrialState

from absahub.errors import AbsahubError
from absahub.store.formats import SEARCH
from absahub.store.runs import TrainingFolder
from absahub.store.working_folder import FolderTaken, Identity, describe_differences
from absahub.training.search_space import Space, combinations, untried

JOURNAL_FILE = "study.log"
WORK = ".searching"
_NAME = "absahub"


@contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


def _drop_torn_line(journal: Path) -> None:
    """A kill or a full disk may cut the last entry short, and Optuna would write on after it."""
    content = journal.read_bytes()
    if not content.startswith(b'{"op_code"'[: len(content)]):
        raise ValueError("Optuna did not write this")
    os.truncate(journal, content.rfind(b"\n") + 1)


class SharedStudy:
    """A process holds a lock for as long as it works on a trial, and a kill frees that lock.

    So a running trial whose lock is free was abandoned, and whoever asks next takes it over.
    """

    def __init__(self, folder: Path, space: Space, seed: int) -> None:
        self.folder, self.space, self.seed = folder, space, seed
        self.journal = folder / JOURNAL_FILE
        (folder / WORK).mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(folder / WORK / "lock")

    def stored_plan(self) -> Identity:
        """Open the journal. A plan is all that makes scores comparable, and empty if it is new."""
        # Optuna's own lock would outlive a killed process.
        backend = JournalFileBackend(str(self.journal), self.lock)  # type: ignore[arg-type]
        try:
            with self.lock, quiet_optuna():
                _drop_torn_line(self.journal)
                self.storage = optuna.storages.JournalStorage(backend)
                self.study = optuna.create_study(
                    storage=self.storage,
                    study_name=_NAME,
                    direction="maximize",
                    load_if_exists=True,
                )
        except (ValueError, LookupError, TypeError) as error:
            raise AbsahubError(
                f"{self.journal} is damaged, or is not a search's. Restore it, or choose another "
                "--output-dir."
            ) from error
        plan = self.study.user_attrs.get("plan")
        return SEARCH.upgraded(plan, self.journal) if plan else {}

    def join(self, plan: Identity, prune_from: int | None) -> None:
        """`prune_from` is the first step after which a trial may be pruned, if any may."""
        self.pruner = MedianPruner(n_warmup_steps=prune_from) if prune_from else NopPruner()
        with self.lock:
            stored = self.stored_plan()
            if stored and (changes := describe_differences(stored, json.loads(json.dumps(plan)))):
                if any(trial.state != TrialState.FAIL for trial in self.trials()):
                    raise AbsahubError(
                        f"{self.folder} holds a search that {changes}. Choose another --output-dir."
                    )
                self.journal.unlink()  # every trial failed, and the change is likely to be the fix
                stored = self.stored_plan()
            if not stored:
                self.study.set_user_attr("plan", SEARCH.stamped(plan))
            # As in a sweep, what failed under an earlier command does not count as done.
            self._failed_before = {t.number for t in self.trials() if t.state == TrialState.FAIL}

    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials()

    def running(self) -> list[FrozenTrial]:
        return self.study.get_trials(states=[TrialState.RUNNING])

    @contextmanager
    def next_trial(
        self, budget: int, defaults: Mapping[str, Any]
    ) -> Iterator[tuple[Trial, Path] | None]:
        """A trial and the file for its training state, or None if none is left to begin."""
        with self.lock:
            claimed = self._abandoned() or self._new(budget, defaults)
        if claimed is None:
            yield None
            return
        trial, work = claimed
        try:
            yield trial, work.progress
            work.discard()
        finally:
            work.release()

    def _abandoned(self) -> tuple[Trial, TrainingFolder] | None:
        study_id = self.storage.get_study_id_from_name(_NAME)
        for stored in self.running():
            try:
                work = self._hold(stored.number)
            except FolderTaken:
                continue
            id = self.storage.get_trial_id_from_study_id_trial_number(study_id, stored.number)
            return self._with_values(Trial(self._study_for(stored.number), id)), work
        return None

    def _new(self, budget: int, defaults: Mapping[str, Any]) -> tuple[Trial, TrainingFolder] | None:
        begun = [trial for trial in self.trials() if trial.state != TrialState.WAITING]
        counted = [trial for trial in begun if trial.number not in self._failed_before]
        if len(counted) >= min(budget, combinations(self.space)):
            return None
        study = self._study_for(len(begun))
        if len(begun) == len(self.trials()) and (fixed := self._fixed(counted, defaults)):
            study.enqueue_trial(fixed)
        trial = self._with_values(study.ask())
        work = self._hold(trial.number)
        work.discard()  # the state of a deleted study's trial
        return trial, work

    def _fixed(
        self, counted: Sequence[FrozenTrial], defaults: Mapping[str, Any]
    ) -> dict[str, Any] | None:
        """The defaults go first, as the score to beat. Optuna would try a combination twice."""
        if not counted and all(defaults[name] in self.space[name] for name in self.space):
            return {name: defaults[name] for name in self.space}
        if math.isfinite(combinations(self.space)):
            return untried(self.space, [trial.params for trial in counted], self.seed)
        return None

    def _study_for(self, number: int) -> optuna.Study:
        """Seeded by the trial, so that its values do not depend on which process draws them."""
        seed = random.Random(f"{self.seed} {number}").getrandbits(32)
        sampler = optuna.samplers.TPESampler(seed=seed)
        return optuna.load_study(
            study_name=_NAME, storage=self.storage, sampler=sampler, pruner=self.pruner
        )

    def _with_values(self, trial: Trial) -> Trial:
        for name, dimension in self.space.items():
            dimension.suggest(trial, name)
        return trial

    def _hold(self, number: int) -> TrainingFolder:
        work = TrainingFolder(self.folder / WORK / f"trial-{number}")
        work.lock()
        return work
