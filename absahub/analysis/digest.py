"""All that is kept of a file's mentions: their tallies, and a few quotes for the main aspects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from absahub.analysis.entities import pieces
from absahub.analysis.mentions import Mention
from absahub.analysis.names import Wanted, group_spellings
from absahub.analysis.tally import Tally
from absahub.dataset_scripts.entries import fold_text

MAIN_ASPECTS = 20
_QUOTES = 3  # for each aspect and sign
_CONTEXT = 140  # characters on either side of a mention
_TELLING_LENGTH = 30  # characters; "Great food!" is seldom worth quoting


class Quote(NamedTuple):
    pieces: list[tuple[str, str]]  # each one's kind ("mention", "expression" or "") and text
    row: int
    group: str | None
    merit: tuple[bool, float]


class Digest:
    """`spellings` counts how each mention names its aspect, in the whole file."""

    def __init__(
        self, spellings: Counter[str], wanted: Wanted | None, signs: Mapping[str, int]
    ) -> None:
        self.signs = signs
        self.name_of = {n: n for n in wanted.names} if wanted else group_spellings(spellings)
        counts = Counter(dict.fromkeys(self.name_of.values(), 0))
        for name, count in spellings.items():
            counts[self.name_of[name]] += count
        tally = partial(Tally, signs)
        self.aspects = {name: tally() for name in sorted(counts, key=lambda n: (-counts[n], n))}
        self.main = [name for name in self.aspects if counts[name]][:MAIN_ASPECTS]
        self.overall = tally()
        self.variants: dict[str, Counter[str]] = defaultdict(Counter)
        self.quotes: dict[tuple[str, int], dict[str, Quote]] = defaultdict(dict)
        self.group_reviews: Counter[str] = Counter()
        self.groups: dict[str, Tally] = defaultdict(tally)
        self.by_group: dict[tuple[str, str], Tally] = defaultdict(tally)
        self._group_names: dict[str, str] = {}
        self.statuses: Counter[str] = Counter()
        self.untargeted = 0

    def add_review(
        self, row: int, text: str, group: str | None, mentions: Sequence[Mention]
    ) -> None:
        if group is not None:  # "Acme" and "acme " are one, under the spelling that came first
            shown = " ".join(group.split()) or "(blank)"
            group = self._group_names.setdefault(fold_text(shown), shown)
            self.group_reviews[group] += 1
        labels = defaultdict(list)
        for mention in mentions:
            if not mention["name"]:
                self.untargeted += 1
                continue
            aspect = self.name_of[mention["name"]]
            labels[aspect].append(mention["label"])
            self.variants[aspect][fold_text(text[mention["start"] : mention["end"]])] += 1
            if aspect in self.main:
                self._offer_quote(aspect, row, text, group, mention)
        for aspect, own in labels.items():
            self.aspects[aspect].add_review(own)
            if group is not None:
                self.by_group[group, aspect].add_review(own)
        if every := [label for own in labels.values() for label in own]:
            self.overall.add_review(every)
            if group is not None:
                self.groups[group].add_review(every)

    def _offer_quote(
        self, aspect: str, row: int, text: str, group: str | None, mention: Mention
    ) -> None:
        kept = self.quotes[aspect, self.signs[mention["label"]]]
        sentence = text[mention["sentence"]["start"] : mention["sentence"]["end"]]
        merit = len(sentence) >= _TELLING_LENGTH, round(mention["score"], 4)
        weakest = min(kept, key=lambda key: kept[key].merit) if len(kept) == _QUOTES else None
        if (weakest and merit <= kept[weakest].merit) or (key := fold_text(sentence)) in kept:
            return
        if weakest:
            del kept[weakest]
        kept[key] = Quote(list(_pieces(text, mention)), row, group, merit)

    def summary(self) -> list[dict[str, Any]]:
        return [
            self._figures(name, tally, self.statuses["ok"])
            | {"variants": "; ".join(v for v, _ in self.variants[name].most_common(10))}
            for name, tally in self.aspects.items()
        ]

    def summary_by_group(self) -> Iterator[dict[str, Any]]:
        cells = sorted(self.by_group.items(), key=lambda c: (c[0][0], -c[1].mentions, c[0][1]))
        for (group, aspect), tally in cells:
            yield {"group": group} | self._figures(aspect, tally, self.group_reviews[group])

    @property
    def columns(self) -> list[str]:
        """Those that both summaries have."""
        return list(self._figures("", Tally(self.signs), 0))

    def _figures(self, aspect: str, tally: Tally, reviews: int) -> dict[str, Any]:
        def share(count: int, total: int) -> float | None:
            return round(count / total, 4) if total else None

        net = [round(x, 4) for x in (tally.net, *tally.interval)] if tally.mentions else [None] * 3
        return {
            "aspect": aspect,
            "count": tally.mentions,
            "reviews": tally.reviews,
            "reviews_share": share(tally.reviews, reviews),
            **{f"count_{label}": tally.labels[label] for label in self.signs},
            **{f"share_{name}": share(tally.labels[name], tally.mentions) for name in self.signs},
            **dict(zip(("net_sentiment", "net_low", "net_high"), net, strict=True)),
        }


def _pieces(text: str, mention: Mention) -> Iterator[tuple[str, str]]:
    """The sentence round a mention, cut at spaces if it is long."""
    first, last = mention["sentence"]["start"], mention["sentence"]["end"]
    start, end = max(first, mention["start"] - _CONTEXT), min(last, mention["end"] + _CONTEXT)
    if start > first:
        start = max(start, text.find(" ", start, mention["start"]) + 1)
        yield "", "… "
    if end < last and (space := text.rfind(" ", mention["end"], end)) > 0:
        end = space

    def kind(index: int) -> str:
        if mention["start"] <= index < mention["end"]:
            return "mention"
        spans = mention.get("expression", ())
        return "expression" if any(s["start"] <= index < s["end"] for s in spans) else ""

    yield from pieces(text[start:end], list(map(kind, range(start, end))))
    if end < last:
        yield "", " …"
