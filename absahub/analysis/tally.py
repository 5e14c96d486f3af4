"""Counts of mentions, and net sentiment with its interval."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import regex

from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError, unknown_name

_Z = NormalDist().inv_cdf(0.975)
_USUAL_NAMES = {
    1: regex.compile(r"((very|strongly|slightly|somewhat)[ _-])?(pos|positi[vf][eoa]?|good)"),
    -1: regex.compile(r"((very|strongly|slightly|somewhat)[ _-])?(neg|n[eé]gati[vf][eoa]?|bad)"),
}


def label_signs(
    labels: Sequence[str], positive: Sequence[str] | None, negative: Sequence[str] | None
) -> dict[str, int]:
    """1, 0 or -1 for each label, by its name unless the user says."""
    by_name = {fold_text(label): label for label in labels}
    signs = dict.fromkeys(labels, 0)
    for sign, given in ((1, positive), (-1, negative)):
        usual = [n for n in by_name if _USUAL_NAMES[sign].fullmatch(n)]
        usual += [str(sign)] if by_name.keys() <= {"-1", "0", "1"} and "-1" in by_name else []
        for name in map(fold_text, usual if given is None else given):
            if name not in by_name:
                raise unknown_name("label", name, labels)
            if signs[by_name[name]] == -sign:
                raise AbsahubError(
                    f"The label {name!r} would be both positive and negative. "
                    "Give --positive and --negative labels of their own."
                )
            signs[by_name[name]] = sign
    if not {1, -1} <= set(signs.values()):
        raise AbsahubError(
            f"The checkpoint's labels are {list(labels)}, and net sentiment needs to know which "
            "are good and which bad. Name them with --positive A,B and --negative C,D."
        )
    return signs


@dataclass
class Tally:
    """Of one aspect. For a review, m is its number of mentions and y the sum of their signs."""

    signs: Mapping[str, int]
    labels: Counter[str] = field(default_factory=Counter)
    reviews: int = 0
    _mm: int = 0
    _my: int = 0
    _yy: int = 0

    def add_review(self, labels: Sequence[str]) -> None:
        m, y = len(labels), sum(self.signs[label] for label in labels)
        self.labels.update(labels)
        self.reviews += 1
        self._mm, self._my, self._yy = self._mm + m * m, self._my + m * y, self._yy + y * y

    @property
    def mentions(self) -> int:
        return self.labels.total()

    def count(self, sign: int) -> int:
        return sum(count for label, count in self.labels.items() if self.signs[label] == sign)

    @property
    def net(self) -> float:
        return (self.count(1) - self.count(-1)) / self.mentions

    @property
    def interval(self) -> tuple[float, float]:
        """95%, for a ratio of sums over reviews, since one review's mentions are not independent.

        Two imagined reviews of average size, one all praise and one all blame, keep it from
        shrinking to nothing where a few reviews agree.
        """
        size = self.mentions / self.reviews
        total = self.mentions + 2 * size
        centre = (self.count(1) - self.count(-1)) / total
        squares = self._yy - 2 * centre * self._my + centre**2 * self._mm
        squares += 2 * size**2 * (1 + centre**2)
        margin = _Z * math.sqrt(squares) / total
        return max(centre - margin, -1.0), min(centre + margin, 1.0)
