"""The model at work on the reviews whose opinions are not stored yet.

torch takes seconds to import, so all that needs it is imported only when a model is loaded.
"""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from absahub.analysis import extraction
from absahub.analysis.extraction import POSITION, job_rows
from absahub.analysis.inputs.export import Export
from absahub.analysis.names import AspectFilter
from absahub.errors import AbsahubError
from absahub.inference.chunks import Text, outcomes_of
from absahub.inference.row_predictions import by_category
from absahub.inference.writers import as_text
from absahub.ready import MULTILINGUAL, ready_model
from absahub.store.analysis import AnalysisFolder, keyed, passages_key
from absahub.store.checkpoints import model_identity
from absahub.store.files import fingerprint
from absahub.store.jobs import Outcome, ShardFolder
from absahub.store.working_folder import Identity
from absahub.tasks import model_kind
from absahub.text.languages import ENGLISH

if TYPE_CHECKING:
    from absahub.inference.job import Job
    from absahub.inference.pipelines import Predictor

T = TypeVar("T")

_UNREAD = {"status": "unread"}
_WATCHED_REVIEWS = 32  # read between two reports of progress
_PROCESS_COUNTS = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelFacts:
    """What a report needs to know of its model. They are stored, so a rerun need not load it."""

    name: str  # a ready model's, or else its method's
    task: str
    labels: list[str]
    languages: list[str]
    reads_sentences: bool
    finds_requests: bool


