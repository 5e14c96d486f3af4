"""The folder of an analysis: which files are ours to replace, and the opinions kept in it."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from absahub.store.files import atomic_path, file_sha256
from absahub.store.formats import ANALYSIS, DamagedFile
from absahub.store.jobs import JobFolder, find_shards, joined_lines
from absahub.store.working_folder import Identity, OtherWork, describe_differences, differences

OPINIONS, VECTORS, MANIFEST = STORED = (
    "stored/opinions.jsonl",
    "stored/vectors.npz",
    "stored/manifest.json",
)
_ONLY_READ_AGAIN = {"processor", "runtime"}  # it stays the same analysis when these change

logger = logging.getLogger(__name__)


class AnalysisFolder(JobFolder):
    """The manifest has the hash of each file that a run wrote, so an edited one is known."""

    def __init__(
        self, folder: Path, names: Sequence[str], inputs: Sequence[Path], overwrite: bool
    ) -> None:
        outputs = [folder / name for name in names]
        super().__init__(folder / "analysis.unfinished", outputs, inputs, overwrite)
        self.folder, manifest = folder, {}
        try:
            if (folder / MANIFEST).is_file():
                manifest = ANALYSIS.read(folder / MANIFEST, "Pass --overwrite to analyze anew.")
        except DamagedFile:
            if not overwrite:
                raise
        self._stored_identity, self._hashes = manifest.get("identity"), manifest.get("files", {})

    def is_own(self, file: Path) -> bool:
        name = file.relative_to(self.folder).as_posix()
        return self._has_store(name) or self._is_unchanged(name) or super().is_own(file)

    def _is_unchanged(self, name: str) -> bool:
        file = self.folder / name
        return name in self._hashes and file.is_file() and file_sha256(file) == self._hashes[name]

    def _has_store(self, name: str) -> bool:
        return name in STORED and self._stored_identity is not None

    @property
    def stored_names(self) -> list[str]:
        """What earlier runs wrote. A manifest is not trusted to name a file outside the folder."""
        inside = self.folder.resolve()
        return [name for name in self._hashes if (inside / name).resolve().is_relative_to(inside)]

    def is_users(self, name: str) -> bool:
        return (self.folder / name).is_file() and not self.is_own(self.folder / name)

    def add(self, names: Iterable[str]) -> None:
        """More files to write. One that is then not written is removed, as an earlier run's."""
        self.outputs = list(dict.fromkeys([*self.outputs, *(self.folder / name for name in names)]))
        self.check_outputs()

    def add_if_own(self, names: Iterable[str]) -> None:
        self.add(name for name in names if self._is_unchanged(name) or self._has_store(name))

    def claim(self, identity: Identity) -> None:
        """The journal starts as the stored opinions, or as the shards, if those are this job's."""
        stored = self._stored_identity or identity
        changed, changes = differences(stored, identity), describe_differences(stored, identity)
        if set(changed) - _ONLY_READ_AGAIN and not self.overwrite:
            raise OtherWork(
                f"{self.folder} holds an analysis that {changes}. "
                "Choose another --output-dir, or pass --overwrite."
            )
        is_stored = not changed and self._is_unchanged(OPINIONS)
        shards = {} if is_stored else find_shards(self.folder, identity, self.overwrite)
        runtime = next(iter(shards.values()), identity)["runtime"]
        super().claim(identity | {"runtime": runtime})
        if shards:
            logger.info(f"The opinions are those of the shards in {next(iter(shards)).parent}.")
            with atomic_path(self.progress) as scratch, scratch.open("wb") as journal:
                journal.writelines(joined_lines(list(shards)))
        elif is_stored:
            logger.info(f"The opinions are those stored in {self.folder / OPINIONS}.")
            with atomic_path(self.progress) as scratch:
                shutil.copyfile(self.folder / OPINIONS, scratch)
        elif changed:
            logger.info(f"The reviews are read again, since the stored analysis {changes}.")

    def store(self) -> None:
        """Stage the opinions, and the manifest of all that is staged."""
        shutil.copyfile(self.progress, self.staged / OPINIONS)
        names = [file.relative_to(self.folder).as_posix() for file in self.outputs]
        written = {n: file_sha256(self.staged / n) for n in names if (self.staged / n).exists()}
        kept = {name: digest for name, digest in self._hashes.items() if name not in names}
        manifest = {"identity": self.identity, "files": kept | written}
        ANALYSIS.write(self.staged / MANIFEST, manifest, indent=1)
