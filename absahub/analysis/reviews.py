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

from absahub.analysis import aspect_tables, mentions, themed
from absahub.analysis.aspect_tables import Reading, write_aspect_tables
from absahub.analysis.inputs.facts import Facts, find_column, read_facts
from absahub.analysis.inputs.frames import save_frame
from absahub.analysis.names import Wanted
from absahub.analysis.report.aspects import to_html
from absahub.analysis.tally import label_signs
from absahub.analysis.themed import CHECK, REPORT, THEMES, Answers, Request
from absahub.analysis.themes.assigning import Themes
from absahub.analysis.themes.encoder import SentenceEncoder
from absahub.analysis.themes.files import choose_themes, read_themes
from absahub.analysis.themes.space import TopicSpace
from absahub.dataset_scripts import open_rows
from absahub.dataset_scripts.readers.check_sheet import COLUMNS, Verdict, read_verdicts
from absahub.errors import AbsahubError
from absahub.inference.chunks import Text, Work
from absahub.inference.devices import Device
from absahub.inference.job import Job, log_guessed_columns, log_statuses
from absahub.inference.pipelines import ModelOptions, load_predictor
from absahub.inference.row_predictions import by_category
from absahub.ready import ready_model
from absahub.store.analysis import STORED, VECTORS, AnalysisFolder
from absahub.store.checkpoints import model_files
from absahub.store.jobs import Outcome, ShardFolder
from absahub.tables import open_table
from absahub.tables.text_files import unless_utf8
from absahub.tasks import model_kind

if TYPE_CHECKING:
    from datasets import Dataset

