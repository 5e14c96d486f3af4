"""The working folder of a job over a file's rows, and one machine's shard of such a job."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.store.files import file_sha256, writing
from absahub.store.formats import SHARD, STOPPED_JOB
from absahub.store.working_folder import Identity, WorkingFolder, describe_differences

SHARDS = "shards"

Outcome = dict[str, Any]  # of one row: its `status`, and what was found or its `problem`


class JobFolder(WorkingFolder):
    """Its progress is a journal, with a line of outcomes for each chunk of rows."""

    identity_name, identity_format, progress_name = "plan.json", STOPPED_JOB, "journal.jsonl"

    @property
    def is_begun(self) -> bool:
        return self.progress.exists() and self.progress.stat().st_size > 0

    def claim(self, identity: Identity) -> None:
        super().claim(identity)
        self.identity = identity

    def count_recorded(self) -> int:
        """The number of rows that are done. A last line that a kill has torn is dropped."""
        rows = size = 0
        if self.is_begun:
            with self.progress.open("rb") as journal, suppress(ValueError):
                for line in journal:
                    if line.endswith(b"\n"):
                        rows, size = rows + len(json.loads(line)), size + len(line)
            os.truncate(self.progress, size)
        return rows

    def record(self, outcomes: Sequence[Outcome]) -> None:
        with writing(self.progress), self.progress.open("ab") as journal:
            journal.write(json.dumps(outcomes).encode() + b"\n")

    def recorded(self) -> Iterator[Outcome]:
        if self.is_begun:
            with self.progress.open("rb") as journal:
                for line in journal:
                    yield from json.loads(line)


def check_shard(shard: tuple[int, int]) -> None:
    if not 1 <= shard[0] <= shard[1]:
        raise AbsahubError(f"The shard {shard[0]}/{shard[1]} is none of 1/N to N/N.")


class ShardFolder(JobFolder):
    """Its output is the journal under a header. The chunks are those of an unsharded job, so the
    batches, and with them the answers, are the same."""

    def __init__(
        self, folder: Path, shard: tuple[int, int], inputs: list[Path], overwrite: bool
    ) -> None:
        check_shard(shard)
        self.shard, self.file = shard, folder / SHARDS / f"{shard[0]}-of-{shard[1]}.jsonl"
        super().__init__(self.file.with_suffix(".unfinished"), [self.file], inputs, overwrite)

    def write(self, staged: Path) -> dict[str, int]:
        """Stage the file, and return the number of its rows of each status."""
        self.progress.touch()  # a small file has no chunk for every shard
        header = self.identity | {"shard": self.shard, "sha256": file_sha256(self.progress)}
        with (staged / self.file.name).open("wb") as file, self.progress.open("rb") as journal:
            file.write(json.dumps(SHARD.stamped(header)).encode() + b"\n")
            shutil.copyfileobj(journal, file)
        return dict(Counter(outcome["status"] for outcome in self.recorded()))


def find_shards(folder: Path, identity: Identity, overwrite: bool) -> dict[Path, Identity]:
    """A whole set of this job's shards, in order, or none. `overwrite` ignores another job's.

    They must share one runtime, which need not be that of the machine that joins them.
    """
    sets: dict[int, dict[int, tuple[Path, Identity]]] = {}
    for file in sorted((folder / SHARDS).glob("[!.]*.jsonl")):
        (index, count), made = _read_header(file)
        if not (changes := describe_differences(made, identity | {"runtime": made["runtime"]})):
            sets.setdefault(count, {})[index] = file, made
        elif not overwrite:
            raise AbsahubError(
                f"{file} is a shard of a job that {changes}. Give the same ones as the shards "
                "had, or pass --overwrite to leave such shards out."
            )
    if not sets:
        return {}
    count = min(sets, key=lambda count: count - len(sets[count]))
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in sets[count]]:
        raise AbsahubError(
            f"{folder / SHARDS} lacks the shard {', '.join(missing)}. Run each with --shard, "
            "or copy its file there. To do without shards, delete that folder."
        )
    shards = dict(sets[count][index] for index in range(1, count + 1))
    if any(describe_differences(a, b) for a in shards.values() for b in shards.values()):
        runtimes = ", ".join(f"{file.name}: {made['runtime']}" for file, made in shards.items())
        raise AbsahubError(
            f"The shards in {folder / SHARDS} ran in different runtimes ({runtimes}), whose "
            "answers differ. Run the odd ones again, with the others' --runtime and --overwrite."
        )
    return shards


def joined_lines(files: Sequence[Path]) -> Iterator[bytes]:
    """The journal of the whole job. The shards took its chunks in turn."""
    with ExitStack() as stack:
        turns = zip_longest(*(stack.enter_context(file.open("rb")) for file in files))
        next(turns)  # the headers
        yield from filter(None, chain.from_iterable(turns))


def _read_header(file: Path) -> tuple[tuple[int, int], Identity]:
    damaged = AbsahubError(f"{file} is cut off or damaged. Copy it, or run that shard, again.")
    with file.open("rb") as lines:
        try:
            header = json.loads(lines.readline())
        except ValueError as error:
            raise damaged from error
        header = SHARD.upgraded(header, file)
        if header.pop("sha256", None) != hashlib.file_digest(lines, "sha256").hexdigest():
            raise damaged
    return header.pop("shard"), header
