"""`absahub predict`: one row out for each row in."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import InputRows, open_rows, write_semeval_json
from absahub.errors import AbsahubError
from absahub.inference import row_predictions, writers
from absahub.inference.chunks import Work
from absahub.inference.devices import Device
from absahub.inference.job import Job, log_guessed_columns
from absahub.inference.pipelines import ModelOptions, load_predictor
from absahub.inference.progress import log_statuses
from absahub.modeling.base import AbsaModel
from absahub.records import Sentence
from absahub.store.checkpoints import model_files
from absahub.store.jobs import JobFolder, Outcome
from absahub.tables import Row
from absahub.tables.columns import find_roles, require
from absahub.tasks import ModelKind, model_kind

_SUBMISSION = ".json"
_SUFFIXES = (".jsonl", ".ndjson", ".csv", ".parquet", _SUBMISSION)

Pairs = Iterable[tuple[Row, Outcome]]


def predict(
    checkpoint: str | Path,
    file: str | Path,
    output: str | Path | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    batch_size: int | None = None,
    runtime: str = "auto",
    int8: bool = False,
    device: Device = None,
    parser: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write each row of `file` with its prediction, and return the number of rows of each status.

    The suffix of `output` chooses the format; with no `output`, JSON Lines go to stdout. A job with
    an `output` that was stopped goes on where it was when it is called again.
    """
    source = Path(file).expanduser()
    inputs = [source, *model_files(checkpoint)]
    folder = None if output is None else _folder(Path(output).expanduser(), inputs, overwrite)
    options = ModelOptions(runtime, int8, device, batch_size, parser, trust_remote_code)
    predictor = load_predictor(checkpoint, options)
    kind, rows = _open(predictor.model, source, columns or {}, encoding)
    log_guessed_columns(rows, columns)
    submission = folder is not None and folder.outputs[0].suffix.lower() == _SUBMISSION
    if submission and kind.field != "opinions":
        raise AbsahubError(
            f"{output} would be a SemEval-2022 submission, which needs a structured checkpoint. "
            "Name the output .jsonl, .csv or .parquet."
        )
    job, pretokenized = Job(predictor, [source], rows, encoding), submission or rows.pretokenized
    work, layout = _work(job, kind, pretokenized), _Layout(job, kind)
    if folder is None:
        statuses = _print(job, work, layout)
    else:
        statuses = job.run(work, pretokenized, folder, partial(_write, job, folder, layout))
    log_statuses(statuses)
    return statuses


def _folder(output: Path, inputs: list[Path], overwrite: bool) -> JobFolder:
    if output.suffix.lower() not in _SUFFIXES:
        raise AbsahubError(
            f"The name of the output {output} gives no format that absahub writes. "
            "End it with .jsonl, .csv or .parquet, or with .json for a SemEval-2022 submission."
        )
    folder = JobFolder(output.with_name(f"{output.name}.unfinished"), [output], inputs, overwrite)
    folder.check_outputs()  # before the model is loaded
    return folder


def _open(
    model: AbsaModel, file: Path, columns: Mapping[str, str], encoding: str | None
) -> tuple[ModelKind, InputRows]:
    """The rows, and what the model does with them.

    A parser that also labels aspects does so if the file has an `aspect` column. For it, a column
    with a synonym for a name would be too weak a sign.
    """

    def roles(*unused: str) -> dict[str, str]:
        return dict.fromkeys(("label", *unused), "") | dict(columns)

    if row_predictions.by_category(model):
        own: Any = {"columns": roles("aspect", "start"), "by_aspect": True, "by_category": True}
        return model_kind("aspect"), open_rows(file, encoding=encoding, **own)
    if model.task == "aspect" or (model.config.labels_aspects and columns.get("aspect")):
        rows = open_rows(file, columns=roles("category"), by_aspect=True, encoding=encoding)
        return model_kind("aspect"), rows
    only_text = roles("aspect", "start", "category")
    rows = open_rows(file, columns=only_text, by_aspect=False, encoding=encoding)
    has_aspects = "aspect" not in columns and rows.table.find_column("aspect") is not None
    if model.config.labels_aspects and has_aspects:
        return model_kind("aspect"), replace(rows, roles=find_roles(rows.table, roles("category")))
    return model_kind(model.task), rows


