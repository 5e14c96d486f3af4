"""The folder of an analysis: which files are ours to replace, and the opinions kept in it."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from absahub.store.files import atomic_path, file_sha256, fingerprint
from absahub.store.formats import ANALYSIS, DamagedFile
from absahub.store.jobs import JobFolder, Outcome, find_shards, joined_lines
from absahub.store.working_folder import Identity, OtherWork, describe_differences, differences

OPINIONS, VECTORS, MULTILINGUAL_VECTORS, MANIFEST = STORED = (
    "stored/opinions.jsonl",
    "stored/vectors.npz",
    "stored/vectors-multilingual.npz",
    "stored/manifest.json",
)
_ONLY_READ_AGAIN = {"processor", "runtime"}  # it stays the same analysis when these change

logger = logging.getLogger(__name__)


def passages_key(passages: Iterable[str], other_model: str = "") -> str:
    """Names what was read, and by which model if that is not the analysis's own."""
    return fingerprint([other_model, *filter(str.strip, passages)])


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
        self.earlier_themes: dict[str, list[str]] = manifest.get("themes", {})
        self._reusable: dict[str, Outcome] = {}
        self._expected: list[tuple[str, str]] = []

    def expect(self, keys: Iterable[str], cells: Iterable[str]) -> Mapping[str, Outcome]:
        """Take each row's `passages_key`, and its cell in the first text column.

        What is returned will hold, by key, the outcomes that `count_recorded` cuts off.
        """
        self._expected = list(zip(keys, cells, strict=True))
        return self._reusable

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

    def count_recorded(self) -> int:
        """The journal is cut before the first chunk in which other passages were read."""
        if not super().count_recorded():
            return 0
        rows, size, is_current, expected = 0, 0, True, iter(self._expected)
        with self.progress.open("rb") as journal:
            for line in journal:
                outcomes = json.loads(line)
                # 0.2.0 stored no key, and had the model read the cell as it is.
                keys = [
                    (outcome.get("key") or passages_key([cell]), key)
                    for outcome, (key, cell) in zip(outcomes, expected, strict=False)
                ]
                if is_current := is_current and all(read == key for read, key in keys):
                    rows, size = rows + len(outcomes), size + len(line)
                else:
                    pairs = zip(keys, outcomes, strict=False)
                    self._reusable |= {read: o for (read, _), o in pairs if o["status"] == "ok"}
        os.truncate(self.progress, size)
        return rows

    def store(self, themes: Mapping[str, Sequence[str]]) -> None:
        """Stage the opinions, and the manifest of all that is staged.

        It remembers every theme's examples, by which a renamed theme is known again.
        """
        shutil.copyfile(self.progress, self.staged / OPINIONS)
        names = [file.relative_to(self.folder).as_posix() for file in self.outputs]
        written = {n: file_sha256(self.staged / n) for n in names if (self.staged / n).exists()}
        kept = {name: digest for name, digest in self._hashes.items() if name not in names}
        manifest = {"identity": self.identity, "files": kept | written}
        manifest["themes"] = {**self.earlier_themes, **themes}
        ANALYSIS.write(self.staged / MANIFEST, manifest, indent=1)
