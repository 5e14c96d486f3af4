"""A run's folder: who may write to it, what a stopped run leaves there, and how it is finished."""

import json
import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absahub.errors import AbsahubError, check_format_version
from absahub.store.checkpoints import CHECKPOINT_FILES
from absahub.store.files import check_not_read, write_text, writing
from absahub.store.identity import differences, identity, with_plugin_code
from absahub.store.results import RESULT_FILE, RunResult, read_result, write_result

STATE_VERSION = 1
WORK = ".training"


class FolderTaken(AbsahubError):
    """The folder holds another run's files, so nothing may be written to it."""

    @classmethod
    def at(cls, folder: Path, content: str) -> "FolderTaken":
        return cls(f"{folder} holds {content}. Choose another --output-dir, or pass --overwrite.")


class OtherRun(FolderTaken):
    """That run differs from the one asked for."""


def damaged_state(file: Path) -> AbsahubError:
    return AbsahubError(
        f"{file} is damaged, so the run cannot be resumed. "
        f"Restore it, or delete {file.parent} to start the run again."
    )


class RunFolder:
    """`result.json` is written last, so a folder that has one holds a whole run."""

    def __init__(self, path: Path, files_read: Collection[Path] = ()) -> None:
        self.path, self.files_read = path, files_read
        self.work = path / WORK
        self.state_file = self.work / "state.pt"
        self._run_file = self.work / "run.json"
        self._precision_file = self.work / "precision"
        self._lock = FileLock(self.work / "lock", timeout=0)

    def check_not_read(self, names: Collection[str] = (RESULT_FILE, *CHECKPOINT_FILES)) -> None:
        check_not_read([self.path / name for name in names], self.files_read)

    def claim(
        self, run: dict[str, Any], processes: int, resume: bool, overwrite: bool
    ) -> RunResult | None:
        """Make the folder ready for `run`, or return its result if `resume` finds it finished."""
        if self.path.is_file():
            raise FolderTaken(f"The output folder {self.path} is a file. Choose another.")
        check_not_read([self.work], self.files_read)
        if overwrite or not (resume and (self.path / RESULT_FILE).exists()):
            self.check_not_read()
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise FolderTaken(f"Another run is writing to {self.path} right now.") from error

        plan = run | {"processes": processes}
        if resume and self._run_file.exists():
            if not (changes := differences(self._stopped_plan(), plan)):
                return None
            if self.state_file.exists() and not overwrite:
                raise OtherRun.at(self.path, f"a stopped run that differs ({changes})")
        if not overwrite and (finished := self._finished_or_free(run, resume)):
            return finished
        self.state_file.unlink(missing_ok=True)
        write_text(self._run_file, json.dumps({"format_version": STATE_VERSION, **plan}))
        return None

    def _stopped_plan(self) -> dict[str, Any]:
        try:
            stopped = dict(json.loads(self._run_file.read_bytes()))
            version = stopped.pop("format_version")
        except (ValueError, TypeError, KeyError) as error:
            raise damaged_state(self._run_file) from error
        check_format_version(str(self._run_file), version, STATE_VERSION)
        return stopped

    def predates(self, settings: Collection[str]) -> bool:
        """Whether the run here, stopped or finished, began before one of these settings existed."""
        if self.state_file.exists() and self._run_file.exists():
            stored = self._stopped_plan()
        elif (self.path / RESULT_FILE).exists():
            stored = read_result(self.path).settings
        else:
            return False
        return any(name not in stored for name in settings)

    def record_precision(self, precision: str) -> None:
        write_text(self._precision_file, precision)

    def recorded_precision(self) -> str | None:
        """None for a run that 0.1.0 began."""
        return self._precision_file.read_text() if self._precision_file.exists() else None

    def finished(self, run: dict[str, Any]) -> RunResult | None:
        """The result here, if there is one. Another run's is refused."""
        if not (self.path / RESULT_FILE).exists():
            return None
        found = read_result(self.path)
        settings = with_plugin_code(found.settings, self.path)
        stored = identity(found.method, found.seed, found.data_fingerprint, settings, found.name)
        if changes := differences(stored, run):
            raise OtherRun.at(self.path, f"a finished run that differs ({changes})")
        return found

    def _finished_or_free(self, run: dict[str, Any], resume: bool) -> RunResult | None:
        if result := self.finished(run):
            if not resume:
                raise FolderTaken.at(self.path, "a finished run")
            return result
        if self.state_file.exists():
            raise FolderTaken.at(self.path, "a stopped run, which --resume would finish")
        for name in CHECKPOINT_FILES:
            if (self.path / name).exists():
                raise FolderTaken.at(self.path, f"a {name}")
        return None

    def finish(self, result: RunResult, save_checkpoint: Callable[[Path], None] | None) -> None:
        """Replace an earlier run only once the new one is whole on disk."""
        staged = self.work / "checkpoint"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        if save_checkpoint is not None:
            with writing(self.path):
                save_checkpoint(staged)
        replaced = [RESULT_FILE, *CHECKPOINT_FILES, *(file.name for file in staged.iterdir())]
        self.check_not_read(replaced)
        for name in replaced:
            (self.path / name).unlink(missing_ok=True)
        for file in staged.iterdir():
            file.replace(self.path / file.name)
        write_result(result, self.path)
        self.state_file.unlink()

    def release(self) -> None:
        """Leave nothing behind, unless there is something to resume."""
        if self._lock.is_locked:
            self._lock.release()
            if not self.state_file.exists():
                shutil.rmtree(self.work, ignore_errors=True)
