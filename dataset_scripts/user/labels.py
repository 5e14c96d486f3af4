"""The label set of a user's data."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from absahub.dataset_scripts.entries import POLARITIES, Entry, fold_text
from absahub.text.words import normalize

logger = logging.getLogger(__name__)

_MOST_COMPARED = 10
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


def warn_of_stray_labels(entries: Sequence[Entry]) -> None:
    """A label that is very rare, or is nearly a commoner one, is likelier a slip than a class."""
    uses = [(m.label, m.where) for e in entries for m in e.mentions if not m.unusable]
    uses += [(opinion["polarity"], e.where) for e in entries for opinion in e.opinions or ()]
    counts, first = Counter(label for label, _ in uses if label), dict(reversed(uses))
    common = dict(counts.most_common(_MOST_COMPARED))
    for label, count in counts.most_common()[-_MOST_COMPARED:]:
        commoner = [*POLARITIES, *(other for other in common if common[other] >= 3 * count)]
        meant = get_close_matches(label, commoner, n=1, cutoff=0.8)
        rare = count == 1 and len(uses) >= 3 * len(counts)
        if label not in POLARITIES and (meant or rare):
            logger.warning(
                "%s: the label %r becomes a class of its own, with %d of the %d examples.%s",
                first[label],
                label[:60],
                count,
                len(uses),
                f" Did you mean {meant[0]!r}?" if meant else " Mend it if it is a slip.",
            )


def _key(label: str) -> str:
    key = fold_text(unicodedata.normalize("NFKC", label)).removesuffix(".")
    return f"{float(key):.15g}" if _NUMBER.fullmatch(key) else key


def _order(key: str) -> tuple[float, str]:
    return float(key) if _NUMBER.fullmatch(key) else float("inf"), key
