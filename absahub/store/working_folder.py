"""The folder in which long work is done, so that it can be stopped at any time and resumed."""

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absahub.errors import AbsahubError
from absahub.store.files import check_not_read, file_sha256, write_text
from absahub.store.formats import RETIRED_FILES, UNRECORDED, DamagedFile, Format

Identity = dict[str, Any]  # everything that changes the answers, by name


class FolderTaken(AbsahubError):
    """The folder is in use, or holds files that would be lost, so nothing is written to it."""


class OtherWork(FolderTaken):
    """The folder holds work whose identity differs from that of the work asked for."""


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The names under which two identities differ. None is the same as no value."""
    return [
        name
        for name in {**stored, **wanted}
        if stored.get(name) != wanted.get(name)
        and UNRECORDED not in (stored.get(name), wanted.get(name))
        and name != "old_defaults"
    ]


def describe_differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """Such as "differs in its seed (seed was 1, now 2)". Empty if they are of the same work."""
    names = differences(stored, wanted)
    names = ["method"] if "method" in names else names
    values = "; ".join(
        f"{name} was {stored.get(name)}, now {wanted.get(name)}"
        for name in names
        if not re.fullmatch(r"[0-9a-f]{16,}", str(stored.get(name)))  # a hash would say nothing
    )
    return f"differs in its {' and '.join(names)}{values and f' ({values})'}" if names else ""


class WorkingFolder:
    """One process at a time locks it, and only work of the same identity goes on in it.

    It holds the identity, a `progress` file, and the `outputs` until they are all whole. The
    outputs lie in or under its parent. Once they are published, nothing of it is left.
    """

    identity_name: str
    identity_format: Format
    progress_name: str

    def __init__(
        self,
        path: Path,
        outputs: Sequence[Path] = (),
        inputs: Collection[Path] = (),
        overwrite: bool = False,
    ) -> None:
        self.path, self.outputs, self.inputs, self.overwrite = path, outputs, inputs, overwrite
        self.progress = path / self.progress_name
        self.staged = path / "staged"
        self._publishing = path / "publishing.json"
        self._lock = FileLock(path / "lock", timeout=0)

    @property
    def is_begun(self) -> bool:
        return self.progress.exists()

    @property
    def remedy(self) -> str:
        """For a damaged file in here."""
        return f"Restore it, or delete {self.path} to start again."

    def check_outputs(self) -> None:
        """Refuse to replace an input, or without `overwrite` a file that other work wrote."""
        for folder in self.path.parents:
            if folder.exists() and not folder.is_dir():
                raise FolderTaken(f"{folder} is a file, not a folder. Choose another output.")
        existing = list(filter(Path.exists, self.outputs))
        for file in existing:
            if not file.is_file():
                raise FolderTaken(f"The output {file} is a folder or a device. Name a file.")
        check_not_read([*self.outputs, self.path], self.inputs)
        for file in existing:
            if not (self.overwrite or self.is_own(file)):
                raise FolderTaken(f"{file} exists. Choose another output, or pass --overwrite.")

    def is_own(self, file: Path) -> bool:
        """Whether this work put it there, and was then killed before it had published the rest."""
        return self._publishing.exists() and file_sha256(file) in self._published_hashes()

    def _published_hashes(self) -> list[str]:
        return json.loads(self._publishing.read_bytes()) if self._publishing.exists() else []

    def lock(self) -> None:
        """Until `release`, or until the process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise FolderTaken(f"Another process is writing to {self.path} right now.") from error

    def stopped_identity(self) -> Identity | None:
        """That of the work which was stopped here, if there is any."""
        if not self.is_begun:
            return None
        return self.identity_format.read(self.path / self.identity_name, self.remedy)

    def claim(self, identity: Identity) -> None:
        """Lock the folder. Its progress is kept if it is that of the same work."""
        if not self._lock.is_locked:
            self.lock()
        try:
            stopped = self.stopped_identity()
            if stopped is not None and (changes := describe_differences(stopped, identity)):
                raise OtherWork(
                    f"{self.path} holds stopped work that {changes}. Run that again to finish "
                    "it, choose another output, or pass --overwrite to discard it."
                )
        except (OtherWork, DamagedFile):
            if not self.overwrite:
                raise
            self.discard()
        if not self.is_begun:
            self.identity_format.write(self.path / self.identity_name, identity)

    def discard(self) -> None:
        """Forget the progress, so that the work starts afresh."""
        self.progress.unlink(missing_ok=True)

    def stage(self) -> Path:
        """An empty folder in which to write the outputs, under their own names."""
        shutil.rmtree(self.staged, ignore_errors=True)
        self.staged.mkdir()
        return self.staged

    def publish(self) -> None:
        """Move the outputs into place, in their order, and end the work."""
        self.check_outputs()  # again, since hours may have passed
        hashes = [file_sha256(file) for file in self.staged.rglob("*") if file.is_file()]
        write_text(self._publishing, json.dumps([*self._published_hashes(), *hashes]))
        for file in self.outputs:
            if (staged := self.staged / file.relative_to(self.path.parent)).exists():
                file.parent.mkdir(exist_ok=True)
                with staged.open("rb+") as written:
                    os.fsync(written.fileno())
                staged.replace(file)
            else:
                file.unlink(missing_ok=True)  # that of earlier work would pass for this one's
        self.discard()

    def release(self) -> None:
        """Unlock the folder, and remove it unless there is something to resume."""
        if not self._lock.is_locked:
            return
        shutil.rmtree(self.staged, ignore_errors=True)
        if self.is_begun:
            self._lock.release()
            return
        # While it is still locked, or these could be the files of the next process.
        names = self.identity_name, self.progress_name, self._publishing.name, "lock"
        for pattern in (".*.partial", *RETIRED_FILES, *names):
            for file in self.path.glob(pattern):
                with suppress(PermissionError):  # Windows keeps the lock's file until it is freed
                    file.unlink()
        self._lock.release()
        with suppress(OSError):  # a file that the user or the next process put here stays
            self.path.rmdir()
