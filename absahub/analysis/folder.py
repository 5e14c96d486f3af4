"""The folder of an analysis: which files are ours to replace, and the opinions kept in it."""

import json
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absahub.analysis.shards import find_shards, joined_lines
from absahub.errors import AbsahubError, check_format_version
from absahub.store.files import atomic_path, file_sha256
from absahub.store.jobs import Outputs

STORE_VERSION = 1
OPINIONS, VECTORS, MANIFEST = STORED = (
    "stored/opinions.jsonl",
    "stored/vectors.npz",
    "stored/manifest.json",
)

logger = logging.getLogger(__name__)


class AnalysisFolder(Outputs):
    """The manifest has the hash of each file that a run wrote, so an edited one is known."""

    def __init__(
        self, path: Path, names: Sequence[str], inputs: Sequence[Path], overwrite: bool
    ) -> None:
        self.path = path
        stored = _read_manifest(path / MANIFEST, overwrite)
        self._stored_plan, self._hashes = stored.get("plan"), stored.get("files", {})
        files = [path / name for name in names]
        super().__init__(files, path / "analysis.unfinished", inputs, overwrite)

    def _is_own(self, file: Path) -> bool:
        name = file.relative_to(self.path).as_posix()
        return self._has_store(name) or self._is_unchanged(name) or super()._is_own(file)

    def _is_unchanged(self, name: str) -> bool:
        file = self.path / name
        return name in self._hashes and file.is_file() and file_sha256(file) == self._hashes[name]

    @property
    def stored_names(self) -> list[str]:
        """What earlier runs wrote. A manifest is not trusted to name a file outside the folder."""
        inside = self.path.resolve()
        return [name for name in self._hashes if (inside / name).resolve().is_relative_to(inside)]

    def is_users(self, name: str) -> bool:
        return (self.path / name).is_file() and not self._is_own(self.path / name)

    def add(self, names: Iterable[str]) -> None:
        """More files to write. One that is then not written is removed, as an earlier run's."""
        self.files = list(dict.fromkeys([*self.files, *(self.path / name for name in names)]))
        self._check_free()

    def add_if_own(self, names: Iterable[str]) -> None:
        self.add(name for name in names if self._is_unchanged(name) or self._has_store(name))

    def _has_store(self, name: str) -> bool:
        return name in STORED and self._stored_plan is not None

    def claim(self, plan: Mapping[str, Any]) -> int:
        self._claimed = dict(plan)
        stored = self._stored_plan or plan
        differing = [name for name in plan if stored.get(name) != plan[name]]
        if differing and not self.overwrite:
            raise AbsahubError(
                f"{self.path} holds an analysis that differs in its {' and '.join(differing)}. "
                "Choose another --output-dir, or pass --overwrite."
            )
        is_stored = not differing and self._is_unchanged(OPINIONS)
        shards = [] if is_stored else find_shards(self.path, plan, self.overwrite)
        done = super().claim(plan)
        if shards:
            logger.info(f"The opinions are those of the shards in {shards[0].parent}.")
            with atomic_path(self._journal) as scratch, scratch.open("wb") as journal:
                journal.writelines(joined_lines(shards))
            return self._keep_whole_lines()
        if not is_stored:
            return done
        logger.info(f"The opinions are those stored in {self.path / OPINIONS}.")
        with atomic_path(self._journal) as scratch:
            shutil.copyfile(self.path / OPINIONS, scratch)
        return self._keep_whole_lines()

    def store(self) -> None:
        """Stage the opinions, and the manifest of all that is staged."""
        shutil.copyfile(self._journal, self.staged / OPINIONS)
        names = [file.relative_to(self.path).as_posix() for file in self.files]
        written = {n: file_sha256(self.staged / n) for n in names if (self.staged / n).exists()}
        kept = {name: digest for name, digest in self._hashes.items() if name not in names}
        manifest = {"format_version": STORE_VERSION, "plan": self._claimed, "files": kept | written}
        (self.staged / MANIFEST).write_text(json.dumps(manifest, indent=1))


def _read_manifest(file: Path, overwrite: bool) -> dict[str, Any]:
    if not file.is_file():
        return {}
    try:
        stored = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        if overwrite:
            return {}
        raise AbsahubError(f"{file} is damaged. Pass --overwrite to analyze anew.") from error
    check_format_version(str(file), stored.get("format_version"), STORE_VERSION)
    return stored
