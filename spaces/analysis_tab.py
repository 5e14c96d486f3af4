"""The Analyze tab."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from absahub.analysis.inputs.export import ColumnOptions, read_export
from absahub.analysis.reviews import analyze
from absahub.errors import AbsahubError
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.uploads import UploadedFile, file_picker
from absahub.spaces.widgets import (
    ANALYSIS_EVENT,
    QUICK_EVENT,
    notice,
    panel,
    parts,
    showing_mistakes,
)
from absahub.spaces.zero_gpu import gpu_first
from absahub.tables import Table, open_table
from absahub.tables.columns import expected_headers

logger = logging.getLogger(__name__)

MAX_BYTES = 250_000
MAX_ROWS = 1000
_MAX_COLUMNS = 64
_MAX_GROUP_COLUMNS = 3
_FORMATS = ("CSV", "TSV", "JSONL")
_USUAL_NAMES = [("date", "time"), ("rating", "stars")]
_ORDERS = [
    ("As the dates show", ""),
    ("Day first", "dmy"),
    ("Month first", "mdy"),
    ("Year first", "ymd"),
]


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
    start = gr.Button("Write the report", variant="primary")
    answer = gr.HTML(elem_id="analysis", min_height=80, apply_default_css=False)
    write = gpu_first(_write_findings)

    def run(
        upload: Any, model: str, text: Any, groups: Any, date: str, order: str, rating: str,
        progress: Any = gr.Progress(),  # noqa: B008 (Gradio finds it by its default)
    ) -> str:  # fmt: skip
        return report(offered, write, progress, upload, model, text, groups, date, order, rating)

    upload.upload(receive, upload, [status, text, date, rating, groups], **QUICK_EVENT)
    start.click(run, [upload, model, text, groups, date, order, rating], answer, **ANALYSIS_EVENT)


@contextmanager
def _checked(picked: str) -> Iterator[tuple[Path, Table, int]]:
    """The file on disk, its table and its number of rows, if it is within the limits."""
    upload = UploadedFile.from_picker(picked)
    upload.check_limit(len(upload.content), MAX_BYTES, "bytes", "analyze")
    with upload.on_disk(_FORMATS) as file:
        table = open_table(file, expect=expected_headers({}))
        upload.check_limit(len(table.columns), _MAX_COLUMNS, "columns", "analyze")
        upload.check_limit(rows := sum(1 for _ in table.with_blanks()), MAX_ROWS, "rows", "analyze")
        yield file, table, rows


def receive(picked: str) -> tuple[Any, ...]:
    """A word on the file, and the columns to choose from."""
    try:
        with _checked(picked) as (file, table, rows):
            text = _text_columns(file)
    except AbsahubError as error:
        emptied = [gr.update(choices=[], value=None) for _ in range(4)]
        return notice(error) if picked else "", *emptied
    optional = [table.find_column(*names) for names in _USUAL_NAMES]
    size = f"{file.name} has {rows:,} row{'s' * (rows != 1)}."
    return (
        str(parts.status(f"{size} Choose its columns; only the text is needed.")),
        gr.update(choices=table.columns, value=text),
        *(gr.update(choices=[("None", ""), *table.columns], value=name or "") for name in optional),
        gr.update(choices=table.columns, value=[]),
    )


def _text_columns(file: Path) -> list[str]:
    """Those that `analyze` would choose by their names, such as pros and cons."""
    try:
        return read_export([file], ColumnOptions()).text_columns
    except AbsahubError:
        return []


@showing_mistakes
def report(
    offered: OfferedModels,
    write: Callable[..., None],
    progress: Callable[..., object],
    picked: str | None,
    model: str,
    text: Sequence[str] | None,
    groups: Sequence[str] | None,
    date: str | None,
    order: str | None,
    rating: str | None,
) -> str:
    if not picked or not text:
        raise AbsahubError("Choose a file of reviews, and the columns that have their text.")
    if len(groups or ()) > _MAX_GROUP_COLUMNS:
        raise AbsahubError(f"Compare by at most {_MAX_GROUP_COLUMNS} columns.")
    progress(0, "Reading the reviews")
    checkpoint = offered.load("structured", model).checkpoint
    with _checked(picked) as (file, _, _):
        folder = file.with_name("findings")
        try:
            write(
                checkpoint,
                file,
                folder,
                columns={"text": text},
                group_by=groups,
                date=date or None,
                date_order=order or None,
                rating=rating or None,
                on_progress=partial(_show_progress, progress),
                **offered.options,
            )
        except (AbsahubError, OSError) as error:
            if isinstance(error, OSError) or (
                checkpoint != model and str(checkpoint) in str(error)
            ):
                logger.warning(f"{model} failed: {error}")  # it tells the server's paths
                raise AbsahubError(
                    f"{model} could not be run. The server's log says why."
                ) from None
            raise
        shutil.rmtree(folder / "stored", ignore_errors=True)
        archive = Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
        return str(parts.analysis((folder / "report.html").read_text("utf-8"), archive))


def _write_findings(checkpoint: str | Path, file: Path, folder: Path, **options: Any) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # what a failed try on a GPU left
    analyze(checkpoint, file, folder, **options)


def _show_progress(progress: Callable[..., object], done: int, total: int) -> None:
    progress(0.8 * done / total, f"{done:,} of {total:,} reviews read; themes and charts follow")
