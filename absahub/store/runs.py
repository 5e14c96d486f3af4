"""A training run's folder, and what makes two runs the same."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.store.checkpoints import CHECKPOINT_FILES
from absahub.store.files import check_not_read, writing
from absahub.store.formats import STOPPED_RUN
from absahub.store.results import RESULT_FILE, RunResult, read_result, write_result
from absahub.store.working_folder import (
    FolderTaken,
    Identity,
    OtherWork,
    WorkingFolder,
    describe_differences,
)

LONGEST_NAME = 50
_REMEDY = "Choose another --output-dir, or pass --overwrite."


def check_name(name: str | None) -> str | None:
    if name is None:
        return None
    if not (name.isprintable() and any(map(str.isalnum, name)) and len(name) <= LONGEST_NAME):
        raise AbsahubError(
            f"--name {name!r} cannot head a table's row. Give one line of up to {LONGEST_NAME} "
            "characters, with a letter or a digit."
        )
    return " ".join(name.split())


def run_identity(
    method: str, seed: int | None, data: str, settings: Mapping[str, Any], name: str | None = None
) -> Identity:
    """`data` is the fingerprint of all the splits."""
    return {"method": method, "seed": seed, "data": data, "--name": name, **settings}


def identity_of(run: RunResult) -> Identity:
    return run_identity(run.method, run.seed, run.data_fingerprint, run.settings, run.name)


class TrainingFolder(WorkingFolder):
    """Its progress is the trainer's state."""

    identity_name, identity_format, progress_name = "run.json", STOPPED_RUN, "state.pt"


class RunFolder(TrainingFolder):
    """`result.json` is published last, so a folder that has one holds a whole run."""

    def __init__(self, folder: Path, inputs: Collection[Path] = (), overwrite: bool = False):
        self.folder, self._result_file = folder, folder / RESULT_FILE
        outputs = [folder / name for name in (*CHECKPOINT_FILES, RESULT_FILE)]
        super().__init__(folder / ".training", outputs, inputs, overwrite)

    def old_defaults(self) -> dict[str, Any]:
        """The defaults with which the run here was begun, where today's may differ."""
        if stopped := self.stopped_identity():
            return stopped.get("old_defaults", {})
        return read_result(self.folder).old_defaults if self._result_file.exists() else {}

    def finished(self, identity: Identity) -> RunResult | None:
        """The result here, if there is one. Another run's is refused."""
        if not self._result_file.exists():
            return None
        run = read_result(self.folder)
        if changes := describe_differences(identity_of(run), identity):
            raise OtherWork(f"{self.folder} holds a finished run that {changes}. {_REMEDY}")
        return run

    def begin(self, identity: Identity, machine: Identity, resume: bool) -> RunResult | None:
        """Claim the folder, or return the run's result if `resume` finds it finished.

        `machine` is what a stopped run needs again to go on, but a finished one does not.
        """
        if self.folder.is_file():
            raise FolderTaken(f"The output folder {self.folder} is a file. Choose another.")
        check_not_read([self.path], self.inputs)
        self.lock()
        if not (self.overwrite or (resume and self.is_begun)):
            if result := self.finished(identity):
                if resume:
                    self.claim(identity | machine)  # it may be trained again, for --test-on
                    return result
                raise FolderTaken(f"{self.folder} holds a finished run. {_REMEDY}")
            if self.is_begun:
                stopped = "a stopped run, which --resume would finish"
                raise FolderTaken(f"{self.folder} holds {stopped}. {_REMEDY}")
            self.check_outputs()
        check_not_read(self.outputs, self.inputs)
        if not resume:
            self.discard()
        self.claim(identity | machine)
        return None

    def finish(self, result: RunResult, save_checkpoint: Callable[[Path], None] | None) -> None:
        """Replace an earlier run only once the new one is whole on disk."""
        staged = self.stage()
        with writing(self.folder):
            if save_checkpoint is not None:
                save_checkpoint(staged)
            write_result(result, staged)
        extra = {self.folder / file.name for file in staged.iterdir()} - set(self.outputs)
        self.outputs, self.overwrite = [*extra, *self.outputs], True  # `begin` allowed it
        self.check_outputs()
        self._result_file.unlink(missing_ok=True)
        self.publish()
