"""`absahub analyze`: from raw reviews to tables and a report."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from absahub.analysis import engine
from absahub.analysis.causes import Encoders
from absahub.analysis.edits import EDITABLE, Edits
from absahub.analysis.encoder import SentenceEncoder
from absahub.analysis.engine import REPORT, ModelOutput, Results
from absahub.analysis.history import History, compare_with_stored, store_reviews
from absahub.analysis.inputs.export import ColumnOptions, read_export, save_frame
from absahub.analysis.mentions import label_signs
from absahub.analysis.names import AspectFilter
from absahub.analysis.reading import Reading
from absahub.analysis.themes.clauses import OnProgress, ReaderCache
from absahub.analysis.themes.files import Themes
from absahub.analysis.themes.procedure import ThemeOptions
from absahub.analysis.themes.ready_reader import ReadyReader
from absahub.analysis.vectors import TextVectors
from absahub.errors import AbsahubError
from absahub.inference.progress import log_statuses
from absahub.ready import MULTILINGUAL
from absahub.store.analysis import CLAUSES, MULTILINGUAL_VECTORS, STORED, VECTORS, AnalysisFolder
from absahub.store.checkpoints import model_files
from absahub.store.files import writing
from absahub.store.formats import FINDINGS
from absahub.store.jobs import ShardFolder
from absahub.tasks import model_kind

if TYPE_CHECKING:
    from datasets import Dataset

    from absahub.inference.devices import Device

_JSON_TABLES = {
    "themes": "summary-by-theme",
    "rating_impact": "rating-impact",
    **{name: name for name in ("changes", "findings", "causes", "requests", "accuracy")},
}
_READY_SIGNS = {"negative": -1, "neutral": 0, "positive": 1}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    report: Path  # with no `output_dir`, it is gone when `analyze` returns
    summary: list[dict[str, Any]]  # the rows of summary.csv
    statuses: dict[str, int]  # the number of reviews of each status
    headlines: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False, repr=False)
    changes: list[str] = field(default_factory=list)  # the sentences on what changed
    finds_requests: bool = False  # whether the model tells them from complaints and praise

    def to_json(self) -> str:
        """The sentences, and the tables that do not grow with the reviews."""
        tables = {
            key: json.loads(
                self.tables[name].drop(columns="rows", errors="ignore").to_json(orient="records")
            )
            for key, name in _JSON_TABLES.items()
            if name in self.tables
        }
        if not self.finds_requests:  # an empty list would say that nobody asks for anything
            tables["requests"] = None
        sentences = {"headlines": self.headlines, "what_changed": self.changes}
        content = {"report": str(self.report), "statuses": self.statuses, **sentences, **tables}
        return json.dumps(FINDINGS.stamped(content), ensure_ascii=False, indent=1)


def analyze(
    checkpoint: str | Path,
    file: "str | Path | Sequence[str | Path] | pd.DataFrame | Dataset",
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
    device: "Device" = None,
    parser: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
    on_theme_progress: Callable[[int, int], object] | None = None,
) -> Analysis:
    """Find what the reviews in `file` complain about and praise, where, when and at what cost.

    `file` may be a list of exports, the newest last. An `output_dir` keeps the model's opinions
    and the themes, so a later call reads only the reviews that are new or edited.

    `themes` is a file, a number to find, or each theme's examples. `checked` is a corrected
    labels.csv. A classifier needs `aspects`; other models find their own, which `aspects` then
    narrows. `positive` and `negative` name the labels that count so, if their names do not say.
    `columns` names the `text` column, or several, and those of what was `liked` and `disliked`.
    `on_progress` is told how many reviews the model has read, and of how many.
    `on_theme_progress` is then told the same of the theme reader.

    `shard=(i, n)` only reads that share of the reviews, into a file under `output_dir`, which is
    then the `report`. Once all n are there, a call without `shard` makes the real one from them.
    """
    if shard and output_dir is None:
        raise AbsahubError("A shard is kept in a folder, for the merge. Give an output_dir.")
    aspect_filter = None if aspects is None else AspectFilter(aspects)
    groups = [group_by] if isinstance(group_by, str) else list(group_by or ())
    column_options = ColumnOptions(columns or {}, groups, date, date_order, rating, encoding)
    model_options = {"runtime": runtime, "int8": int8, "device": device, "parser": parser}
    model_options |= {"batch_size": batch_size, "trust_remote_code": trust_remote_code}
    with _paths(file, output_dir) as (files, path):
        inputs = [*files, *model_files(checkpoint)]

        def read() -> Reading:
            export = read_export(files, column_options)
            return Reading(checkpoint, model_options, export, aspect_filter, encoding, on_progress)

        if shard:
            part = ShardFolder(path, shard, inputs, overwrite)
            part.check_outputs()
            log_statuses(statuses := read().write_shard(part))
            return Analysis(part.file, [], statuses)

        folder = AnalysisFolder(path, [*engine.file_names(len(groups)), *STORED], inputs, overwrite)
        folder.add_if_own(name for name in folder.stored_names if name not in EDITABLE)
        edits = Edits(folder, themes, checked, encoding)
        edits.check()  # now, so that a mistake in them shows early
        reading = read()
        history = compare_with_stored(reading.export, folder)
        reading.recall(folder)
        signs = label_signs(reading.facts.labels, positive, negative)
        write = partial(_write, reading, signs, edits, history, on_theme_progress)
        results = reading.run(folder, partial(_finish, folder, write))
    log_statuses(results.statuses)
    table = results.tables["summary"]
    if absent := list(table["aspect"][table["count"] == 0]):
        logger.warning(f"No mention was found of: {', '.join(absent)}.")
    summary = table.astype(object).where(table.notna(), None).to_dict("records")
    findings = results.headlines, results.tables, results.changes, results.finds_requests
    return Analysis(path / REPORT, summary, results.statuses, *findings)


@contextmanager
def _paths(file: Any, output_dir: str | Path | None) -> Iterator[tuple[list[Path], Path]]:
    """The files to read and the folder to write. Either is a temporary one, if it must be."""
    with TemporaryDirectory() as scratch:
        given = file if isinstance(file, list | tuple) and file else [file]
        if all(isinstance(item, str | PathLike) for item in given):
            files = [Path(item).expanduser() for item in given]
        else:
            files = [save_frame(file, Path(scratch))]
        yield files, Path(scratch, "out") if output_dir is None else Path(output_dir).expanduser()


def _finish(folder: AnalysisFolder, write: Callable[[Path], Results]) -> Results:
    with writing(folder.folder):
        results = write(folder.stage())
    folder.publish()
    return results


def _write(
    reading: Reading,
    signs: dict[str, int],
    edits: Edits,
    history: History,
    on_theme_progress: OnProgress,
    staged: Path,
) -> Results:
    folder, facts, vectors = edits.folder, reading.facts, {}
    has_second = any(reading.is_foreign)
    output = ModelOutput(
        reading.outcomes(),
        signs | {k: sign for k, sign in _READY_SIGNS.items() if has_second and k not in signs},
        facts.name,
        reading.aspects,
        has_expressions=model_kind(facts.task).field == "opinions",
        multilingual_model=MULTILINGUAL if has_second else None,
        finds_requests=facts.finds_requests,
    )
    themes, sheet, verdicts = edits.read()  # again, since they may have been edited meanwhile
    reader = None
    count = themes if isinstance(themes, int) else None
    if themes is not None or facts.reads_sentences:
        if history.continues and themes in (None, folder.last.get("theme_count")):
            themes = edits.last_themes() or themes
        ready = ReadyReader(reading.options["device"], reading.options["runtime"])
        reader = ReaderCache(ready, folder.stored_file(CLAUSES), on_theme_progress)
        # A multilingual model's own encoder serves for English too, which saves a download.
        names = [MULTILINGUAL_VECTORS, *[VECTORS] * ("multilingual" not in facts.languages)]
        for name in names:
            encoder = SentenceEncoder(
                multilingual=name != VECTORS, device=reading.options["device"]
            )
            vectors[name] = TextVectors(encoder, folder.stored_file(name))
    # Who names aspects, or brings a model of their own, wants that model's polarities.
    follows = bool(reading.aspects) or not facts.reads_sentences
    options = ThemeOptions(reader, themes, sheet, verdicts, folder.earlier_themes, follows)
    encoders = Encoders(vectors.get(VECTORS), vectors.get(MULTILINGUAL_VECTORS))
    results = engine.write_analysis(reading.export, output, options, encoders, history, staged)
    (staged / VECTORS).parent.mkdir()
    for name, own in vectors.items():
        own.save(staged / name)
    if reader:
        reader.save(staged / CLAUSES)
    store_reviews(reading.export, history, staged)
    edits.write(results.tables["themes"], results.label_sheet, staged)
    manifest = reading.manifest | {
        "input": history.input,
        "update": history.update and asdict(history.update),
        "theme_count": count,
        "causes": [*results.tables["causes"]["cause"], *results.tables["requests"]["request"]],
        # Every theme that there has been, since a renamed one is known again by its examples.
        "themes": {**folder.earlier_themes, **results.themes},
    }
    folder.store(reading.to_store(), manifest)
    return results
