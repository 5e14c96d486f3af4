"""The folder of an analysis: which files are ours to replace, and what the next run reuses."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from absahub.store.files import file_sha256, fingerprint
from absahub.store.formats import ANALYSIS, UNRECORDED, DamagedFile
from absahub.store.jobs import JobFolder, Outcome, find_shards, joined_lines
from absahub.store.working_folder import Identity, OtherWork, describe_differences, differences

# To store one more file, name it here and write it into the staged folder. The manifest is last.
OPINIONS, REVIEWS, CLAUSES, VECTORS, MULTILINGUAL_VECTORS, MANIFEST = STORED = (
    "stored/opinions.jsonl",
    "stored/reviews.npz",
    "stored/clauses.npz",
    "stored/vectors.npz",
    "stored/vectors-multilingual.npz",
    "stored/manifest.json",
)
_SENTENCES = 200

logger = logging.getLogger(__name__)


def passages_key(passages: Iterable[str], other_model: str = "") -> str:
    """Names what was read, and by which model if that is not the analysis's own."""
    return fingerprint([other_model, *filter(str.strip, passages)])


class AnalysisFolder(JobFolder):
    """The manifest has the hash of each file that a run wrote, so an edited one is known.

    `last` is the manifest of the last run. Its `identity` is the model's, with the aspects.
    """

    def __init__(
        self, folder: Path, names: Sequence[str], inputs: Sequence[Path], overwrite: bool
    ) -> None:
        outputs = [folder / name for name in names]
        super().__init__(folder / "analysis.unfinished", outputs, inputs, overwrite)
        self.folder, self.last = folder, dict[str, Any]()
        try:
            if (folder / MANIFEST).is_file():
                self.last = ANALYSIS.read(folder / MANIFEST, "Pass --overwrite to analyze anew.")
        except DamagedFile:
            if not overwrite:
                raise
        self._hashes = self.last.get("files", {})
        self.earlier_themes: dict[str, list[str]] = self.last.get("themes", {})

    def is_own(self, file: Path) -> bool:
        name = file.relative_to(self.folder).as_posix()
        return self._has_store(name) or self._is_unchanged(name) or super().is_own(file)

    def _is_unchanged(self, name: str) -> bool:
        file = self.folder / name
        return name in self._hashes and file.is_file() and file_sha256(file) == self._hashes[name]

    def _has_store(self, name: str) -> bool:
        return name in STORED and bool(self.last)

    def stored_file(self, name: str) -> Path | None:
        """The file, if it is as the last run wrote it."""
        return self.folder / name if self._is_unchanged(name) else None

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

    def quoted_sentences(self) -> list[str]:
        """The longest in mentions.csv, by which its reviews are known without `REVIEWS`."""
        sentences: set[str] = set()
        with (
            suppress(OSError, csv.Error),
            (self.folder / "mentions.csv").open(encoding="utf-8", errors="replace") as file,
        ):
            sentences = {line.get("sentence") or "" for line in csv.DictReader(file)} - {""}
        return sorted(sentences, key=len, reverse=True)[: min(_SENTENCES, len(sentences) // 2 + 1)]

    def check_model(self, identity: Identity, ready_name: str | None) -> None:
        """Refuse another checkpoint or other aspects. A ready model may have been retrained."""
        is_retrained = ready_name and self.last["model"]["name"] in (ready_name, UNRECORDED)
        names = {"aspects", *["checkpoint"] * (not is_retrained)} & self.last["identity"].keys()
        stored, wanted = (
            {n: own[n] for n in sorted(names)} for own in (self.last["identity"], identity)
        )
        if (changes := describe_differences(stored, wanted)) and not self.overwrite:
            raise OtherWork(
                f"{self.folder} holds an analysis that {changes}. "
                "Choose another --output-dir, or pass --overwrite."
            )

    def claim_outcomes(
        self, identity: Identity, job: Callable[[], Identity], cells: Sequence[str]
    ) -> dict[str, Outcome]:
        """Lock the folder. Return, by key, the outcomes that the last run and a stopped one hold.

        0.2.0 stored no key, and had the model read the first text column's `cells` as they are. Its
        outcomes hold only for the same `job`, which includes the file.
        """

        def holds(made: Identity) -> bool:
            return not differences(made, job() if "options" in made else identity)

        self.lock()
        stopped = None
        with suppress(DamagedFile):  # which `claim` reports
            stopped = self.stopped_identity()
        self.claim(stopped if stopped and holds(stopped) else identity)
        known: dict[str, Outcome] = {}
        if file := self.stored_file(OPINIONS):
            if holds(self.last["identity"]):
                known |= _by_key(_outcomes(file.read_bytes().splitlines()), cells)
            else:
                logger.info(
                    "The stored opinions were read otherwise, so all reviews are read again."
                )
        if self.count_recorded():
            logger.info(f"Going on with the work that was stopped in {self.path}.")
        return known | _by_key(self.recorded(), cells)

    def shard_outcomes(
        self, job: Callable[[], Identity], cells: Sequence[str]
    ) -> tuple[dict[str, Outcome], str | None]:
        """Those of a whole set of this job's shards, and their runtime."""
        if not any((self.folder / "shards").glob("*.jsonl")):
            return {}, None
        # Shards of an earlier export stay in the folder after their merge.
        shards = find_shards(self.folder, job(), self.overwrite or bool(self.last))
        if not shards:
            return {}, None
        logger.info(f"The opinions are those of the shards in {next(iter(shards)).parent}.")
        runtime = next(iter(shards.values()))["runtime"]
        return _by_key(_outcomes(joined_lines(list(shards))), cells), runtime

    def store(self, outcomes: Iterable[Outcome], manifest: Mapping[str, Any]) -> None:
        """Stage the outcomes, which have their keys, and the manifest of all that is staged."""
        with (self.staged / OPINIONS).open("w", encoding="ascii", newline="") as file:
            file.writelines(f"{json.dumps([outcome])}\n" for outcome in outcomes)
        names = [file.relative_to(self.folder).as_posix() for file in self.outputs]
        written = {n: file_sha256(self.staged / n) for n in names if (self.staged / n).exists()}
        kept = {name: digest for name, digest in self._hashes.items() if name not in names}
        ANALYSIS.write(self.staged / MANIFEST, {**manifest, "files": kept | written}, indent=1)


def _outcomes(lines: Iterable[bytes]) -> Iterator[Outcome]:
    return chain.from_iterable(map(json.loads, lines))


def _by_key(outcomes: Iterable[Outcome], cells: Sequence[str]) -> dict[str, Outcome]:
    known = {}
    for outcome, cell in zip(outcomes, chain(cells, repeat("")), strict=False):
        if "key" in outcome or outcome["status"] == "ok":
            key = outcome.get("key") or passages_key([cell])
            known[key] = keyed(outcome, key)
    return known


def keyed(outcome: Outcome, key: str) -> Outcome:
    """As it is stored: with no row's number in its problem, since the row may move."""
    if "problem" in outcome:
        outcome = outcome | {"problem": re.sub(r"^row \d+: ", "", outcome["problem"])}
    return outcome | {"key": key}
