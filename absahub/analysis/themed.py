"""All that follows the model in an analysis with themes. Nothing here imports torch."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from absahub.analysis.aspect_tables import Reading, write_aspect_tables
from absahub.analysis.checking import apply_verdicts, check_sheet
from absahub.analysis.inputs.facts import Facts
from absahub.analysis.names import group_spellings
from absahub.analysis.opinions import mention_table
from absahub.analysis.report.charts import chart_names, write_charts
from absahub.analysis.report.page import to_html
from absahub.analysis.report.wording import Report, counted, headlines
from absahub.analysis.report.workbook import write_workbook
from absahub.analysis.study import Study
from absahub.analysis.themes.assigning import OTHER, Themes, assign
from absahub.analysis.themes.files import write_themes
from absahub.analysis.themes.finding import find_themes
from absahub.analysis.themes.phrases import what_was_said
from absahub.analysis.themes.space import TopicSpace
from absahub.dataset_scripts.readers.check_sheet import Verdict
from absahub.inference.writers import csv_table
from absahub.store.jobs import Outcome

REPORT, WORKBOOK, THEMES, CHECK = "report.html", "report.xlsx", "themes.csv", "check.csv"
_TABLES = "summary-by-theme findings themes-by-group trends rating-impact accuracy"
_MAIN_ASPECTS = 15

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    facts: Facts
    space: TopicSpace | None  # without one, the main aspects stand for themes
    themes: Themes | int | None = None
    verdicts: Sequence[Verdict] = ()
    themes_file: str | None = THEMES  # None where the user's own file has the name
    check_file: str | None = CHECK


@dataclass(frozen=True)
class Answers:
    summary: list[dict[str, Any]]
    statuses: dict[str, int]
    headlines: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def file_names(group_columns: int) -> list[str]:
    """Those that may be written, beside the aspect tables, the themes and the check sheet."""
    tables = [f"{name}.csv" for name in _TABLES.split()]
    return [REPORT, WORKBOOK, *tables, *chart_names(group_columns)]


def answer(reading: Reading, request: Request, folder: Path) -> Answers:
    """Write every table and report into `folder`."""
    reviews, groups = request.facts.reviews, request.facts.groups
    is_ok = pd.Series([outcome["status"] == "ok" for outcome in reading.outcomes()])
    counts = is_ok & (reviews["repeat_of"] == 0)
    mentions = mention_table(reviews["text"], reading.outcomes(), reading.signs)
    mentions, themes = _with_themes(mentions, mentions["review"].map(counts).astype(bool), request)
    sheet = check_sheet(mentions[mentions["counts"]], reviews["row"])
    mentions, accuracy = apply_verdicts(
        request.verdicts, mentions, reviews["row"], reading.signs, [*themes, OTHER]
    )

    final = replace(reading, outcomes=lambda: _outcomes(reading, mentions, reviews["repeat_of"]))
    digest, statuses = write_aspect_tables(final, list(groups), folder, ["theme", "repeat_of"])
    study = Study(reviews[counts], groups[counts], mentions[mentions["counts"]], list(themes))
    report = Report(
        study,
        source=reading.rows.table.path.name,
        model=reading.model,
        accuracy=accuracy,
        notes=_notes(reading, study, statuses, repeats=int((is_ok & ~counts).sum())),
        has_examples=request.space is not None,
    )
    tables = study.tables | ({"accuracy": accuracy} if len(accuracy) else {})
    for name, table in tables.items():
        _write_table(table, folder / f"{name}.csv")
    if request.check_file:
        _write_table(sheet, folder / request.check_file)
    if request.themes_file and request.space is not None:
        write_themes(themes, folder / request.themes_file)
    (folder / REPORT).write_text(to_html(report), encoding="utf-8", newline="")
    write_workbook(report, tables, folder / WORKBOOK)
    write_charts(report, folder)

    examples = [(name, "; ".join(own)) for name, own in themes.items()]
    tables["themes"] = pd.DataFrame(examples, columns=["theme", "examples"])
    tables["mentions"] = report.mention_lines
    tables["summary"] = pd.DataFrame(summary := digest.summary())
    return Answers(summary, dict(statuses), headlines(report), tables)


def _with_themes(
    mentions: pd.DataFrame, counts: pd.Series, request: Request
) -> tuple[pd.DataFrame, Themes]:
    said = list(map(what_was_said, *(mentions[c] for c in ("target", "expression", "context"))))
    mentions = mentions.assign(counts=counts, subject=[item.subject for item in said])
    if request.space is None:
        named = mentions["name"][mentions["name"] != ""]
        aspects = named.map(group_spellings(Counter(named)))
        main = aspects[counts].value_counts().index[:_MAIN_ASPECTS]
        theme = aspects[aspects.isin(main)].reindex(mentions.index).fillna(OTHER)
        return mentions.assign(theme=theme, likeness=0.0), {name: [name] for name in main}
    themes = request.themes
    if themes is None or isinstance(themes, int):
        counted_said = [item for item, count in zip(said, counts, strict=True) if count]
        themes = find_themes(counted_said, list(mentions["sign"][counts]), request.space, themes)
    assigned = pd.DataFrame(assign(said, themes, request.space), columns=["theme", "likeness"])
    return mentions.join(assigned.astype({"likeness": float})), themes


def _outcomes(reading: Reading, mentions: pd.DataFrame, repeat_of: pd.Series) -> Iterator[Outcome]:
    """The model's outcomes, with the themes and with a person's corrections."""
    final = dict(
        zip(mentions.index, zip(mentions["label"], mentions["theme"], strict=True), strict=True)
    )
    first = 0
    for outcome, original in zip(reading.outcomes(), repeat_of, strict=True):
        if outcome["status"] == "ok":
            kept = [
                mention | {"label": final[index][0], "theme": final[index][1]}
                for index, mention in enumerate(outcome["mentions"], first)
                if index in final
            ]
            first += len(outcome["mentions"])
            outcome = outcome | {"mentions": kept, "repeat_of": original or None}
        yield outcome


def _notes(reading: Reading, study: Study, statuses: Counter[str], repeats: int) -> list[str]:
    """What was left out, for the report and for the log."""
    lacking = study.reviews.isna().sum()
    notes = [
        f"{what}: {counted(count, noun)}."
        for what, count, noun in (
            ("Repeats of an earlier review, counted once", repeats, "row"),
            ("Blank or unreadable, see skipped.csv", statuses.total() - statuses["ok"], "row"),
            ("With no date, and left out of the trends", lacking.get("date"), "review"),
            ("With no rating, and left out of the effects", lacking.get("rating"), "review"),
        )
        if count
    ]
    for note in notes:
        logger.info(note)
    if reading.wanted:
        notes.append(f"Only opinions that name these count: {', '.join(reading.wanted.names)}.")
    return notes


def _write_table(table: pd.DataFrame, file: Path) -> None:
    with csv_table(file, list(table.columns)) as written:
        for line in table.to_dict("records"):
            written.add({name: _rounded(cell) for name, cell in line.items()})


def _rounded(cell: object) -> object:
    return float(f"{cell:.4g}") if isinstance(cell, float) else cell
