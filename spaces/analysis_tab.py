"""The Analyze tab."""

import logging
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from absahub.analysis.engine import REPORT, WORKBOOK
from absahub.analysis.inputs.export import ColumnOptions, holds_text, read_export
from absahub.analysis.reviews import analyze
from absahub.errors import AbsahubError
from absahub.spaces import analysis_folder
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.uploads import UploadedFile, file_picker
from absahub.spaces.widgets import (
    ANALYSIS_EVENT,
    QUICK_EVENT,
    notice,
    panel,
    parts,
)
from absahub.spaces.zero_gpu import gpu_first
from absahub.tables import Table, open_table
from absahub.tables.columns import expected_headers

logger = logging.getLogger(__name__)

MAX_BYTES = 250_000
MAX_ROWS = 1000
_MAX_COLUMNS = 64
_MAX_GROUP_COLUMNS = 3
_MAX_THEMES_TEXT = 20_000
_FORMATS = ("CSV", "TSV", "JSONL")
_USUAL_NAMES = [("date", "time"), ("rating", "stars")]
_ORDERS = [
    ("As the dates show", ""),
    ("Day first", "dmy"),
    ("Month first", "mdy"),
    ("Year first", "ymd"),
]
# The last two inputs come from the report on the page, since the server keeps nothing.
_WITH_LAST_REPORT = """(...inputs) => {
  const link = document.querySelector("#analysis [data-signature]");
  const frame = document.querySelector("#analysis iframe");
  const kept = link ? `${link.dataset.signature},${link.href.split(",")[1]}` : "";
  return [...inputs.slice(0, 8), kept, frame?.labels ?? ""];
}"""
# The command line's words in a message, and the page's.
_CONTROLS = {
    r"(?<=[Gg]ive )--date-order.*?mdy": "an answer under “Order of dates”",
    r"--date\b": "“Date”",
    r"--rating\b": "“Rating”",
    r"--group-by\b": "“Compare by”",
    r"FOLDER.themes\.csv(, row \d+)?": "“Themes”",
    r"FOLDER.": "",
}
_READING, _SORTING = 0.7, 0.2  # of the progress bar


class Request(NamedTuple):
    """The controls' values."""

    picked: str | None
    model: str
    text: Sequence[str] | None
    groups: Sequence[str] | None = None
    date: str | None = None
    order: str | None = None
    rating: str | None = None
    themes: str | None = None
    kept: str | None = None  # the last run's folder
    labels: str | None = None  # labels.csv, if reviews were checked since that run


