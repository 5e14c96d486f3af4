"""`absahub predict`: one row out for each row in."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import write_semeval_json
from absahub.errors import AbsahubError
from absahub.inference import row_predictions, writers
from absahub.inference.chunks import Work
from absahub.inference.devices import Device
from absahub.inference.job import Job, log_statuses
from absahub.records import Sentence
from absahub.store.checkpoints import model_files
from absahub.store.jobs import Outcome, Outputs
from absahub.tables import Row
from absahub.tables.columns import require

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
    outputs = None if output is None else _outputs(Path(output).expanduser(), inputs, overwrite)
    job = Job(
        checkpoint,
        source,
        by_aspect=True,
        columns=columns,
        encoding=encoding,
        batch_size=batch_size,
        runtime=runtime,
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
    )
    submission = outputs is not None and outputs.files[0].suffix.lower() == _SUBMISSION
    if submission and job.kind.field != "opinions":
        raise AbsahubError(
            f"{output} would be a SemEval-2022 submission, which needs a structured checkpoint. "
            "Name the output .jsonl, .csv or .parquet."
        )
    pretokenized = submission or job.rows.pretokenized
    work = _work(job, pretokenized)
    if outputs is None:
        statuses = _print(job, work)
    else:
        statuses = job.run(work, pretokenized, outputs, partial(_write, job, outputs))
    log_statuses(statuses)
    return statuses


def _outputs(output: Path, inputs: list[Path], overwrite: bool) -> Outputs:
    if output.suffix.lower() not in _SUFFIXES:
        raise AbsahubError(
            f"The name of the output {output} gives no format that absahub writes. "
            "End it with .jsonl, .csv or .parquet, or with .json for a SemEval-2022 submission."
        )
    return Outputs([output], output.with_name(f"{output.name}.unfinished"), inputs, overwrite)


def _work(job: Job, pretokenized: bool) -> Work:
    if job.kind.field == "opinions":
        return partial(row_predictions.parse, job.pipeline, pretokenized)
    if not job.kind.given_aspects:
        return partial(row_predictions.tag, job.pipeline)
    if job.by_category:
        require(job.rows.table, job.rows.roles, "category")
        return partial(
            row_predictions.classify_categories, job.pipeline, job.rows.roles["category"]
        )
    if "aspect" not in job.rows.roles and "end" not in job.rows.roles:
        raise AbsahubError(
            f"{job.file} has no aspect column, which a classifier needs. Its columns are: "
            f"{', '.join(job.rows.columns)}. Name one with --column aspect=NAME, use a tagger's "
            "checkpoint, or run `absahub analyze` with --aspects."
        )
    return partial(row_predictions.classify, job.pipeline, job.rows.roles)


class _Layout:
    """The output's columns: the user's own, then the prediction's."""

    def __init__(self, job: Job) -> None:
        labels = job.model.config.label_names
        self.added = row_predictions.added_fields(
            job.kind, labels, job.by_category, paired=len(job.model.kinds) > 1
        )
        # A spreadsheet cannot look into `scores`, so a CSV also has a column for each label.
        self.spread = {f"score_{label}": label for label in labels if "scores" in self.added}
        self.kept = writers.kept_names(job.rows.columns, [*self.added, *self.spread])

    def records(self, pairs: Pairs) -> Iterator[dict[str, Any]]:
        for row, outcome in pairs:
            own = {name: row.values[column] for column, name in self.kept.items()}
            yield own | {name: outcome.get(name) for name in self.added}

    def write_csv(self, path: Path, pairs: Pairs) -> None:
        with writers.csv_table(path, [*self.kept.values(), *self.added, *self.spread]) as table:
            for record in self.records(pairs):
                if "scores" in self.added and (scores := record["scores"]):
                    record |= {name: scores[label] for name, label in self.spread.items()}
                table.add(record)


def _print(job: Job, work: Work) -> dict[str, int]:
    layout, statuses = _Layout(job), Counter[str]()
    for rows, outcomes in job.stream(work):
        statuses.update(outcome["status"] for outcome in outcomes)
        if job.accelerator.is_main_process:
            writers.write_json_lines(sys.stdout, layout.records(zip(rows, outcomes, strict=True)))
            sys.stdout.flush()
    return dict(statuses)


def _write(job: Job, outputs: Outputs, folder: Path) -> dict[str, int]:
    path, layout, statuses = folder / outputs.files[0].name, _Layout(job), Counter[str]()

    def pairs() -> Pairs:
        for row, outcome in zip(job.rows, outputs.recorded(), strict=True):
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
