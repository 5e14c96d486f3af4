"""A file streamed through a checkpoint, by one process or by several."""

import ctypes
import logging
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from accelerate.utils import gather_object

from absahub.console import progress_bar
from absahub.dataset_scripts.user.streaming import InputRows
from absahub.errors import AbsahubError
from absahub.inference.chunks import Work, chunks, outcomes_of
from absahub.inference.pipelines import Predictor
from absahub.inference.processes import make_accelerator, on_main_process
from absahub.inference.progress import RowProgress
from absahub.store.files import files_hash, fingerprint, writing
from absahub.store.jobs import JobFolder, Outcome
from absahub.store.working_folder import Identity
from absahub.tables.rows import Row, fold

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Job:
    """`shard=(i, n)` takes every n-th chunk of the rows, from the i-th."""

    def __init__(
        self,
        predictor: Predictor,
        files: Sequence[Path],
        rows: InputRows,
        encoding: str | None = None,
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        self.predictor, self.files, self.rows = predictor, files, rows
        self.encoding, self.shard = encoding, shard
        self.accelerator = make_accelerator(predictor.device)
        self.text_column = rows.roles["text"]
        self.total = sum(map(len, self._chunks()))  # so a fault of the whole file shows at once

    def identity(self, options: Any) -> Identity:
        """`options` is whatever else, beside the model and the file, the outcomes depend on."""
        model, is_int8 = self.predictor.model, self.predictor.backend.name == "int8"
        reading = [dict(self.rows.roles), model.processor.parser, is_int8]
        reading += [self.encoding] if self.encoding else []
        return self.predictor.identity | {
            "input file": files_hash(self.files),
            "options": fingerprint([*reading, options]),
        }

    def _chunks(self, done: int = 0) -> Iterator[list[Row]]:
        """Those of this shard, after its first `done` rows."""
        index, count = self.shard
        for chunk in islice(chunks(self.rows, self.text_column), index - 1, None, count):
            if done < len(chunk):
                yield chunk[done:]
            done = max(done - len(chunk), 0)

    def stream(self, work: Work, done: int = 0) -> Iterator[tuple[list[Row], list[Outcome]]]:
        """Each chunk after the first `done` rows. The processes take one each, in turn."""
        waiting = self._chunks(done)
        own, is_main = self.accelerator.process_index, self.accelerator.is_main_process
        with progress_bar(show=is_main) as bar:
            progress = RowProgress(bar, self.total, done, str(self.predictor.checkpoint))
            while turn := list(islice(waiting, self.accelerator.num_processes)):
                mine = [outcomes_of(chunk, self.text_column, work) for chunk in turn[own : own + 1]]
                yield from zip(turn, gather_object(mine), strict=True)
                _return_free_memory()
                if is_main:
                    progress.advance(sum(map(len, turn)))

    def run(self, work: Work, options: Any, folder: JobFolder, write: Callable[[Path], T]) -> T:
        """Journal every row's outcome, then `write` the files into the folder that it is given."""
        identity = self.identity(options)

        def begin() -> int:
            folder.check_outputs()
            folder.claim(identity)
            return folder.count_recorded()

        def finish() -> T:
            if files_hash(self.files) != identity["input file"]:
                folder.discard()
                files = " or ".join(map(str, self.files))
                raise AbsahubError(f"{files} changed while it was read. Run the job again.")
            with writing(folder.outputs[0] if len(folder.outputs) == 1 else folder.path.parent):
                written = write(folder.stage())
            folder.publish()
            return written

        try:
            if 0 < (done := on_main_process(self.accelerator, begin)) < self.total:
                logger.info(f"Going on after {done:,} of {self.total:,} rows.")
            for _, outcomes in self.stream(work, done):
                if self.accelerator.is_main_process:
                    folder.record(outcomes)
            return on_main_process(self.accelerator, finish)
        finally:
            folder.release()


def _return_free_memory() -> None:
    """glibc keeps what tensors of ever new sizes leave behind, which adds up over a long job."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def log_guessed_columns(rows: InputRows, columns: Mapping[str, str] | None) -> None:
    for role, column in rows.roles.items():
        if fold(column) != role and role not in (columns or {}):
            logger.info(f"The column {column!r} is read as the {role}.")
