"""How the ranked measures are named, and how their values are written."""

import re

from absahub.errors import unknown_name
from absahub.tasks import Measure, list_tasks

TIME = "seconds_per_epoch"

_MEASURES = [
    *(measure for task in list_tasks() for measure in task.measures),
    Measure(TIME, "time per epoch", ("time_per_epoch", "time", "seconds", "s/epoch", "sec/epoch")),
]
TITLES = {measure.name: measure.title for measure in _MEASURES}
SECONDARY = {measure.name for measure in _MEASURES if measure.secondary}
SPELLINGS = {measure.name: (measure.name, *measure.spellings) for measure in _MEASURES}
_UNIT = re.compile(r"[(\[]\s*(%|s|sec|seconds)\s*[)\]]|%")


def simplified(name: str) -> str:
    """A name without its unit, case and punctuation: "Macro-F1 (%)" gives "macrof1"."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name.casefold()))


_BY_SPELLING = {simplified(name): metric for metric, names in SPELLINGS.items() for name in names}


def find_metric(name: str, expected: str | None = None) -> str | None:
    """A bare "F1" is the `expected` metric if that is an F1, and otherwise macro-F1."""
    if expected and expected.endswith("f1") and simplified(name) in ("f1", "f1score"):
        return expected
    return _BY_SPELLING.get(simplified(name))


def metric_named(name: str) -> str:
    if metric := find_metric(name):
        return metric
    raise unknown_name("metric", name, TITLES)


def higher_is_better(metric: str, value: float) -> float:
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
