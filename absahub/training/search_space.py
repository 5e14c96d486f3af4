"""`--vary`: the values that a search may give each setting."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optuna import Trial

from absahub.errors import AbsahubError, unknown_name
from absahub.modeling import Method
from absahub.training.settings import checked_setting, setting_types

_NUMBER = r"\s*([+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}")


@dataclass(frozen=True)
class Choices:
    values: list[Any]

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def __str__(self) -> str:
        return ",".join(map(str, self.values))

    def suggest(self, trial: Trial, name: str) -> Any:
        return trial.suggest_categorical(name, self.values)


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"{self.low}..{self.high}"

    def suggest(self, trial: Trial, name: str) -> Any:
        log = self.low > 0 and round(self.high / self.low, 6) >= 10
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=log)
        return trial.suggest_float(name, self.low, self.high, log=log)


Space = dict[str, Choices | Range]


def read_space(method: Method, vary: Mapping[str, str | Sequence[Any]]) -> Space:
    """Every value is checked now, so that a slip costs no training."""
    if not vary:
        raise AbsahubError("There is nothing to search. Give --vary KEY=A,B,C or KEY=LOW..HIGH.")
    if "select_on" in vary:
        raise AbsahubError("select_on is what trials are compared by, so it cannot vary. Set it.")
    types = setting_types(method)
    for name in vary.keys() - types.keys():
        raise unknown_name(f"{method.id} setting", name, types)
    return {name: _dimension(name, vary[name], types[name]) for name in sorted(vary)}


def _dimension(name: str, given: str | Sequence[Any], kind: Any) -> Choices | Range:
    if isinstance(given, str) and (ends := _RANGE.fullmatch(given)):
        low, high = (checked_setting(name, end, kind) for end in ends.groups())
        if type(low) not in (int, float):
            raise AbsahubError(f"{name} is no number, so {given} is no range of it. Give A,B,C.")
        if low >= high:
            raise AbsahubError(f"The range {name}={given} is empty. Put the lower end first.")
        return Range(low, high)
    items = filter(None, map(str.strip, given.split(","))) if isinstance(given, str) else given
    values = [checked_setting(name, item, kind) for item in items]
    if not values:
        raise AbsahubError(f"--vary gives {name} no value. Give A,B,C or LOW..HIGH.")
    return Choices([value for index, value in enumerate(values) if value not in values[:index]])


def combinations(space: Space) -> float:
    """Infinite if there is a range."""
    return math.prod(len(d.values) if isinstance(d, Choices) else math.inf for d in space.values())


def untried(space: Space, tried: Sequence[Mapping[str, Any]], seed: int) -> dict[str, Any]:
    """The next combination of lists, in a random order. There must be one left."""
    lists = {name: d.values for name, d in space.items() if isinstance(d, Choices)}
    rng = random.Random(seed)
    while (drawn := {name: rng.choice(values) for name, values in lists.items()}) in tried:
        pass
    return drawn
