"""`absahub analyze`: from raw reviews to a table of mentions, a summary and a report."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from absahub.analysis import mentions
from absahub.analysis.digest import Digest
from absahub.analysis.names import Wanted
from absahub.analysis.report import to_html
from absahub.analysis.tally import label_signs
from absahub.bulk.chunks import Work
from absahub.bulk.job import Job, log_statuses
from absahub.bulk.outputs import Outputs
from absahub.bulk.writers import as_text, csv_table, kept_names
from absahub.errors import AbsahubError, unknown_name
from absahub.hub.layout import model_files
from absahub.runtime.devices import Device
from absahub.tables.columns import cell_text

MENTIONS, SKIPPED, SUMMARY, BY_GROUP, REPORT = _FILES = (
    "mentions.csv",
    "skipped.csv",
    "summary.csv",
    "summary-by-group.csv",
    "report.html",
)
_MENTION_COLUMNS = ("aspect", "mention", "start", "end", "label", "score", "sentence")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    report: Path
    summary: list[dict[str, Any]]  # the rows of summary.csv
    statuses: dict[str, int]  # the number of reviews of each status


def analyze(
    checkpoint: str | Path,
    file: str | Path,
    output_dir: str | Path,
    *,
    aspects: Sequence[str] | None = None,
    group_by: str | None = None,
    positive: Sequence[str] | None = None,
    negative: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    batch_size: int | None = None,
    int8: bool = False,
    device: Device = None,
    parser: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> Analysis:
    """Find what the reviews in `file` mention, and how they feel about it.

    A classifier needs `aspects`; other models find their own, which `aspects` then narrows.
    `positive` and `negative` name the labels that count so, if their names do not say.
    """
    source, folder = Path(file).expanduser(), Path(output_dir).expanduser()
    wanted = None if aspects is None else Wanted(aspects)
    files = [folder / name for name in _FILES]
    inputs = [source, *model_files(checkpoint)]
    outputs = Outputs(files, folder / "analysis.unfinished", inputs, overwrite)
    job = Job(
        checkpoint,
        source,
        by_aspect=False,
        columns=columns,
        batch_size=batch_size,
        int8=int8,
        device=device,
        parser=parser,
        trust_remote_code=trust_remote_code,
    )
    if not job.total:
        raise AbsahubError(f"{source} has a header but no review. Add a row for each.")
    work = _work(job, wanted)
    signs = label_signs(job.model.config.label_names, positive, negative)
    group_column = None if group_by is None else _find_column(job, group_by)

    def write(staged: Path) -> Analysis:
        found = (m for outcome in outputs.recorded() for m in outcome.get("mentions", ()))
        digest = Digest(Counter(m["name"] for m in found if m["name"]), wanted, signs)
        _write_mentions(job, outputs, group_column, digest, staged)
        summary = _write_summaries(digest, group_column, staged)
        page = to_html(digest, source.name, job.model, group_column)
        (staged / REPORT).write_text(page, encoding="utf-8", newline="")
        return Analysis(folder / REPORT, summary, dict(digest.statuses))

    analysis = job.run(work, aspects and list(aspects), outputs, write)
    log_statuses(analysis.statuses)
    if absent := [row["aspect"] for row in analysis.summary if not row["count"]]:
        logger.warning(f"No mention was found of: {', '.join(absent)}.")
    return analysis


def _work(job: Job, wanted: Wanted | None) -> Work:
    if job.by_category:
        raise AbsahubError(
            f"{job.checkpoint} was trained on categories, and cannot tell which of them a review "
            "mentions. Run `absahub predict` on a file with a category column."
        )
    if not job.kind.given_aspects:
        return partial(mentions.discover, job.pipeline, job.kind, wanted)
    if wanted is None:
        raise AbsahubError(
            f"{job.checkpoint} is a classifier, which cannot find aspects. Name them with "
            "--aspects battery,screen, or use the checkpoint of a tagger or a structured model."
        )
    return partial(mentions.look_up, job.pipeline, wanted)


def _find_column(job: Job, name: str) -> str:
    column = name if name in job.rows.columns else job.rows.table.find_column(name)
    if column is None:
        raise unknown_name("--group-by column", name, job.rows.columns)
    return column


def _write_mentions(
    job: Job, outputs: Outputs, group_column: str | None, digest: Digest, folder: Path
) -> None:
    """Write a row for each mention and for each skipped review, and fill `digest` on the way."""
    added = [*_MENTION_COLUMNS, *["expression"] * (job.kind.field == "opinions")]
    kept = kept_names(job.rows.columns, ["row", *added, "status", "problem"])
    beside_text = [name for column, name in kept.items() if column != job.text_column]
    with (
        csv_table(folder / MENTIONS, ["row", *beside_text, *added]) as table,
        csv_table(folder / SKIPPED, ["row", *kept.values(), "status", "problem"]) as skipped,
    ):
        for row, outcome in zip(job.rows, outputs.recorded(), strict=True):
            own = {"row": row.number} | {name: row.values[c] for c, name in kept.items()}
            digest.statuses[outcome["status"]] += 1
            if outcome["status"] != "ok":
                skipped.add(own | outcome)
                continue
            text = cell_text(row.values[job.text_column])
            group = group_column and (as_text(row.values[group_column]) or "")
            digest.add_review(row.number, text, group, outcome["mentions"])
            for mention in outcome["mentions"]:
                aspect = digest.name_of.get(mention["name"])
                table.add(_mention_cells(text, aspect, mention) | own)
    if digest.statuses["ok"] == job.total:
        (folder / SKIPPED).unlink()


def _mention_cells(text: str, aspect: str | None, mention: mentions.Mention) -> dict[str, Any]:
    return mention | {
        "aspect": aspect,
        "mention": text[mention["start"] : mention["end"]] if aspect else None,
        "score": round(mention["score"], 4),
        "sentence": text[mention["sentence"]["start"] : mention["sentence"]["end"]],
        "expression": " … ".join(span["text"] for span in mention.get("expression", ())),
    }


def _write_summaries(digest: Digest, group_column: str | None, folder: Path) -> list[dict]:
    summary = digest.summary()
    with csv_table(folder / SUMMARY, [*digest.columns, "variants"]) as table:
        for row in summary:
            table.add(row)
    if group_column is not None:
        name = kept_names([group_column], digest.columns)[group_column]
        with csv_table(folder / BY_GROUP, [name, *digest.columns]) as table:
            for row in digest.summary_by_group():
                table.add(row | {name: row["group"]})
    return summary
