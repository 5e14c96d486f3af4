"""What is ranked for each task, and how its values are named and written."""

import re

from absahub.errors import unknown_name
from absahub.records import Task

TIME = "seconds_per_epoch"

# In the order in which they decide between two methods, unless the user gives another.
TASK_SCORES: dict[Task, tuple[str, ...]] = {
    "aspect": ("macro_f1", "accuracy"),
    "structured": ("sf1",),
    "tagging": ("span_f1", "extraction_f1"),
}
TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "sf1": "SF1",
    "span_f1": "span F1",
    "extraction_f1": "extraction F1",
    TIME: "time per epoch",
}
SPELLINGS = {
    "accuracy": ("accuracy", "acc"),
    "macro_f1": ("macro_f1", "f1_macro", "f1", "f1_score", "macro_f1_score", "mf1"),
    "sf1": ("sf1", "sentiment_graph_f1"),
    "span_f1": ("span_f1",),
    "extraction_f1": ("extraction_f1",),
    TIME: (TIME, "time_per_epoch", "time", "seconds", "s/epoch", "sec/epoch"),
}
_UNIT = re.compile(r"[(\[]\s*(%|s|sec|seconds)\s*[)\]]|%")


def bare(name: str) -> str:
    """A name without its unit, case and punctuation: "Macro-F1 (%)" gives "macrof1"."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name.casefold()))


_BY_SPELLING = {bare(name): metric for metric, names in SPELLINGS.items() for name in names}


def find_metric(name: str) -> str | None:
    return _BY_SPELLING.get(bare(name))


def metric_named(name: str) -> str:
    if metric := find_metric(name):
        return metric
    raise unknown_name("metric", name, TITLES)


def merit(metric: str, value: float) -> float:
    """The value, signed so that higher is better."""
    return -value if metric == TIME else value


def heading(metric: str) -> str:
    title = TITLES[metric]
    return f"{title[0].upper()}{title[1:]}"


def unit(metric: str) -> str:
    return "s" if metric == TIME else "%"


def number(metric: str, value: float, *, signed: bool = False) -> str:
    """A value as it is shown: a score in percentage points, a time in seconds."""
    shown = value if metric == TIME else 100 * value
    return f"{shown:+.2f}" if signed else f"{shown:.2f}"
