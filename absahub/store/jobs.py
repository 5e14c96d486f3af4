"""Where a job's files go, and what a stopped job leaves so that it can go on."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absahub.errors import AbsahubError, check_format_version
from absahub.store.files import check_not_read, file_sha256, write_text, writing

JOURNAL_VERSION = 1

Outcome = dict[str, Any]  # of one row: its `status`, and what was found or its `problem`


class Outputs:
    """Files that appear only when they are whole.

    Until then the folder `work` holds a journal, with a line of outcomes for each chunk of rows.
    """

    def __init__(
        self, files: Sequence[Path], work: Path, inputs: Sequence[Path], overwrite: bool
    ) -> None:
        self.files, self.work, self.inputs, self.overwrite = files, work, inputs, overwrite
        self.staged = work / "staged"
        self._plan, self._journal = work / "plan.json", work / "journal.jsonl"
        self._publishing = work / "publishing.json"
        self._lock = FileLock(work / "lock", timeout=0)
        self._check_free()

    def _check_free(self) -> None:
        for folder in self.work.parents:
            if folder.exists() and not folder.is_dir():
                raise AbsahubError(f"{folder} is a file, not a folder. Choose another output.")
        for file in filter(Path.exists, self.files):
            if not file.is_file():
                raise AbsahubError(f"The output {file} is a folder or a device. Name a file.")
        check_not_read([*self.files, self.work], self.inputs)
        for file in filter(Path.exists, self.files):
            if not (self.overwrite or self._is_own(file)):
                raise AbsahubError(f"{file} exists. Choose another output, or pass --overwrite.")

    def _is_own(self, file: Path) -> bool:
        """Whether a job that was killed among its renames put it there."""
        return self._publishing.exists() and file_sha256(file) in self._published()

    def _published(self) -> list[str]:
        return json.loads(self._publishing.read_bytes()) if self._publishing.exists() else []

    def claim(self, plan: Mapping[str, Any]) -> int:
        """Take the folder for the job that `plan` describes, and return its count of rows done."""
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise AbsahubError(f"Another job is writing to {self.work} right now.") from error
        begun = self._journal.exists() and self._journal.stat().st_size > 0
        changed = self._changes(plan) if begun else []
        if changed and not self.overwrite:
            raise AbsahubError(
                f"{self.work} holds a stopped job that differs in its {' and '.join(changed)}. "
                "Run that job again to finish it, or pass --overwrite to discard it."
            )
        if changed or not begun:
            self._journal.write_bytes(b"")
            write_text(self._plan, json.dumps({"format_version": JOURNAL_VERSION, **plan}))
        return self._keep_whole_lines()

    def _changes(self, plan: Mapping[str, Any]) -> list[str]:
        try:
            stored = json.loads(self._plan.read_bytes())
        except (OSError, ValueError):
            return [self._plan.name]
        check_format_version(str(self._plan), stored.get("format_version"), JOURNAL_VERSION)
        return [name for name in plan if stored.get(name) != plan[name]]

    def _keep_whole_lines(self) -> int:
        """A kill may have torn the last line."""
        rows = size = 0
        with self._journal.open("rb") as journal, suppress(ValueError):
            for line in journal:
                if line.endswith(b"\n"):
                    rows, size = rows + len(json.loads(line)), size + len(line)
        os.truncate(self._journal, size)
        return rows

    def record(self, outcomes: Sequence[Outcome]) -> None:
        with writing(self._journal), self._journal.open("ab") as journal:
            journal.write(json.dumps(outcomes).encode() + b"\n")

    def discard(self) -> None:
        """Forget the outcomes, so that the next job starts afresh."""
        self._journal.unlink()

    def recorded(self) -> Iterator[Outcome]:
        with self._journal.open("rb") as journal:
            for line in journal:
                yield from json.loads(line)

    def stage(self) -> Path:
        """An empty folder in which to write the files, under their own names."""
        shutil.rmtree(self.staged, ignore_errors=True)
        self.staged.mkdir()
        return self.staged

    def publish(self) -> None:
        self._check_free()  # again, since hours may have passed
        hashes = [file_sha256(file) for file in self.staged.rglob("*") if file.is_file()]
        write_text(self._publishing, json.dumps([*self._published(), *hashes]))
        for file in self.files:
            if (staged := self.staged / file.relative_to(self.work.parent)).exists():
                file.parent.mkdir(exist_ok=True)
                with staged.open("rb+") as written:
                    os.fsync(written.fileno())
                staged.replace(file)
            else:
                file.unlink(missing_ok=True)  # an earlier job's would pass for this one's
        self._journal.unlink()

    def release(self) -> None:
        """Leave nothing behind, unless there is something to resume."""
        if not self._lock.is_locked:
            return
        shutil.rmtree(self.staged, ignore_errors=True)
        self._lock.release()
        if not self._journal.exists():
            self._plan.unlink(missing_ok=True)
            self._publishing.unlink(missing_ok=True)
            Path(self._lock.lock_file).unlink(missing_ok=True)
            with suppress(OSError):
                self.work.rmdir()
