"""`absahub analyze`: from raw reviews to tables and a report."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from absahub.analysis import engine, extraction
from absahub.analysis.edits import EDITABLE, Edits
from absahub.analysis.engine import REPORT, ModelOutput, Results, ThemeOptions
from absahub.analysis.inputs.export import ColumnOptions, Export, read_export, save_frame
from absahub.analysis.mentions import label_signs
from absahub.analysis.names import AspectFilter
from absahub.analysis.themes.assigning import Themes
from absahub.analysis.themes.encoder import SentenceEncoder
from absahub.analysis.themes.space import TopicSpace
from absahub.errors import AbsahubError
from absahub.inference.chunks import Text
from absahub.inference.devices import Device
from absahub.inference.job import Job, log_statuses
from absahub.inference.pipelines import ModelOptions, Predictor, load_predictor
from absahub.inference.row_predictions import by_category
from absahub.inference.writers import as_text
from absahub.ready import MULTILINGUAL, ready_model
from absahub.store.analysis import MULTILINGUAL_VECTORS, STORED, VECTORS, AnalysisFolder
from absahub.store.checkpoints import model_files
from absahub.store.files import fingerprint
from absahub.store.jobs import JobFolder, Outcome, ShardFolder
from absahub.tasks import model_kind
from absahub.text.languages import ENGLISH

if TYPE_CHECKING:
    from datasets import Dataset

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    report: Path  # with no `output_dir`, it is gone when `analyze` returns
    summary: list[dict[str, Any]]  # the rows of summary.csv
    statuses: dict[str, int]  # the number of reviews of each status
    headlines: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False, repr=False)


def analyze(
    checkpoint: str | Path,
    file: "str | Path | pd.DataFrame | Dataset",
    output_dir: str | Path | None = None,
    *,
    aspects: Sequence[str] | None = None,
    themes: str | Path | int | Themes | None = None,
    group_by: str | Sequence[str] | None = None,
    date: str | None = None,
    date_order: str | None = None,
    rating: str | None = None,
    checked: str | Path | None = None,
    positive: Sequence[str] | None = None,
    negative: Sequence[str] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    encoding: str | None = None,
    batch_size: int | None = None,
    runtime: str = "auto",
    shard: tuple[int, int] | None = None,
    int8: bool = False,
    device: Device = None,
    parser: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
) -> Analysis:
    """Find what the reviews in `file` complain about and praise, where, when and at what cost.

    `themes` is a file, a number to find, or each theme's examples. `checked` is a filled-in
    check.csv. A classifier needs `aspects`; other models find their own, which `aspects` then
    narrows. `positive` and `negative` name the labels that count so, if their names do not say.
    `columns` names the `text` column, or several, and those of what was `liked` and `disliked`.
    `on_progress` is told how many reviews the model has read, and of how many.

    `shard=(i, n)` only reads that share of the reviews, into a file under `output_dir`, which is
    then the `report`. Once all n are there, a call without `shard` makes the real one from them.
    """
    if shard and output_dir is None:
        raise AbsahubError("A shard is kept in a folder, for the merge. Give an output_dir.")
    aspect_filter = None if aspects is None else AspectFilter(aspects)
    groups = [group_by] if isinstance(group_by, str) else list(group_by or ())
    column_options = ColumnOptions(columns or {}, groups, date, date_order, rating, encoding)
    model_options = ModelOptions(runtime, int8, device, batch_size, parser, trust_remote_code)
    with _paths(file, output_dir) as (source, path):
        inputs = [source, *model_files(checkpoint)]
        if shard:
            part = ShardFolder(path, shard, inputs, overwrite)
            part.check_outputs()
            export = read_export(source, column_options)
            reading = _Reading(checkpoint, model_options, export, aspect_filter, encoding, shard)
            log_statuses(statuses := reading.run(part, part.write, on_progress))
            return Analysis(part.file, [], statuses)

        folder = AnalysisFolder(path, [*engine.file_names(len(groups)), *STORED], inputs, overwrite)
        folder.add_if_own(name for name in folder.stored_names if name not in EDITABLE)
        edits = Edits(folder, themes, checked, encoding)
        if not edits.read()[1] and checked:  # read now, so that a mistake in them shows early
            logger.warning(f"{checked} has no answer yet. Write yes or no under correct.")
        export = read_export(source, column_options)
        reading = _Reading(checkpoint, model_options, export, aspect_filter, encoding)
        output = reading.output(folder, positive, negative)
        write = partial(_write, reading.job, export, output, edits)
        results = reading.run(folder, write, on_progress)
    log_statuses(results.statuses)
    table = results.tables["summary"]
    if absent := list(table["aspect"][table["count"] == 0]):
        logger.warning(f"No mention was found of: {', '.join(absent)}.")
    summary = table.astype(object).where(table.notna(), None).to_dict("records")
    return Analysis(path / REPORT, summary, results.statuses, results.headlines, results.tables)


@contextmanager
def _paths(file: Any, output_dir: str | Path | None) -> Iterator[tuple[Path, Path]]:
    """The file to read and the folder to write. Either is a temporary one, if it must be."""
    with TemporaryDirectory() as scratch:
        is_file = isinstance(file, str | PathLike)
        source = Path(file).expanduser() if is_file else save_frame(file, Path(scratch))
        yield source, Path(scratch, "out") if output_dir is None else Path(output_dir).expanduser()


class _Reading:
    """The chosen model at work on an export, with a second one if it needs one."""

    def __init__(
        self,
        checkpoint: str | Path,
        options: ModelOptions,
        export: Export,
        aspects: AspectFilter | None,
        encoding: str | None,
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        self.export, self.aspects = export, aspects
        self.predictor = load_predictor(checkpoint, options)
        if aspects and not model_kind(self.predictor.model.task).given_aspects:
            logger.info(
                "--aspects filters what the model finds, and does not search: only opinions whose "
                "target holds one of those words are kept. To gather by meaning, use --themes."
            )
        self.work = extraction.ReviewWork(export, _extractor(self.predictor, aspects))
        self.second = None
        reads_only_english = list(self.predictor.model.config.languages) == [ENGLISH]
        if reads_only_english and (export.reviews["language"] != ENGLISH).any():
            logger.info(f"Some reviews are not in English, so {MULTILINGUAL} reads those.")
            self.second = load_predictor(MULTILINGUAL, replace(options, parser=None))
            name = fingerprint([self.second.identity[key] for key in ("checkpoint", "processor")])
            self.work.multilingual = name, _extractor(self.second, aspects)
        rows = extraction.job_rows(export)
        self.job = Job(self.predictor, export.table.path, rows, encoding, shard)

    def output(
        self, folder: AnalysisFolder, positive: Sequence[str] | None, negative: Sequence[str] | None
    ) -> ModelOutput:
        checkpoint, model = self.predictor.checkpoint, self.predictor.model
        signs = label_signs(model.config.label_names, positive, negative)
        if self.second:
            usual = label_signs(self.second.model.config.label_names, None, None)
            signs |= {label: sign for label, sign in usual.items() if label not in signs}
        return ModelOutput(
            folder.recorded,
            signs,
            str(checkpoint) if ready_model(checkpoint) else model.method.id,
            self.aspects,
            has_expressions=model_kind(model.task).field == "opinions",
            multilingual_model=MULTILINGUAL if self.second else None,
        )

    def run(
        self,
        folder: JobFolder,
        write: Callable[[Path], T],
        on_progress: Callable[[int, int], object] | None,
    ) -> T:
        if isinstance(folder, AnalysisFolder):
            cells = (row.values[self.export.text_columns[0]] for row in self.export.rows)
            self.work.known = folder.expect(self.work.keys, (as_text(c) or "" for c in cells))
        done = 0

        def work(texts: Sequence[Text]) -> list[Outcome]:
            nonlocal done
            outcomes = self.work(texts)
            done += len(texts)
            if on_progress:
                on_progress(done, self.job.total)
            return outcomes

        return self.job.run(work, self.aspects and self.aspects.given, folder, write)


def _extractor(predictor: Predictor, aspects: AspectFilter | None) -> extraction.Extract:
    checkpoint, kind = predictor.checkpoint, model_kind(predictor.model.task)
    if by_category(predictor.model):
        raise AbsahubError(
            f"{checkpoint} was trained on categories, and cannot tell which of them a review "
            "mentions. Run `absahub predict` on a file with a category column."
        )
    if not kind.given_aspects:
        return partial(extraction.extract, predictor.pipeline, kind, aspects)
    if aspects is None:
        raise AbsahubError(
            f"{checkpoint} is a classifier, which cannot find aspects. Name them with "
            "--aspects battery,screen, or use the checkpoint of a tagger or a structured model."
        )
    return partial(extraction.classify_named, predictor.pipeline, aspects)


def _write(job: Job, export: Export, output: ModelOutput, edits: Edits, staged: Path) -> Results:
    folder, config, spaces = edits.folder, job.predictor.model.config, {}
    themes, verdicts = edits.read()  # again, since they may have been edited meanwhile
    if themes is not None or config.reads_sentences:
        # A multilingual model's own encoder serves for English too, which saves a download.
        names = [MULTILINGUAL_VECTORS, *[VECTORS] * ("multilingual" not in config.languages)]
        for name in names:
            encoder = SentenceEncoder(multilingual=name != VECTORS, device=job.accelerator.device)
            spaces[name] = TopicSpace(encoder, folder.folder / name)
    english, multilingual = spaces.get(VECTORS), spaces.get(MULTILINGUAL_VECTORS)
    options = ThemeOptions(english, multilingual, themes, verdicts, folder.earlier_themes)
    results = engine.write_analysis(export, output, options, staged)
    (staged / VECTORS).parent.mkdir()
    for name, space in spaces.items():
        if len(space):
            space.save(staged / name)
    edits.write(results.tables["themes"], results.check_sheet, staged)
    folder.store(results.themes)
    return results