def _work(job: Job, kind: ModelKind, pretokenized: bool) -> Work:
    pipeline = job.predictor.pipeline
    if kind.field == "opinions":
        return partial(row_predictions.parse, pipeline, pretokenized)
    if kind.field == "themes":
        return partial(row_predictions.read_themes, pipeline)
    if not kind.given_aspects:
        return partial(row_predictions.tag, pipeline)
    if row_predictions.by_category(job.predictor.model):
        require(job.rows.table, job.rows.roles, "category")
        return partial(row_predictions.classify_categories, pipeline, job.rows.roles["category"])
    if "aspect" not in job.rows.roles and "end" not in job.rows.roles:
        raise AbsahubError(
            f"{job.files[0]} has no aspect column, which a classifier needs. Its columns are: "
            f"{', '.join(job.rows.columns)}. Name one with --column aspect=NAME, use a tagger's "
            "checkpoint, or run `absahub analyze` with --aspects."
        )
    return partial(row_predictions.classify, pipeline, job.rows.roles)


class _Layout:
    """The output's columns: the user's own, then the prediction's."""

    def __init__(self, job: Job, kind: ModelKind) -> None:
        labels = job.predictor.model.config.label_names
        self.added = row_predictions.added_fields(kind, job.predictor.model)
        # A spreadsheet cannot look into `scores`, so a CSV also has a column for each label.
        self.score_columns = {f"score_{label}": label for label in labels if "scores" in self.added}
        self.kept = writers.kept_names(job.rows.columns, [*self.added, *self.score_columns])

    def records(self, pairs: Pairs) -> Iterator[dict[str, Any]]:
        for row, outcome in pairs:
            own = {name: row.values[column] for column, name in self.kept.items()}
            yield own | {name: outcome.get(name) for name in self.added}

    def write_csv(self, path: Path, pairs: Pairs) -> None:
        with writers.csv_table(
            path, [*self.kept.values(), *self.added, *self.score_columns]
        ) as table:
            for record in self.records(pairs):
                if "scores" in self.added and (scores := record["scores"]):
                    record |= {name: scores[label] for name, label in self.score_columns.items()}
                table.add(record)


def _print(job: Job, work: Work, layout: _Layout) -> dict[str, int]:
    statuses = Counter[str]()
    for rows, outcomes in job.stream(work):
        statuses.update(outcome["status"] for outcome in outcomes)
        if job.accelerator.is_main_process:
            writers.write_json_lines(sys.stdout, layout.records(zip(rows, outcomes, strict=True)))
            sys.stdout.flush()
    return dict(statuses)


def _write(job: Job, folder: JobFolder, layout: _Layout, staged: Path) -> dict[str, int]:
    path, statuses = staged / folder.outputs[0].name, Counter[str]()

    def pairs() -> Pairs:
        for row, outcome in zip(job.rows, folder.recorded(), strict=True):
            statuses[outcome["status"]] += 1
            yield row, outcome

    match path.suffix.lower():
        case ".csv":
            layout.write_csv(path, pairs())
        case ".parquet":
            own = {layout.kept[c]: kind for c, kind in writers.column_types(job.rows).items()}
            writers.write_parquet(path, own | layout.added, layout.records(pairs()))
        case ".json":
            write_semeval_json(_sentences(job, pairs()), path)
        case _:
            with path.open("w", encoding="utf-8", newline="") as file:
                writers.write_json_lines(file, layout.records(pairs()))
    return dict(statuses)


def _sentences(job: Job, pairs: Pairs) -> Iterator[Sentence]:
    """The scorer wants every sentence, so a bad row is there too, with no opinion."""
    id_column = job.rows.table.find_column("sent_id", "id")
    for row, outcome in pairs:
        sentence: Any = {"text": writers.as_text(row.values[job.text_column]) or ""}
        if id_column and (id := row.values[id_column]) is not None:
            sentence["id"] = id if isinstance(id, int) else writers.as_text(id)
        yield sentence | {"opinions": outcome.get("opinions", [])}
