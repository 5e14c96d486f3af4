"""Users' tables of scores: long or wide, in fractions or percentages, with either decimal mark."""

import csv
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from absahub.errors import AbsahubError, unknown_name
from absahub.ranking.measures import (
    SPELLINGS,
    TIME,
    TITLES,
    find_metric,
    metric_named,
    simplified,
)
from absahub.ranking.sources.scores import Score, one_line
from absahub.tables import Row, Table, open_table
from absahub.tasks import list_tasks

logger = logging.getLogger(__name__)

_ROLES = {
    "method": ("method", "model", "system", "algorithm", "classifier", "methods", "models"),
    "dataset": ("dataset", "corpus", "data", "benchmark", "datasets"),
    "variant": ("variant",),
    "seed": ("seed", "run", "fold"),
    "metric": ("metric", "measure"),
    "hardware": ("hardware",),
}
_VALUE = ("value", "score", "result")
_BLANKS = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "none", "null"}
_NUMBER = re.compile(
    r"(?P<digits>[+-]?[\d.,]*\d[.,]?(e[+-]?\d{1,3})?)(?P<unit>%|s)?((±|\+/?-)[\d.,]+%?)?",
    re.ASCII | re.IGNORECASE,
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
Axis = Literal["rows", "columns"]

_SUMMARY = re.compile(
    r"(macro|micro|weighted|grand|overall|mean|avg|average)?"
    r"(mean|average|avg|rank|total|overall)(score|rank)?"
)
_NOT_A_DATASET = re.compile(
    r"(n|no|num|number|model|total|trainable|train|training|inference)?(of)?"
    r"(param(eter)?s?(count)?|size|layers|epochs|seeds|steps|year|[gmt]?flops|macs|memory|vram|latency|"
    r"speed|throughput|runtime|time|cost|lr|learningrate|batchsize|"
    r"sum|median|min|max|std|stdev|stddev|sd|wins|delta|δ|gain|id|index|encoder)"
    r"(m|b|k|mb|gb|ms|millions)?"
)
_LOWER_IS_BETTER = re.compile(
    r"(?<![a-z])(err|errors?|error ?rate|loss|r?mse|mae|mape|wer|cer|eer|perplexity|ppl|latency|"
    r"misclassification|ranks?|lower)(?![a-z])|↓"
)
_PART_OF_DATA = re.compile(r"(fold|seed|split|dataset|corpus|domain|task)\d+")


@dataclass(frozen=True)
class _TableValue:
    """One cell of the table, with all that its row and column say of it."""

    key: tuple[str, str, str | None]  # method, dataset, seed
    metric: str
    text: str
    place: str
    hardware: str


def read_scores(
    path: Path,
    source: str,
    metric: str | None = None,
    methods_in: Axis | None = None,
    encoding: str | None = None,
) -> list[Score]:
    if methods_in not in (None, *get_args(Axis)):
        raise unknown_name("--methods-in", str(methods_in), get_args(Axis))
    metrics = [name for names in SPELLINGS.values() for name in names]
    table = open_table(
        path, expect=[*_ROLES["method"], *_ROLES["dataset"], *metrics], encoding=encoding
    )
    entries = list(_entries(table, metric and metric_named(metric), methods_in))
    marks = {_decimal_mark(entry.text) for entry in entries}
    values: dict[_TableValue, float] = {}
    for name in TITLES:
        values |= _values([e for e in entries if e.metric == name], mixed={".", ","} <= marks)

    rows: dict[tuple[str, str, str | None], dict[str, _TableValue]] = defaultdict(dict)
    for entry in entries:
        if earlier := rows[entry.key].get(entry.metric):
            _check_duplicate(earlier, entry, values)
        rows[entry.key][entry.metric] = entry
    measured = {entry.metric for entry in values}
    scores = []
    for task in list_tasks():
        task_scores = task.measure_names
        for (method, dataset, seed), row in rows.items() if measured & set(task_scores) else ():
            own = {name: values[entry] for name, entry in row.items() if entry in values}
            if (own.keys() - {TIME}) and not own.keys() & set(task_scores):
                continue  # a row of another task
            own = {name: own[name] for name in (*task_scores, TIME) if name in own}
            entry = row.get(TIME) or next(iter(row.values()))
            hardware = entry.hardware or f"the machine of {source}"
            scores.append(
                Score(task.name, method, dataset, own, source, entry.place, hardware, seed)
            )
    if not scores:
        raise AbsahubError(f"{path} holds no scores. {_layouts(table)}")
    return scores


def _layouts(table: Table) -> str:
    return (
        f"Its columns are {', '.join(map(repr, table.columns[:12]))}. It needs 'method', 'dataset' "
        f"and any of {', '.join(name for name in TITLES if name != TIME)}; "
        "or 'method' and a column for each dataset."
    )


def _entries(
    table: Table, given_metric: str | None, methods_in: Axis | None
) -> Iterator[_TableValue]:
    roles = {role: table.find_column(*names) for role, names in _ROLES.items()}
    corner = table.columns[0] if table.columns else ""
    if not roles["method"] and not roles["dataset"] and corner not in roles.values():
        if corner and _numbers_in(table, corner) == {True}:
            raise AbsahubError(f"{table.path} has no 'method' column. {_layouts(table)}")
        roles[_role_of_rows(table, methods_in)] = corner
    columns = _value_columns(table, roles, given_metric)
    table.check_not_repeated(columns)
    names = [corner] if corner in roles.values() else []
    _refuse_error_rates(table, names if roles["dataset"] else [*names, *columns])
    default = find_metric(corner, given_metric) or given_metric or "accuracy"
    if not (roles["metric"] or given_metric or find_metric(corner)) and any(
        metric is None for _, metric in columns.values()
    ):
        logger.warning(
            "%s names no metric, so its scores are read as accuracy. Use --metric to name another.",
            table.path,
        )
    for row in table.strict():
        cells = {role: _text(row, column) for role, column in roles.items()}
        asides = [*filter(_is_summary, (cells["method"], cells["dataset"]))]
        if not roles["method"] and _is_not_a_dataset(cells["dataset"]):
            asides.append(cells["dataset"])
        if asides:
            logger.warning("%s, row %d: %r is not ranked.", table.path, row.number, asides[0])
            continue
        for column, (header, metric) in columns.items():
            place = f"{table.path}, row {row.number}, column {column!r}"
            method = cells["method"] if roles["method"] else header
            dataset = cells["dataset"] if roles["dataset"] else header
            if not method or not dataset:
                lacking = "dataset" if method else "method"
                raise AbsahubError(f"{table.path}, row {row.number}: no {lacking}. Name it.")
            if variant := cells["variant"]:
                method = variant if variant.startswith(method) else f"{method} ({variant})"
            if metric is None and roles["metric"]:
                metric = find_metric(cells["metric"], given_metric)
                if metric is None:
                    raise AbsahubError(
                        f"{table.path}, row {row.number}: {cells['metric']!r} is not a metric "
                        f"that is ranked. Remove the row, or use one of {', '.join(TITLES)}."
                    )
            key = (method, dataset, cells["seed"] or None)
            yield _TableValue(key, metric or default, _text(row, column), place, cells["hardware"])


def _role_of_rows(table: Table, methods_in: Axis | None) -> str:
    """For a wide table whose corner says neither "method" nor "dataset"."""
    corner, *top = table.columns
    side = [_text(row, corner) for row in table.strict()]
    if methods_in is None and _seems_transposed(side, top):
        raise AbsahubError(
            f"Which way does {table.path} lie? It has {', '.join(map(repr, side[:3]))} down the "
            f"side, and {', '.join(map(repr, top[:3]))} along the top. Pass --methods-in columns "
            "or --methods-in rows, or write 'dataset' or 'method' in its first cell."
        )
    if methods_in is None:
        logger.info("%s: each row is read as a method. If not, pass --methods-in.", table.path)
    return "dataset" if methods_in == "columns" else "method"


def _refuse_error_rates(table: Table, headers: list[str]) -> None:
    for header in headers:
        if _lower_is_better(header):
            raise AbsahubError(
                f"{table.path}: {header!r} seems to be better when lower, and only scores that are "
                "better when higher are ranked. Convert it, as to accuracy = 1 - error rate. If "
                "it is such a score already, rename it."
            )


def _text(row: Row, column: str | None) -> str:
    value = row.values[column] if column else None
    return "" if value is None else one_line(value)


def _numbers_in(table: Table, column: str) -> set[bool]:
    """{True} if all the column's filled cells start as numbers do, and {False} if none does."""
    texts = {_text(row, column).casefold() for row in table.strict()} - _BLANKS
    return {bool(_NUMBER.match(text)) for text in texts}


def _value_columns(
    table: Table, roles: dict[str, str | None], expected: str | None
) -> dict[str, tuple[str, str | None]]:
    """For each column of numbers, the dataset or method, and the metric, that its header names."""
    others = [column for column in table.columns if column not in roles.values()]
    named = {column: ("", metric) for column in others if (metric := find_metric(column, expected))}
    value = table.find_column(*_VALUE)
    if roles["method"] and roles["dataset"]:
        scored = {metric for _, metric in named.values()} - {TIME}
        return {**named, value: ("", None)} if value and not scored else {**named}
    if named or value:
        lacking = "dataset" if roles["method"] else "method"
        raise AbsahubError(f"{table.path} has no {lacking!r} column. {_layouts(table)}")
    columns = {column: _split_header(one_line(column), expected) for column in others}
    asides = [
        column
        for column, (name, _) in columns.items()
        if _is_summary(name)
        or (roles["method"] and _is_not_a_dataset(name))
        or re.fullmatch(r"column_\d+", name)
        or _numbers_in(table, column) == {False}
    ]
    if len(columns) == 1 and _numbers_in(table, others[0]) == {True} and _is_summary(others[0]):
        return columns  # it sums up nothing else that is here
    if asides:
        logger.warning("%s: these columns are not ranked: %s.", table.path, ", ".join(asides))
    return {column: header for column, header in columns.items() if column not in asides}


def _split_header(header: str, expected: str | None) -> tuple[str, str | None]:
    """Part a header such as "rest14 macro-F1" into its name and its metric, if it has one."""
    for gap in re.finditer(r"[\s_:/.(-]+", header):
        if gap.start() and (metric := find_metric(header[gap.start() :], expected)):
            return header[: gap.start()], metric
    return re.sub(r"\s*(\(%\)|%)$", "", header), None


def _decimal_mark(text: str) -> str:
    return next((character for character in reversed(text) if character in ".,"), "")


def _values(entries: list[_TableValue], *, mixed: bool) -> dict[_TableValue, float]:
    """One metric's numbers, with scores as fractions. `mixed`: the file has both decimal marks."""
    numbers = {e: _parse(e, mixed=mixed) for e in entries if e.text.casefold() not in _BLANKS}
    unmarked = [e for e in numbers if "%" not in e.text and e.metric != TIME]
    large = [entry for entry in unmarked if numbers[entry] > 1]
    small = [entry for entry in unmarked if 0 < numbers[entry] < 1]
    if large and small:
        odd, usual = (small[0], large[0]) if len(small) <= len(large) else (large[0], small[0])
        raise AbsahubError(
            f"{odd.place}: {odd.text!r} stands beside values such as {usual.text!r}, so fractions "
            "and percentages seem mixed. Use one of the two, or write % after each percentage."
        )
    return {
        entry: float(number / 100 if large or "%" in entry.text else number)
        for entry, number in numbers.items()
    }


def _parse(entry: _TableValue, *, mixed: bool) -> Decimal:
    def refusal(cause: str) -> AbsahubError:
        return AbsahubError(f"{entry.place}: {entry.text[:40]!r} {cause}")

    not_a_number = refusal("is not a number. Correct it, or leave the cell empty.")
    match = _NUMBER.fullmatch(entry.text.replace(" ", ""))
    if not match or match["unit"] not in (None, "s" if entry.metric == TIME else "%"):
        raise not_a_number
    digits = match["digits"]
    if entry.metric == TIME and mixed and _MAYBE_THOUSANDS.fullmatch(digits):
        raise refusal("may be in thousands, as the file has both '.' and ','. Use one of them.")
    thousands = "." if _decimal_mark(digits) == "," else ","
    try:
        number = Decimal(digits.replace(thousands, "").replace(",", "."))
    except ArithmeticError:
        raise not_a_number from None
    if not 0 <= number <= (10**9 if entry.metric == TIME else 100):
        raise refusal(f"is out of range for {TITLES[entry.metric]}. Correct it.")
    return number


def _check_duplicate(
    first: _TableValue, second: _TableValue, values: dict[_TableValue, float]
) -> None:
    method, dataset, _ = first.key
    if values.get(first) != values.get(second):
        raise AbsahubError(
            f"{method} on {dataset} has duplicate values of {TITLES[first.metric]}: "
            f"{first.text!r} ({first.place}) and {second.text!r} ({second.place}). "
            "Remove one, or tell them apart in a 'seed' or 'variant' column."
        )
    logger.warning("%s is a duplicate of an earlier cell, and counts once.", second.place)


def _bare(name: str) -> str:
    return simplified(re.sub(r"\(.*\)|\[.*\]", "", name))


def _is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(_bare(name)))


def _is_not_a_dataset(name: str) -> bool:
    """Whether it names a fact about a method, as "Params (M)" does, or a statistic."""
    return name == "#" or bool(_NOT_A_DATASET.fullmatch(_bare(name)))


def _lower_is_better(name: str) -> bool:
    return bool(_LOWER_IS_BETTER.search(name.casefold()))


def _seems_transposed(down_the_side: Collection[str], along_the_top: Collection[str]) -> bool:
    """Whether the names suggest datasets in the rows, or methods in the columns."""
    methods, datasets = _papers_names("method"), _papers_names("dataset")

    def lean(names: Collection[str]) -> int:
        """Positive for methods."""
        return sum(
            (name in methods or name in ("mine", "ours", "baseline") or "bert" in name)
            - (name in datasets or bool(_PART_OF_DATA.fullmatch(name)))
            for name in map(simplified, names)
        )

    return lean(along_the_top) > lean(down_the_side)


@cache
def _papers_names(column: str) -> set[str]:
    with (Path(__file__).parents[1] / "data" / "paper.csv").open(encoding="utf-8") as file:
        return {simplified(row[column]) for row in csv.DictReader(file)}