OTHER_THEMES = "themes-used.csv"  # where themes.csv is the user's, and others were asked for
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
    `on_progress` is told how many reviews the model has read, and of how many.

    `shard=(i, n)` only reads that share of the reviews, into a file under `output_dir`, which is
    then the `report`. Once all n are there, a call without `shard` makes the real one from them.
    """
    if shard and output_dir is None:
        raise AbsahubError("A shard is kept in a folder, for the merge. Give an output_dir.")
    is_file = isinstance(file, str | PathLike)
    wanted = None if aspects is None else Wanted(aspects)
    chosen, themes_source = choose_themes(themes, encoding)
    sheet = None if checked is None else Path(checked).expanduser()
    group_by = [group_by] if isinstance(group_by, str) else list(group_by or ())
    with _places(file, output_dir) as (source, path):
        inputs = [source, *model_files(checkpoint)]
        folder = (
            ShardFolder(path, shard, inputs, overwrite)
            if shard
            else AnalysisFolder(path, [*aspect_tables.FILES, REPORT], inputs, overwrite)
        )
        folder.check_outputs()
        options = ModelOptions(runtime, int8, device, batch_size, parser, trust_remote_code)
        predictor = load_predictor(checkpoint, options)
        roles = dict.fromkeys(("label", "aspect", "start", "category"), "") | dict(columns or {})
        rows = open_rows(source, columns=roles, by_aspect=False, encoding=encoding)
        log_guessed_columns(rows, columns)
        job = Job(predictor, source, rows, encoding, shard or (1, 1))
        if not (job.total or shard):
            raise AbsahubError(f"{source} has a header but no review. Add a row for each.")
        work = _work(job, wanted)
        if on_progress:
            work = _telling_progress(work, on_progress, job.total)
        if isinstance(folder, ShardFolder):
            statuses = job.run(work, aspects and list(aspects), folder, folder.write)
            log_statuses(statuses)
            return Analysis(folder.file, [], statuses)
        reading = Reading(
            job.rows,
            folder.recorded,
            label_signs(job.predictor.model.config.label_names, positive, negative),
            str(checkpoint) if ready_model(checkpoint) else job.predictor.model.method.id,
            wanted,
            has_expressions=model_kind(job.predictor.model.task).field == "opinions",
        )
        by_meaning = themes is not None or job.predictor.model.config.reads_sentences
        if by_meaning or date or rating or sheet or group_by[1:] or not (is_file and output_dir):
            facts = read_facts(job.rows, group_by, date, rating, date_order)
            space = TopicSpace(_encoder(job), path / VECTORS) if by_meaning else None
            request = _request(folder, facts, space, chosen, themes_source, sheet, encoding)
            write = partial(_write_themed, reading, request, folder)
        else:
            folder.add_if_own([*folder.stored_names, *STORED])  # they would pass for this run's
            group_by = [find_column(job.rows, "--group-by", name) for name in group_by]
            write = partial(_write_plain, reading, group_by)
        answers = job.run(work, aspects and list(aspects), folder, write)
    log_statuses(answers.statuses)
    if absent := [row["aspect"] for row in answers.summary if not row["count"]]:
        logger.warning(f"No mention was found of: {', '.join(absent)}.")
    return Analysis(path / REPORT, **vars(answers))


@contextmanager
def _places(file: Any, output_dir: str | Path | None) -> Iterator[tuple[Path, Path]]:
    """The file to read and the folder to write. Either is a temporary one, if it must be."""
    with TemporaryDirectory() as scratch:
        is_file = isinstance(file, str | PathLike)
        source = Path(file).expanduser() if is_file else save_frame(file, Path(scratch))
        yield source, Path(scratch, "out") if output_dir is None else Path(output_dir).expanduser()


def _work(job: Job, wanted: Wanted | None) -> Work:
    checkpoint = job.predictor.checkpoint
    if by_category(job.predictor.model):
        raise AbsahubError(
            f"{checkpoint} was trained on categories, and cannot tell which of them a review "
            "mentions. Run `absahub predict` on a file with a category column."
        )
    if not model_kind(job.predictor.model.task).given_aspects:
        if wanted:
            logger.info(
                "--aspects filters what the model finds, and does not search: only opinions whose "
                "target holds one of those words are kept. To gather by meaning, use --themes."
            )
        return partial(
            mentions.discover, job.predictor.pipeline, model_kind(job.predictor.model.task), wanted
        )
    if wanted is None:
        raise AbsahubError(
            f"{checkpoint} is a classifier, which cannot find aspects. Name them with "
            "--aspects battery,screen, or use the checkpoint of a tagger or a structured model."
        )
    return partial(mentions.look_up, job.predictor.pipeline, wanted)


def _telling_progress(work: Work, tell: Callable[[int, int], object], total: int) -> Work:
    done = 0

    def told(texts: Sequence[Text]) -> list[Outcome]:
        nonlocal done
        outcomes = work(texts)
        done += len(texts)
        tell(done, total)
        return outcomes

    return told


def _encoder(job: Job) -> SentenceEncoder:
    """A model that does not state its languages is judged by the size of its vocabulary."""
    model = job.predictor.model
    is_small = len(getattr(model.processor, "tokenizer", None) or ()) <= _LARGEST_ENGLISH_VOCABULARY
    english_only = list(model.config.languages) == ["en"] if model.config.languages else is_small
    return SentenceEncoder(multilingual=not english_only, device=job.accelerator.device)


def _request(
    folder: AnalysisFolder,
    facts: Facts,
    space: TopicSpace | None,
    themes: Themes | int | None,
    themes_source: Path | None,
    sheet: Path | None,
    encoding: str | None,
) -> Request:
    """Settle which files are written. What the user edited is read, and never replaced."""
    own_themes, own_sheet = folder.folder / THEMES, folder.folder / CHECK
    if themes is None and space is not None and folder.is_users(THEMES):
        logger.info(f"The themes are yours, from {own_themes}.")
        themes, themes_source = read_themes(own_themes, encoding), own_themes
    if sheet is None and folder.is_users(CHECK):
        sheet = own_sheet
    themes_file: str | None = OTHER_THEMES if folder.is_users(THEMES) else THEMES
    if _is_same(themes_source, own_themes) or _is_same(themes_source, folder.folder / OTHER_THEMES):
        themes_file = None
    elif themes_file == OTHER_THEMES and space is not None:
        logger.info(f"{own_themes} is yours, so the themes of this run go to {OTHER_THEMES}.")
    check_file = None if folder.is_users(CHECK) or _is_same(sheet, own_sheet) else CHECK
    verdicts = _verdicts(sheet, encoding) if sheet else []
    folder.inputs = [*folder.inputs, *filter(None, (themes_source, sheet))]
    names = [
        *themed.file_names(len(facts.groups.columns)),
        *filter(None, (themes_file, check_file)),
    ]
    earlier = [name for name in folder.stored_names if name not in (THEMES, OTHER_THEMES, CHECK)]
    folder.add_if_own(earlier)
    folder.add([*names, *STORED])
    return Request(facts, space, themes, verdicts, themes_file, check_file)


def _is_same(file: Path | None, other: Path) -> bool:
    return file is not None and file.exists() and other.exists() and file.samefile(other)


def _verdicts(sheet: Path, encoding: str | None) -> list[Verdict]:
    table = open_table(sheet, expect=COLUMNS, encoding=unless_utf8(sheet, encoding))
    if not (verdicts := list(read_verdicts(table))):
        logger.warning(f"{sheet} has no answer yet. Write yes or no under correct.")
    return verdicts


def _write_themed(
    reading: Reading, request: Request, folder: AnalysisFolder, staged: Path
) -> Answers:
    answers = themed.answer(reading, request, staged)
    (staged / VECTORS).parent.mkdir()
    if request.space is not None:
        request.space.save(staged / VECTORS)
    folder.store()
    return answers


def _write_plain(reading: Reading, group_by: list[str], staged: Path) -> Answers:
    digest, statuses = write_aspect_tables(reading, group_by, staged)
    page = to_html(digest, reading.rows.table.path.name, reading.model, next(iter(group_by), None))
    (staged / REPORT).write_text(page, encoding="utf-8", newline="")
    summary = digest.summary()
    return Answers(summary, dict(statuses), tables={"summary": pd.DataFrame(summary)})
