"""All that follows the model: themes, tables and reports. Nothing here imports torch."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from absahub.analysis.aspects import aspect_summary, aspects_by_group
from absahub.analysis.checking import apply_verdicts, check_sheet
from absahub.analysis.inputs.export import Export
from absahub.analysis.mentions import mention_table
from absahub.analysis.names import AspectFilter
from absahub.analysis.report.charts import chart_names, write_charts
from absahub.analysis.report.content import Report
from absahub.analysis.report.page import to_html
from absahub.analysis.report.wording import counted, headlines
from absahub.analysis.report.workbook import write_workbook
from absahub.analysis.study import Study
from absahub.analysis.themes.assigning import OTHER, Themes, assign
from absahub.analysis.themes.files import theme_table
from absahub.analysis.themes.finding import find_themes
from absahub.analysis.themes.phrases import opinion_topic
from absahub.analysis.themes.space import TopicSpace
from absahub.dataset_scripts.readers.check_sheet import Verdict
from absahub.inference.writers import as_text, csv_table, kept_names
from absahub.store.jobs import Outcome

REPORT, WORKBOOK = "report.html", "report.xlsx"
_TABLES = [
    *("summary-by-theme", "findings", "themes-by-group", "trends", "rating-impact", "accuracy"),
    *("mentions", "skipped", "summary", "summary-by-group"),
]
_MAIN_ASPECTS = 15

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelOutput:
    """What a model found in each row of an export."""

    outcomes: Callable[[], Iterable[Outcome]]
    signs: Mapping[str, int]
    model: str
    aspects: AspectFilter | None = None
    has_expressions: bool = True


@dataclass(frozen=True)
class ThemeOptions:
    space: TopicSpace | None  # without one, the main aspects stand for themes
    themes: Themes | int | None = None
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True)
class Results:
    statuses: dict[str, int]
    headlines: list[str]
    tables: dict[str, pd.DataFrame]
    check_sheet: pd.DataFrame


def file_names(group_columns: int) -> list[str]:
    """Those that `write_analysis` may write."""
    return [REPORT, WORKBOOK, *(f"{name}.csv" for name in _TABLES), *chart_names(group_columns)]


def write_analysis(
    export: Export, output: ModelOutput, options: ThemeOptions, folder: Path
) -> Results:
    reviews, groups = export.reviews, export.groups
    statuses = pd.DataFrame(
        [(outcome["status"], outcome.get("problem")) for outcome in output.outcomes()],
        columns=["status", "problem"],
    )
    is_counted = (statuses["status"] == "ok") & (reviews["repeat_of"] == 0)
    found = (outcome.get("mentions", ()) for outcome in output.outcomes())
    mentions = mention_table(reviews["text"], found, output.signs, output.aspects)
    mentions["is_counted"] = mentions["review"].map(is_counted).astype(bool)
    mentions, themes = _with_themes(mentions, options)
    sheet = check_sheet(mentions[mentions["is_counted"]], reviews["row"])
    mentions, accuracy = apply_verdicts(
        options.verdicts, mentions, reviews["row"], output.signs, [*themes, OTHER]
    )
    _write_rows(export, mentions, statuses, output.has_expressions, folder)

    mentions = mentions[mentions["is_counted"]]
    study = Study(reviews[is_counted], groups[is_counted], mentions, list(themes))
    report = Report(
        study,
        source=export.rows.table.path.name,
        model=output.model,
        accuracy=accuracy,
        notes=_notes(output, study, statuses["status"]),
        has_examples=options.space is not None,
    )
    tables = study.tables | ({"accuracy": accuracy} if len(accuracy) else {})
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
    return Results(dict(Counter(statuses["status"])), headlines(report), tables, sheet)


def _with_themes(mentions: pd.DataFrame, options: ThemeOptions) -> tuple[pd.DataFrame, Themes]:
    topics = list(map(opinion_topic, *(mentions[c] for c in ("target", "expression", "context"))))
    mentions = mentions.assign(topic=topics, subject=[topic.subject for topic in topics])
    counted, themes = mentions[mentions["is_counted"]], options.themes
    if options.space is None:
        main = counted["aspect"][counted["aspect"] != ""].value_counts().index[:_MAIN_ASPECTS]
        theme = mentions["aspect"].where(mentions["aspect"].isin(main), OTHER)
        return mentions.assign(theme=theme, similarity=0.0), {name: [name] for name in main}
    if themes is None or isinstance(themes, int):
        themes = find_themes(list(counted["topic"]), list(counted["sign"]), options.space, themes)
    assigned = pd.DataFrame(assign(topics, themes, options.space), columns=["theme", "similarity"])
    return mentions.join(assigned.astype({"similarity": float})), themes


def _write_rows(
    export: Export, mentions: pd.DataFrame, statuses: pd.DataFrame, expressions: bool, folder: Path
) -> None:
    """mentions.csv and skipped.csv, which repeat the user's own columns."""
    added = ["aspect", "mention", "start", "end", "label", "score", "sentence"]
    added += [*["expression"] * expressions, "theme", "repeat_of"]
    names = kept_names(export.rows.columns, ["row", *added, *statuses])
    cells = pd.DataFrame([row.values for row in export.rows], dtype=object).rename(columns=names)
    cells.insert(0, "row", export.reviews["row"])
    if len(skipped := cells.join(statuses)[statuses["status"] != "ok"]):
        write_table(skipped.map(as_text), folder / "skipped.csv")
    cells = cells.drop(columns=names[export.rows.roles["text"]])
    lines, reviews = cells.to_dict("records"), list(export.reviews.itertuples())
    with csv_table(folder / "mentions.csv", [*cells, *added]) as table:
        for m in mentions.itertuples():
            review = reviews[m.review]
            start, end = next(((a, b) for a, b, is_target in m.marks if is_target), (None, None))
            words = (review.text[a:b] for a, b, is_target in m.marks if not is_target)
            own = {"mention": m.target, "start": start, "end": end, "score": round(m.score, 4)}
            own |= {"sentence": review.text[slice(*m.sentence)], "expression": " … ".join(words)}
            table.add(m._asdict() | own | {"repeat_of": review.repeat_of or None} | lines[m.review])


def _notes(output: ModelOutput, study: Study, statuses: pd.Series) -> list[str]:
    """What was left out, for the report and for the log."""
    lacking, read = study.reviews.isna().sum(), (statuses == "ok").sum()
    notes = [
        f"{what}: {counted(count, noun)}."
        for what, count, noun in (
            ("Repeats of an earlier review, counted once", read - len(study.reviews), "row"),
            ("Blank or unreadable, see skipped.csv", len(statuses) - read, "row"),
            ("With no date, and left out of the trends", lacking.get("date"), "review"),
            ("With no rating, and left out of the effects", lacking.get("rating"), "review"),
        )
        if count
    ]
    for note in notes:
        logger.info(note)
    if output.aspects:
        notes.append(f"Only opinions that name these count: {', '.join(output.aspects.names)}.")
    if complaints := [
        name for name, sign in output.signs.items() if sign < 0 and name != "negative"
    ]:
        notes.append(f"Counted as negative: {', '.join(complaints)}.")
    return notes


def write_table(table: pd.DataFrame, file: Path) -> None:
    with csv_table(file, list(table.columns)) as written:
        for line in table.to_dict("records"):
            written.add({name: _rounded(cell) for name, cell in line.items()})


def _rounded(cell: object) -> object:
    return float(f"{cell:.4g}") if isinstance(cell, float) else cell
