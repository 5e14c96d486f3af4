"""`absahub analyze`: from raw reviews to tables and a report."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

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
from absahub.dataset_scripts import open_rows
from absahub.errors import AbsahubError
from absahub.inference.chunks import Text, Work
from absahub.inference.devices import Device
from absahub.inference.job import Job, log_guessed_columns, log_statuses
from absahub.inference.pipelines import ModelOptions, Predictor, load_predictor
from absahub.inference.row_predictions import by_category
from absahub.ready import ready_model
from absahub.store.analysis import STORED, VECTORS, AnalysisFolder
from absahub.store.checkpoints import model_files
from absahub.store.jobs import Outcome, ShardFolder
from absahub.tasks import model_kind

if TYPE_CHECKING:
    from datasets import Dataset

_LARGEST_ENGLISH_VOCABULARY = 100_000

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
    columns: Mapping[str, str] | None = None,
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
    `on_progress` is reporting how many reviews the model has read, and of how many.

    `shard=(i, n)` only reads that share of the reviews, into a file under `output_dir`, which is
    then the `report`. Once all n are there, a call without `shard` makes the real one from them.
    """
    if shard and output_dir is None:
        raise AbsahubError("A shard is kept in a folder, for the merge. Give an output_dir.")
    aspect_filter = None if aspects is None else AspectFilter(aspects)
    groups = [group_by] if isinstance(group_by, str) else list(group_by or ())
    column_options = ColumnOptions(groups, date, date_order, rating)
    model_options = ModelOptions(runtime, int8, device, batch_size, parser, trust_remote_code)
    with _paths(file, output_dir) as (source, path):
        inputs = [source, *model_files(checkpoint)]
        folder = (
            ShardFolder(path, shard, inputs, overwrite)
            if shard
            else AnalysisFolder(path, [*engine.file_names(len(groups)), *STORED], inputs, overwrite)
        )
        folder.check_outputs()
        roles = dict.fromkeys(("label", "aspect", "start", "category"), "") | dict(columns or {})
        rows = open_rows(source, columns=roles, by_aspect=False, encoding=encoding)
        log_guessed_columns(rows, columns)
        export = read_export(rows, column_options)

        predictor = load_predictor(checkpoint, model_options)
        job = Job(predictor, source, export.rows, encoding, shard or (1, 1))
        work = _work(predictor, aspect_filter)
        if on_progress:
            work = _with_progress(work, on_progress, job.total)
        run = partial(job.run, work, aspects and list(aspects), folder)
        if isinstance(folder, ShardFolder):
            log_statuses(statuses := run(folder.write))
            return Analysis(folder.file, [], statuses)

        output = ModelOutput(
            folder.recorded,
            label_signs(predictor.model.config.label_names, positive, negative),
            str(checkpoint) if ready_model(checkpoint) else predictor.model.method.id,
            aspect_filter,
            has_expressions=model_kind(predictor.model.task).field == "opinions",
        )
        folder.add_if_own(name for name in folder.stored_names if name not in EDITABLE)
        edits = Edits(folder, themes, checked, encoding)
        edits.read()  # so that a mistake in them shows before the model has run
        results = run(partial(_write, job, export, output, edits))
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


def _work(predictor: Predictor, aspects: AspectFilter | None) -> Work:
    checkpoint, kind = predictor.checkpoint, model_kind(predictor.model.task)
    if by_category(predictor.model):
        raise AbsahubError(
            f"{checkpoint} was trained on categories, and cannot tell which of them a review "
            "mentions. Run `absahub predict` on a file with a category column."
        )
    if not kind.given_aspects:
        if aspects:
            logger.info(
                "--aspects filters what the model finds, and does not search: only opinions whose "
                "target holds one of those words are kept. To gather by meaning, use --themes."
            )
        return partial(extraction.extract, predictor.pipeline, kind, aspects)
    if aspects is None:
        raise AbsahubError(
            f"{checkpoint} is a classifier, which cannot find aspects. Name them with "
            "--aspects battery,screen, or use the checkpoint of a tagger or a structured model."
        )
    return partial(extraction.classify_named, predictor.pipeline, aspects)


def _with_progress(work: Work, report: Callable[[int, int], object], total: int) -> Work:
    done = 0

    def reporting(texts: Sequence[Text]) -> list[Outcome]:
        nonlocal done
        outcomes = work(texts)
        done += len(texts)
        report(done, total)
        return outcomes

    return reporting


def _encoder(job: Job) -> SentenceEncoder:
    """A model that does not state its languages is judged by the size of its vocabulary."""
    model = job.predictor.model
    is_small = len(getattr(model.processor, "tokenizer", None) or ()) <= _LARGEST_ENGLISH_VOCABULARY
    english_only = list(model.config.languages) == ["en"] if model.config.languages else is_small
    return SentenceEncoder(multilingual=not english_only, device=job.accelerator.device)


def _write(job: Job, export: Export, output: ModelOutput, edits: Edits, staged: Path) -> Results:
    folder, (themes, verdicts) = edits.folder, edits.read()
    by_meaning = themes is not None or job.predictor.model.config.reads_sentences
    space = TopicSpace(_encoder(job), folder.folder / VECTORS) if by_meaning else None
    results = engine.write_analysis(export, output, ThemeOptions(space, themes, verdicts), staged)
    (staged / VECTORS).parent.mkdir()
    if space is not None:
        space.save(staged / VECTORS)
    edits.write(results.tables["themes"], results.check_sheet, staged)
    folder.store()
    return results
