"""All that follows the model: themes, tables and reports. Nothing here imports torch."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from absahub.analysis.aspects import aspect_summary, aspects_by_group
from absahub.analysis.causes import Encoders, find_causes
from absahub.analysis.history import History
from absahub.analysis.inputs.export import Export
from absahub.analysis.mentions import mention_table
from absahub.analysis.names import AspectFilter
from absahub.analysis.report.charts import chart_names, write_charts
from absahub.analysis.report.content import Report
from absahub.analysis.report.links import plain
from absahub.analysis.report.news import describe_changes
from absahub.analysis.report.page import to_html
from absahub.analysis.report.rows import write_rows
from absahub.analysis.report.wording import (
    counted,
    describe_intervals,
    describe_languages,
    headlines,
)
from absahub.analysis.report.workbook import write_workbook
from absahub.analysis.study import Study
from absahub.analysis.themes.files import Themes, theme_table
from absahub.analysis.themes.procedure import Sorting, ThemeOptions
from absahub.inference.writers import csv_table
from absahub.store.jobs import Outcome

REPORT, WORKBOOK = "report.html", "report.xlsx"
_TABLES = [
    *("summary-by-theme", "findings", "themes-by-group", "trends", "rating-impact", "accuracy"),
    *("causes", "requests", "changes"),
    *("review-themes", "mentions", "skipped", "summary", "summary-by-group"),
]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelOutput:
    """What a model found in each row of an export."""

    outcomes: Sequence[Outcome]
    signs: Mapping[str, int]
    model: str
    aspects: AspectFilter | None = None
    has_expressions: bool = True
    multilingual_model: str | None = None  # where another one read what is not in English
    finds_requests: bool = False


@dataclass(frozen=True)
class Results:
    statuses: dict[str, int]
    headlines: list[str]
    tables: dict[str, pd.DataFrame]
    themes: Themes
    label_sheet: pd.DataFrame
    changes: list[str]
    finds_requests: bool


def file_names(group_columns: int) -> list[str]:
    """Those that `write_analysis` may write."""
    return [REPORT, WORKBOOK, *(f"{name}.csv" for name in _TABLES), *chart_names(group_columns)]


def write_analysis(
    export: Export,
    output: ModelOutput,
    options: ThemeOptions,
    encoders: Encoders,
    history: History,
    folder: Path,
) -> Results:
    groups, among = export.groups, export.reviews.index.isin
    reviews = export.reviews.assign(is_added=among(history.added), is_edited=among(history.edited))
    statuses = pd.DataFrame(
        [(outcome["status"], outcome.get("problem")) for outcome in output.outcomes],
        columns=["status", "problem"],
    )
    is_counted = (statuses["status"] == "ok") & (reviews["repeat_of"] == 0)
    found = (outcome.get("mentions") for outcome in output.outcomes)
    mentions = mention_table(export, found, output.signs, output.aspects)
    read, kept = reviews.index[statuses["status"] == "ok"], reviews.index[is_counted]
    sorting = Sorting(export, read, kept, mentions, output.signs, options, history.arrivals)
    themed = sorting.run()
    themes, review_themes, accuracy = themed.themes, themed.review_themes, themed.accuracy
    mentions = themed.mentions.assign(is_counted=themed.mentions["review"].isin(kept))
    write_rows(export, mentions, review_themes, statuses, output.has_expressions, folder)

    mentions = mentions[mentions["is_counted"]]
    study = Study(
        reviews[is_counted],
        groups[is_counted],
        mentions,
        review_themes,
        list(themes),
        themed.corrections,
    )
    finds_requests = output.finds_requests or not study.requests.empty  # a second model may
    report = Report(
        study,
        source=", ".join(file.name for file in export.files),
        model=output.model,
        accuracy=accuracy,
        notes=_notes(output, study, statuses["status"], export.overlap),
        update=history.update,
        finds_requests=finds_requests,
        causes=find_causes(study, encoders, history.causes),
        proposed_themes=sorting.proposals(study.reviews.query("is_added").index),
        has_examples=options.reader is not None,
        label_sheet=themed.sheet,
        interval_note=describe_intervals(study, accuracy, themed.unsampled),
        languages=describe_languages(study.reviews["language"], output.multilingual_model),
    )
    for note in filter(None, [report.languages, *report.notes]):
        logger.info(note)
    tables = study.tables | report.tables | ({"accuracy": accuracy} if len(accuracy) else {})
    (folder / REPORT).write_text(to_html(report), encoding="utf-8", newline="")
    write_workbook(report, tables, folder / WORKBOOK)
    write_charts(report, folder)

    asked = output.aspects.names if output.aspects else []
    tables["summary"] = aspect_summary(mentions, len(study.reviews), output.signs, asked)
    if len(groups.columns):
        tables["summary-by-group"] = aspects_by_group(mentions, study.groups, output.signs)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    tables |= {"themes": theme_table(themes), "mentions": report.mention_lines}
    findings, changes = (list(map(plain, of(report))) for of in (headlines, describe_changes))
    counts = dict(Counter(statuses["status"]))
    return Results(counts, findings, tables, themes, themed.sheet, changes, finds_requests)


def _notes(output: ModelOutput, study: Study, statuses: pd.Series, overlap: int) -> list[str]:
    """What was left out, and how the rest was understood."""
    lacking, read = study.reviews.isna().sum(), (statuses == "ok").sum()
    notes = [
        f"{what}: {counted(count, noun)}."
        for what, count, noun in (
            ("In a later file too, and counted once", overlap, "row"),
            ("Repeats of an earlier review, counted once", read - len(study.reviews), "row"),
            ("Blank or unreadable, see skipped.csv", len(statuses) - read, "row"),
            ("With no date, and left out of the trends", lacking.get("date"), "review"),
            ("With no rating, and left out of the effects", lacking.get("rating"), "review"),
        )
        if count
    ]
    if "rating" in study.reviews:
        lowest, highest = study.reviews["rating"].agg(["min", "max"])
        notes.append(f"The ratings that count run from {lowest:g} to {highest:g}.")
    if output.aspects:
        notes.append(f"Only opinions that name these count: {', '.join(output.aspects.names)}.")
    if complaints := [
        name for name, sign in output.signs.items() if sign < 0 and name != "negative"
    ]:
        notes.append(f"Counted as negative: {', '.join(complaints)}.")
    return notes


def write_table(table: pd.DataFrame, file: Path, encoding: str = "utf-8") -> None:
    with csv_table(file, list(table.columns), encoding) as written:
        for line in table.to_dict("records"):
            written.add({name: _rounded(cell) for name, cell in line.items()})


def _rounded(cell: object) -> object:
    return float(f"{cell:.4g}") if isinstance(cell, float) else cell
