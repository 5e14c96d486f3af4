"""The aspect robustness score of Xing et al. 2020, on ARTS."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

# By how an instance's id ends: reverse the target, reverse the others, add different others.
_CHANGES = {"_adv1": "revtgt", "_adv2": "revnon", "_adv3": "adddiff"}


def kind_of(id: str) -> str:
    return _CHANGES.get(id[-5:], "original")


def summary(instances: Iterable[tuple[str, str, bool]]) -> dict[str, float]:
    """From each instance's id, its unit, and whether it was labelled rightly.

    `ars` is the share of units whose instances are all right.
    """
    units: dict[str, bool] = {}
    kinds: dict[str, list[bool]] = defaultdict(list)
    for id, unit, right in instances:
        units[unit] = units.get(unit, True) and right
        kinds[kind_of(id)].append(right)
    present = [kind for kind in ("original", *_CHANGES.values()) if kind in kinds]
    return {"ars": fmean(units.values())} | {f"accuracy_{k}": fmean(kinds[k]) for k in present}
