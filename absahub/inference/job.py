"""A file streamed through a checkpoint, by one process or by several."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from accelerate.utils import gather_object

from absahub.console import progress_bar
from absahub.dataset_scripts import open_rows
from absahub.dataset_scripts.user.streaming import InputRows
from absahub.errors import AbsahubError
from absahub.inference.backends import AUTO, choose_backend
from absahub.inference.chunks import Work, chunks, outcomes_of
from absahub.inference.devices import Device
from absahub.inference.pipelines import pipeline_for
from absahub.inference.processes import make_accelerator, on_main_process
from absahub.inference.progress import RowProgress
from absahub.modeling.checkpoint.loading import checkpoint_file, load_model
from absahub.modeling.external.parsing import load_parser
from absahub.ready import ADAPTER_FILE, ready_model
from absahub.store.files import file_sha256, fingerprint, writing
from absahub.store.jobs import Outcome, Outputs
from absahub.tables.columns import find_roles
from absahub.tables.rows import Row, fold
from absahub.tasks import model_kind

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Job:
    """`by_aspect` says whether a classifier takes its aspects from the file.

    `shard=(i, n)` takes every n-th chunk, from the i-th.
    """

    def __init__(
        self,
        checkpoint: str | Path,
        file: Path,
        *,
        by_aspect: bool,
        columns: Mapping[str, str] | None,
        encoding: str | None = None,
        batch_size: int | None,
        runtime: str = AUTO,
        int8: bool,
        device: Device,
        parser: str | None,
        trust_remote_code: bool,
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        if batch_size is not None and batch_size < 1:
            raise AbsahubError(f"The batch size is {batch_size}, but must be 1 or more.")
        self.checkpoint, self.file, self.encoding, self.shard = checkpoint, file, encoding, shard
        backend = choose_backend(checkpoint, runtime, int8=int8)
        self.int8 = backend.name == "int8"  # the others' answers may be mixed in one job
        self.accelerator = make_accelerator(backend.device(device))
        self.model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
        if self.model.processor.parser:
            load_parser(self.model.processor.parser)  # a missing one is no row's fault

        self.kind = model_kind(self.model.task)
        self.by_category = self.kind.given_aspects and bool(self.model.processor.categories)
        self.rows = self._open(columns or {}, by_aspect)
        self.text_column = self.rows.roles["text"]
        for role, column in self.rows.roles.items():
            if fold(column) != role and role not in (columns or {}):
                logger.info(f"The column {column!r} is read as the {role}.")
        self.total = sum(map(len, self._chunks()))  # so a fault of the whole file shows at once

        self.pipeline = pipeline_for(
            self.model, backend, self.accelerator.device, batch_size=batch_size
        )

    def _open(self, columns: Mapping[str, str], by_aspect: bool) -> InputRows:
        """A model that can both find and label aspects labels them if the file names some.

        For such a model, a column's synonym would be too weak a sign.
        """
        either = by_aspect and len(self.model.kinds) > 1
        if either and columns.get("aspect"):
            self.kind = model_kind(self.model.kinds[1])
        by_aspect &= self.kind.given_aspects
        rows = open_rows(
            self.file,
            columns=self._roles(columns, by_aspect),
            by_aspect=by_aspect,
            by_category=self.by_category,
            encoding=self.encoding,
        )
        if either and "aspect" not in columns and rows.table.find_column("aspect") is not None:
            self.kind = model_kind(self.model.kinds[1])
            return replace(rows, roles=find_roles(rows.table, self._roles(columns, True)))
        return rows

    def _roles(self, columns: Mapping[str, str], by_aspect: bool) -> dict[str, str]:
        unused = ["label", "aspect", "start", "category"]
        if by_aspect:
            unused = ["label", "aspect", "start"] if self.by_category else ["label", "category"]
        return dict.fromkeys(unused, "") | dict(columns)

    def _chunks(self, done: int = 0) -> Iterator[list[Row]]:
        """Those of this shard, after its first `done` rows."""
        index, count = self.shard
        for chunk in islice(chunks(self.rows, self.text_column), index - 1, None, count):
            if done < len(chunk):
                yield chunk[done:]
            done = max(done - len(chunk), 0)

    def stream(self, work: Work, done: int = 0) -> Iterator[tuple[list[Row], list[Outcome]]]:
        """Each chunk after the first `done` rows. The processes take one each, in turn."""
        waiting, ready = self._chunks(done), ready_model(self.checkpoint)
        own, is_main = self.accelerator.process_index, self.accelerator.is_main_process
        with progress_bar(show=is_main) as bar:
            progress = RowProgress(bar, self.total, done, ready.name if ready else None)
            while turn := list(islice(waiting, self.accelerator.num_processes)):
                mine = [outcomes_of(chunk, self.text_column, work) for chunk in turn[own : own + 1]]
                yield from zip(turn, gather_object(mine), strict=True)
                if is_main:
                    progress.advance(sum(map(len, turn)))

    def run(self, work: Work, options: Any, outputs: Outputs, write: Callable[[Path], T]) -> T:
        """Journal every row's outcome, then `write` the files into the folder that it is given.

        `options` is whatever else, beside the checkpoint and the file, the outcomes depend on.
        """
        reading = [dict(self.rows.roles), self.model.processor.parser, self.int8]
        reading += [self.encoding] if self.encoding else []  # 0.1.0 journalled none
        plan = {
            "checkpoint": self._checkpoint_fingerprint(),
            "input file": file_sha256(self.file),
            "options": fingerprint([*reading, options]),
        }

        def finish() -> T:
            if file_sha256(self.file) != plan["input file"]:
                outputs.discard()
                raise AbsahubError(f"{self.file} changed while it was read. Run the job again.")
            with writing(outputs.files[0] if len(outputs.files) == 1 else outputs.work.parent):
                written = write(outputs.stage())
            outputs.publish()
            return written

        try:
            done = on_main_process(self.accelerator, lambda: outputs.claim(plan))
            if done:
                logger.info(f"Going on after {done:,} of {self.total:,} rows.")
            for _, outcomes in self.stream(work, done):
                if self.accelerator.is_main_process:
                    outputs.record(outcomes)
            return on_main_process(self.accelerator, finish)
        finally:
            outputs.release()

    def _checkpoint_fingerprint(self) -> str:
        names = ("config.json", "model.safetensors", ADAPTER_FILE)
        files = filter(None, (checkpoint_file(self.checkpoint, name) for name in names))
        return fingerprint([file_sha256(file) for file in files])


def log_statuses(statuses: Mapping[str, int]) -> None:
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common())
    total = sum(statuses.values())
    logger.info(f"{total:,} {'row' if total == 1 else 'rows'}{': ' if counts else ''}{counts}.")
