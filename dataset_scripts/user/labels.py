"""The label set of a user's data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from absahub.dataset_scripts.entries import POLARITIES, Entry, fold_text
from absahub.text.words import normalize

_NUMBER = re.compile(r"[+-]?[0-9]{1,9}(\.[0-9]{1,9})?")


def unify_labels(entries: Sequence[Entry], stored: Sequence[str]) -> list[str]:
    """Give each label one spelling, in place, and return them all.

    `stored` names keep their spelling and order. The rest follow, sorted, each as it is most
    often written.
    """
    spellings = Counter(m.label for e in entries for m in e.mentions if m.label and not m.unusable)
    names = {_key(name): name for name in stored}
    found: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        if (key := _key(spelling)) not in names:
            standard = key in POLARITIES or _NUMBER.fullmatch(key)
            found.setdefault(key, key if standard else " ".join(normalize(spelling).split()))
    names |= {key: found[key] for key in sorted(found, key=_order)}
    unified = {spelling: names[_key(spelling)] for spelling in spellings}
    for entry in entries:
        entry.mentions = [m._replace(label=unified.get(m.label or "")) for m in entry.mentions]
    return list(names.values())


def _key(label: str) -> str:
    key = fold_text(unicodedata.normalize("NFKC", label)).removesuffix(".")
    return f"{float(key):.15g}" if _NUMBER.fullmatch(key) else key


def _order(key: str) -> tuple[float, str]:
    return float(key) if _NUMBER.fullmatch(key) else float("inf"), key
