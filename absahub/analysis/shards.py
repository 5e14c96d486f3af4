"""One machine's share of an analysis, as a file, and the shares joined again.

A shard's file is a header, then a line of outcomes for each of its chunks. The chunks are those of
an unshared job, so the batches, and with them the answers, are the same.
"""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError, check_format_version
from absahub.store.files import file_sha256
from absahub.store.jobs import Outputs

SHARD_VERSION = 1
FOLDER = "shards"


class ShardFile(Outputs):
    def __init__(
        self, path: Path, shard: tuple[int, int], inputs: list[Path], overwrite: bool
    ) -> None:
        if not 1 <= shard[0] <= shard[1]:
            raise AbsahubError(f"The shard {shard[0]}/{shard[1]} is none of 1/N to N/N.")
        self.shard, self.file = shard, path / FOLDER / f"{shard[0]}-of-{shard[1]}.jsonl"
        super().__init__([self.file], self.file.with_suffix(".unfinished"), inputs, overwrite)

    def write(self, staged: Path) -> dict[str, int]:
        """Stage the file, and return the number of its rows of each status."""
        plan = json.loads(self._plan.read_bytes())
        own = {"shard": self.shard, "sha256": file_sha256(self._journal)}
        header = plan | own | {"format_version": SHARD_VERSION}
        with (staged / self.file.name).open("wb") as file, self._journal.open("rb") as journal:
            file.write(json.dumps(header).encode() + b"\n")
            shutil.copyfileobj(journal, file)
        return dict(Counter(outcome["status"] for outcome in self.recorded()))


def find_shards(path: Path, plan: Mapping[str, Any], overwrite: bool) -> list[Path]:
    """A whole set of this job's shards, in order, or none. `overwrite` ignores another job's."""
    sets: dict[int, dict[int, Path]] = {}
    for file in sorted((path / FOLDER).glob("[!.]*.jsonl")):
        header = _checked_header(file)
        if not (differing := [key for key in plan if header.get(key) != plan[key]]):
            index, count = header["shard"]
            sets.setdefault(count, {})[index] = file
        elif not overwrite:
            raise AbsahubError(
                f"{file} is a shard of a job that differs in its {' and '.join(differing)}. Give "
                "the same ones as the shards had, or pass --overwrite to leave such shards out."
            )
    if not sets:
        return []
    missing = {
        count: [f"{index}/{count}" for index in range(1, count + 1) if index not in files]
        for count, files in sets.items()
    }
    count = min(missing, key=lambda count: len(missing[count]))
    if missing[count]:
        raise AbsahubError(
            f"{path / FOLDER} lacks the shard {', '.join(missing[count])}. Run each with --shard, "
            "or copy its file there. To do without shards, delete that folder."
        )
    return [sets[count][index] for index in range(1, count + 1)]


def joined_lines(files: list[Path]) -> Iterator[bytes]:
    """The shards took the chunks in turn."""
    with ExitStack() as stack:
        turns = zip_longest(*(stack.enter_context(file.open("rb")) for file in files))
        next(turns)  # the headers
        yield from filter(None, chain.from_iterable(turns))


def _checked_header(file: Path) -> dict[str, Any]:
    damaged = AbsahubError(f"{file} is cut off or damaged. Copy it, or run that shard, again.")
    with file.open("rb") as lines:
        try:
            header = dict(json.loads(lines.readline()))
        except (ValueError, TypeError) as error:
            raise damaged from error
        check_format_version(str(file), header.get("format_version"), SHARD_VERSION)
        if header.get("sha256") != hashlib.file_digest(lines, "sha256").hexdigest():
            raise damaged
    return header
