"""The Analyze tab. A visitor's reviews are on the disk only while they are being read."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gradio as gr

from absahub.analysis.reviews import analyze
from absahub.errors import AbsahubError
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.widgets import (
    ANALYSIS_EVENT,
    UPLOAD_EVENT,
    notice,
    render,
    showing_mistakes,
    size_guard,
)
from absahub.spaces.zero_gpu import gpu_first
from absahub.tables import open_table
from absahub.tables.columns import SYNONYMS, expected_headers

logger = logging.getLogger(__name__)

MAX_BYTES = 250_000
MAX_ROWS = 1000
_MAX_COLUMNS = 64
_MAX_GROUP_COLUMNS = 3
_KEPT_SECONDS = 1200
_SUFFIXES = (".csv", ".tsv", ".jsonl")  # a packed format could unpack to any size
_USUAL_NAMES = [("text", *SYNONYMS["text"]), ("date", "time"), ("rating", "stars")]
_ORDERS = [("As the dates show", ""), ("Day first", "dmy"), ("Month first", "mdy")]


class UploadedFile(NamedTuple):
    name: str
    content: bytes


def build(offered: OfferedModels) -> None:
    gr.HTML(render("analysis_intro", kilobytes=MAX_BYTES // 1000, rows=MAX_ROWS))
    # Gradio's own checks of type and size would show the file's name as markup.
    with size_guard(MAX_BYTES, "absahub analyze"):
        button = gr.UploadButton("Choose a file of reviews")
    status, upload = gr.HTML(elem_id="reviews"), gr.State(None, time_to_live=_KEPT_SECONDS)
    with gr.Row():
        text, date, rating = (gr.Dropdown([], label=name) for name in ("Text", "Date", "Rating"))
        groups = gr.Dropdown([], label="Compare by", multiselect=True)
    with gr.Row():
        order = gr.Dropdown(_ORDERS, value="", label="Order of dates")
        model = gr.Dropdown(offered.names("structured"), label="Model")
    start = gr.Button("Write the report", variant="primary")
    answer = gr.HTML(elem_id="analysis", min_height=80)
    write = gpu_first(_write_findings)

    def run(
        upload: Any, model: str, text: str, groups: Any, date: str, order: str, rating: str,
        progress: Any = gr.Progress(),  # noqa: B008 (Gradio finds it by its default)
    ) -> str:  # fmt: skip
        return report(offered, write, progress, upload, model, text, groups, date, order, rating)

    button.upload(receive, button, [upload, status, text, date, rating, groups], **UPLOAD_EVENT)
    start.click(run, [upload, model, text, groups, date, order, rating], answer, **ANALYSIS_EVENT)


@contextmanager
def _on_disk(upload: UploadedFile) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        try:
            (file := Path(folder, upload.name)).write_bytes(upload.content)
            yield file
        except AbsahubError as error:
            raise AbsahubError(str(error).replace(str(file), upload.name)) from None


def receive(path: str) -> tuple[Any, ...]:
    """The upload, a word on it, and the columns to choose from."""
    file = Path(path)
    upload = UploadedFile(file.name, file.read_bytes())
    file.unlink()
    try:
        columns, rows, guesses = _inspect(upload)
    except AbsahubError as error:
        return None, notice(error), *[gr.update(choices=[], value=None) for _ in range(4)]
    text, *optional = guesses
    return (
        upload,
        render("analysis_upload", name=upload.name, rows=rows),
        gr.update(choices=columns, value=text),
        *(gr.update(choices=[("None", ""), *columns], value=guess or "") for guess in optional),
        gr.update(choices=columns, value=[]),
    )


def _inspect(upload: UploadedFile) -> tuple[list[str], int, list[str | None]]:
    def check(count: int, most: int, what: str) -> None:
        if count > most:
            raise AbsahubError(
                f"{upload.name} has {count:,} {what}, but this page takes {most:,} at most. "
                "Cut it down, or run `absahub analyze` on your own machine."
            )

    if not upload.name.lower().endswith(_SUFFIXES):
        raise AbsahubError(f"{upload.name} is not a CSV, TSV or JSON Lines file. Save it as one.")
    check(len(upload.content), MAX_BYTES, "bytes")
    with _on_disk(upload) as file:
        table = open_table(file, expect=expected_headers({}))
        check(len(table.columns), _MAX_COLUMNS, "columns")
        check(rows := sum(1 for _ in table.with_blanks()), MAX_ROWS, "rows")
        return table.columns, rows, [table.find_column(*names) for names in _USUAL_NAMES]


@showing_mistakes
def report(
    offered: OfferedModels,
    write: Callable[..., None],
    progress: Callable[..., object],
    upload: UploadedFile | None,
    model: str,
    text: str | None,
    groups: Sequence[str] | None,
    date: str | None,
    order: str | None,
    rating: str | None,
) -> str:
    if upload is None or not text:
        raise AbsahubError("Choose a file of reviews, and the column that has their text.")
    if len(groups or ()) > _MAX_GROUP_COLUMNS:
        raise AbsahubError(f"Compare by at most {_MAX_GROUP_COLUMNS} columns.")
    checkpoint = offered.checkpoint("structured", model)
    progress(0, "Reading the reviews")
    with _on_disk(upload) as file:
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
        packed = Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
        return render("analysis", page=(folder / "report.html").read_text("utf-8"), packed=packed)


def _write_findings(checkpoint: str | Path, file: Path, folder: Path, **options: Any) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # what a failed try on a GPU left
    analyze(checkpoint, file, folder, **options)


def _show_progress(progress: Callable[..., object], done: int, total: int) -> None:
    progress(0.8 * done / total, f"{done:,} of {total:,} reviews read; themes and charts follow")