def build(offered: OfferedModels) -> None:
    panel(parts.analysis_intro(MAX_ROWS, MAX_BYTES // 1000))
    upload, status = file_picker("Your reviews", MAX_BYTES, "analyze"), panel(id="reviews")
    with gr.Row():
        text = gr.Dropdown([], label="Text", multiselect=True)
        date, rating = (gr.Dropdown([], label=name) for name in ("Date", "Rating"))
        groups = gr.Dropdown([], label="Compare by", multiselect=True)
    with gr.Row():
        order = gr.Dropdown(_ORDERS, value="", label="Order of dates")
        model = gr.Dropdown(offered.names("structured"), label="Model")
    themes = gr.Textbox(
        label="Themes",
        info="One on each line, with a few examples. Leave it empty to have them found, and then "
        "edit them here. The reviews are not read again.",
        placeholder="delivery: late; shipping; never arrived\nprice: expensive; refund",
        lines=2,
        max_lines=10,
    )
    kept, labels = gr.Textbox(visible=False), gr.Textbox(visible=False)
    start = gr.Button("Write the report", variant="primary")
    mistake = gr.HTML(elem_id="analysis-status", min_height=64, apply_default_css=False)
    answer = panel(id="analysis", scripts=("analysis",))
    write = gpu_first(_write_findings)

    def run(progress: Any = gr.Progress(), *values: Any) -> tuple[Any, ...]:  # noqa: B008 (Gradio finds it by its default)
        try:
            return "", *report(offered, write, progress, Request(*values))
        except AbsahubError as error:
            return notice(error), gr.skip(), gr.skip()

    inputs = [upload, model, text, groups, date, order, rating, themes, kept, labels]
    outputs = [mistake, answer, themes]
    running = start.click(
        run, inputs, outputs, js=_WITH_LAST_REPORT, show_progress_on=mistake, **ANALYSIS_EVENT
    )
    controls = [status, text, date, rating, groups, order, *outputs]
    upload.upload(receive, upload, controls, cancels=running, **QUICK_EVENT)


@contextmanager
def _checked(picked: str) -> Iterator[tuple[Path, Table, int]]:
    """The file on disk, its table and its number of rows, if it is within the limits."""
    upload = UploadedFile.from_picker(picked)
    upload.check_limit(len(upload.content), MAX_BYTES, "bytes", "analyze")
    with upload.on_disk(_FORMATS) as file:
        table = open_table(file, expect=expected_headers({}))
        upload.check_limit(len(table.columns), _MAX_COLUMNS, "columns", "analyze")
        upload.check_limit(rows := sum(1 for _ in table.with_blanks()), MAX_ROWS, "rows", "analyze")
        if not any(holds_text(table, column) for column in table.columns):
            raise AbsahubError(
                f"{file} has no column of text. Choose a file that has what the reviewers wrote."
            )
        yield file, table, rows


def receive(picked: str) -> tuple[Any, ...]:
    """A word on the file, its columns to choose from, and nothing that was of the last file."""
    try:
        with _checked(picked) as (file, table, rows):
            text = _text_columns(file)
    except AbsahubError as error:
        emptied = [gr.update(choices=[], value=None) for _ in range(4)]
        return notice(error) if picked else "", *emptied, "", "", gr.skip(), gr.skip()
    optional = [table.find_column(*names) for names in _USUAL_NAMES]
    size = f"{file.name} has {rows:,} row{'s' * (rows != 1)}"
    advice = ". Choose its columns; only the text is needed."
    if not text:
        advice = ", but no text column was recognised. Choose under “Text” which has the reviews."
    return (
        str(parts.status(size + advice)),
        gr.update(choices=table.columns, value=text),
        *(gr.update(choices=[("None", ""), *table.columns], value=name or "") for name in optional),
        gr.update(choices=table.columns, value=[]),
        *[""] * 4,
    )


def _text_columns(file: Path) -> list[str]:
    """Those that `analyze` would choose by their names, such as pros and cons."""
    try:
        return read_export([file], ColumnOptions()).text_columns
    except AbsahubError:
        return []


def report(
    offered: OfferedModels,
    write: Callable[..., None],
    progress: Callable[..., object],
    request: Request,
) -> tuple[str, str]:
    """The report with its downloads, and its themes for the visitor to edit."""
    if not request.picked:
        raise AbsahubError("Choose a file under “Your reviews”.")
    if len(request.groups or ()) > _MAX_GROUP_COLUMNS:
        raise AbsahubError(f"Choose at most {_MAX_GROUP_COLUMNS} columns under “Compare by”.")
    if len(request.themes or "") > _MAX_THEMES_TEXT:
        raise AbsahubError(f"“Themes” takes {_MAX_THEMES_TEXT:,} characters at most. Cut it down.")
    with _checked(request.picked) as (file, _, _):
        if not request.text:
            raise AbsahubError("Choose under “Text” which column has the reviews.")
        progress(0, "Starting the model")
        checkpoint = offered.load("structured", request.model).checkpoint
        folder, upload = file.with_name(analysis_folder.NAME), file.read_bytes()
        analysis_folder.unpack(request.kept or "", folder, upload)
        if folder.exists():
            progress(_READING, "Sorting the stored reviews into themes")
        analysis_folder.save_edits(folder, request.themes or "", request.labels or "")
        with _in_the_pages_words(request.model, checkpoint, folder):
            write(
                checkpoint,
                file,
                folder,
                columns={"text": request.text},
                group_by=request.groups,
                date=request.date or None,
                date_order=request.order or None,
                rating=request.rating or None,
                on_progress=partial(_show_reading, progress),
                on_theme_progress=partial(_show_sorting, progress),
                **offered.options,
            )
        page, workbook = (folder / REPORT).read_text("utf-8"), (folder / WORKBOOK).read_bytes()
        archive, signature = analysis_folder.pack(folder, upload)
        command = _command(request, file.name, checkpoint)
        shown = parts.analysis(file.name, page, workbook, archive, signature, command)
        return str(shown), analysis_folder.themes_text(folder)


@contextmanager
def _in_the_pages_words(model: str, checkpoint: str | Path, folder: Path) -> Iterator[None]:
    try:
        yield
    except (AbsahubError, OSError) as error:
        if isinstance(error, OSError) or (checkpoint != model and str(checkpoint) in str(error)):
            logger.warning(f"{model} failed: {error}")  # it tells the server's paths
            raise AbsahubError(f"{model} could not be run. The server's log says why.") from None
        message = str(error).replace(str(folder), "FOLDER")
        for option, control in _CONTROLS.items():
            message = re.sub(option, control, message)
        raise AbsahubError(message) from None


def _command(request: Request, file: str, checkpoint: str | Path) -> str:
    """The same analysis on the command line. A visitor never sees a checkpoint's path."""
    words = ["absahub", "analyze", request.model if checkpoint == request.model else "MODEL", file]
    options = [("--column", f"text={name}") for name in request.text or ()]
    options += [("--group-by", name) for name in request.groups or ()]
    single = {"--date": request.date, "--date-order": request.order, "--rating": request.rating}
    options += [(option, value) for option, value in single.items() if value]
    return shlex.join([*words, *chain(*options), "--output-dir", analysis_folder.NAME])


def _write_findings(checkpoint: str | Path, file: Path, folder: Path, **options: Any) -> None:
    """It may replace another model's opinions, or what a failed try on a GPU left."""
    analyze(checkpoint, file, folder, overwrite=True, **options)


def _show_reading(progress: Callable[..., object], done: int, total: int) -> None:
    progress(_READING * done / total, f"{done:,} of {total:,} reviews read")


def _show_sorting(progress: Callable[..., object], done: int, total: int) -> None:
    doing = "Sorting the reviews into themes" if done < total else "Finding causes"
    progress(_READING + _SORTING * done / total, doing)