@dataclass
class Reading:
    """`options` are the fields of `ModelOptions`. A second model reads what the first cannot."""

    checkpoint: str | Path
    options: Mapping[str, Any]
    export: Export
    aspects: AspectFilter | None
    encoding: str | None
    on_progress: Callable[[int, int], object] | None

    def __post_init__(self) -> None:
        self.known: dict[str, Outcome] = {}  # by key
        self.read = 0  # reviews, in this run

    def _load(self, checkpoint: str | Path, **changed: Any) -> "Predictor":
        from absahub.inference import pipelines

        options = pipelines.ModelOptions(**{**self.options, **changed})
        return pipelines.load_predictor(checkpoint, options)

    @cached_property
    def _predictor(self) -> "Predictor":
        predictor = self._load(self.checkpoint)
        _extractor(predictor, self.aspects)  # which refuses a model that cannot do the job
        if self.aspects and not model_kind(predictor.model.task).given_aspects:
            logger.info(
                "--aspects filters what the model finds, and does not search: only opinions whose "
                "target holds one of those words are kept. To gather by meaning, use --themes."
            )
        return predictor

    @cached_property
    def facts(self) -> ModelFacts:
        model, ready = self._predictor.model, ready_model(self.checkpoint)
        name, config = ready.name if ready else model.method.id, model.config
        labels, languages = list(config.label_names), list(config.languages)
        abilities = config.reads_sentences, config.finds_requests
        return ModelFacts(name, model.task, labels, languages, *abilities)

    @cached_property
    def identity(self) -> Identity:
        return self._predictor.identity | {"aspects": self.aspects and self.aspects.given}

    def recall(self, folder: AnalysisFolder) -> None:
        """Refuse a folder of another model. In one of this model, take what is stored about it."""
        if not folder.last:
            return
        ready, stored = ready_model(self.checkpoint), folder.last["identity"]
        runtime = "int8" if self.options["int8"] else self.options["runtime"]
        # Stored opinions serve on any machine, whichever runtime `auto` would choose there.
        fits = stored["runtime"].startswith(runtime) or (
            runtime == "auto" and "int8" not in stored["runtime"]
        )
        identity = _files_identity(self.checkpoint) | {
            "runtime": stored["runtime"] if fits else runtime,
            "aspects": self.aspects and self.aspects.given,
        }
        folder.check_model(identity, ready.name if ready else None)
        if identity == stored:
            with suppress(TypeError):  # another release may have stored other facts
                self.facts, self.identity = ModelFacts(**folder.last["model"]), identity

    @property
    def manifest(self) -> dict[str, Any]:
        return {"identity": self.identity, "model": asdict(self.facts)}

    @cached_property
    def is_foreign(self) -> list[bool]:
        """For each review, whether the multilingual model reads it."""
        is_limited = self.facts.languages == [ENGLISH]
        return [is_limited and code != ENGLISH for code in self.export.reviews["language"]]

    @cached_property
    def _keys(self) -> list[str]:
        second = fingerprint(list(_files_identity(MULTILINGUAL).values())) * any(self.is_foreign)
        return [
            passages_key([passage.text for passage in passages], second * is_foreign)
            for is_foreign, passages in zip(self.is_foreign, self.export.passages, strict=True)
        ]

    def outcomes(self, positions: Sequence[int] | None = None) -> list[Outcome]:
        """Those of these rows or of all, from what is known. Bad rows need no model."""

        def look_up(texts: Sequence[Text]) -> list[Outcome]:
            reviews = (item.cells[POSITION] for item in texts)
            return [
                dict(self.known.get(self._keys[n], _UNREAD))
                if self.export.passages[n]
                else extraction.of_review([])
                for n in reviews
            ]

        rows = list(
            job_rows(self.export, range(len(self._keys)) if positions is None else positions)
        )
        return outcomes_of(rows, self.export.text_columns[0], look_up)

    def to_store(self) -> list[Outcome]:
        return [self.known[key] for key in dict.fromkeys(self._keys) if key in self.known]

    def _job(self, positions: Sequence[int], shard: tuple[int, int] = (1, 1)) -> "Job":
        from absahub.inference.job import Job

        rows = job_rows(self.export, positions)
        return Job(self._predictor, self.export.files, rows, self.encoding, shard)

    def _work(self, job: "Job") -> Callable[[Sequence[Text]], list[Outcome]]:
        first = second = _extractor(self._predictor, self.aspects)
        if any(self.is_foreign[row.values[POSITION]] for row in job.rows):
            logger.info(f"Some reviews are not in English, so {MULTILINGUAL} reads those.")
            second = _extractor(self._load(MULTILINGUAL, parser=None), self.aspects)
        extractors = [second if is_foreign else first for is_foreign in self.is_foreign]

        def work(texts: Sequence[Text]) -> list[Outcome]:
            outcomes: list[Outcome] = []
            step = _WATCHED_REVIEWS if self.on_progress else max(len(texts), 1)
            for part in (texts[start : start + step] for start in range(0, len(texts), step)):
                found = extraction.read_reviews(self.export, extractors, part)
                keys = (self._keys[item.cells[POSITION]] for item in part)
                outcomes += map(keyed, found, keys)
                self.read += len(part)
                if self.on_progress:
                    self.on_progress(min(self.read, job.total), job.total)
            return outcomes

        return work

    def write_shard(self, folder: ShardFolder) -> dict[str, int]:
        job = self._job(range(len(self.export.rows)), folder.shard)
        return job.run(self._work(job), self.aspects and self.aspects.given, folder, folder.write)

    def run(self, folder: AnalysisFolder, finish: Callable[[], T]) -> T:
        """Read what the folder does not hold, and then `finish` in the main process."""
        try:
            if waiting := self._once(partial(self._begin, folder)):
                job = self._job(waiting)
                for rows, outcomes in job.stream(self._work(job)):
                    if job.accelerator.is_main_process:
                        keys = [self._keys[row.values[POSITION]] for row in rows]
                        folder.record(found := list(map(keyed, outcomes, keys)))
                        self.known |= zip(keys, found, strict=True)
            return self._once(finish)
        finally:
            folder.release()

    def _begin(self, folder: AnalysisFolder) -> list[int]:
        """The positions of the rows to read."""

        def job() -> Identity:
            return self._job(()).identity(self.aspects and self.aspects.given)

        folder.check_outputs()
        cells = [as_text(row.values[self.export.text_columns[0]]) or "" for row in self.export.rows]
        self.known = folder.claim_outcomes(self.identity, job, cells)
        if self._waiting():
            found, runtime = folder.shard_outcomes(job, cells)
            self.known |= found
            self.identity = self.identity | {"runtime": runtime or self.identity["runtime"]}
        return self._waiting()

    def _waiting(self) -> list[int]:
        """Bad rows are among them, so that a first run has the same batches as its shards."""
        unknown = [position for position, key in enumerate(self._keys) if key not in self.known]
        return unknown if _UNREAD in self.outcomes(unknown) else []

    def _once(self, work: Callable[[], T]) -> T:
        if not any(int(os.environ.get(name, 1)) > 1 for name in _PROCESS_COUNTS):
            return work()
        from absahub.inference.processes import on_main_process

        return on_main_process(self._job(()).accelerator, work)


def _files_identity(checkpoint: str | Path) -> Identity:
    ready = ready_model(checkpoint)
    if (folder := ready.folder if ready else Path(checkpoint).expanduser()).is_dir():
        return model_identity(checkpoint, folder.joinpath)
    from absahub.modeling.checkpoint.loading import checkpoint_file

    return model_identity(checkpoint, partial(checkpoint_file, checkpoint))


def _extractor(predictor: "Predictor", aspects: AspectFilter | None) -> extraction.Extract:
    checkpoint, kind = predictor.checkpoint, model_kind(predictor.model.task)
    if by_category(predictor.model):
        raise AbsahubError(
            f"{checkpoint} was trained on categories, and cannot tell which of them a review "
            "mentions. Run `absahub predict` on a file with a category column."
        )
    if kind.field == "themes":
        raise AbsahubError(
            f"{checkpoint} reads only themes, and a report needs opinions too. Leave it out, since "
            "the ready theme reader is used anyway, or run `absahub predict` with it."
        )
    if not kind.given_aspects:
        return partial(extraction.extract, predictor.pipeline, kind, aspects)
    if aspects is None:
        raise AbsahubError(
            f"{checkpoint} is a classifier, which cannot find aspects. Name them with "
            "--aspects battery,screen, or use the checkpoint of a tagger or a structured model."
        )
    return partial(extraction.classify_named, predictor.pipeline, aspects)
