"""Fragments, lists and emoji, in both polarities evenly: the corpora's short texts are praise."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, product
from pathlib import Path

from absahub.dataset_scripts.corpora.sample import parse_marked
from absahub.records import Sentence

LEXICON = Path(__file__).parent / "lexicon"
_SIGNS = {"positive": "+", "negative": "-"}
_OPPOSITE = {"+": "-", "-": "+"}
_FORMS = (
    *["{{{sign}{quality}}}{n} [{thing}]{n}"] * 10,
    *["[{thing}]{n} {{{sign}{quality}}}{n}"] * 3,
    "[{thing}]{n}: {{{sign}{quality}}}{n}",
    "{{{sign}very {quality}}}{n} [{thing}]{n}",
    "[{thing}]{n} {{{opposite}not {quality}}}{n}",
    "the [{thing}]{n} seemed {{{sign}{quality}}}{n}",
)
_BARE_FORMS = (*["{{{sign}{quality}}}{n}"] * 3, "{{{sign}so {quality}}}{n}")
_SEPARATORS = (", ", ", ", ", ", " ", " ", " and ", " - ", "; ", " / ", " & ")
_COPULAS = ("is", "are", "was", "were")
_ENDINGS = ("", "", "", "", "!", "!!", "...")
_LEAST_AGREEMENT = 0.9  # of a word's uses as an expression, for it to keep its sign when cut out
Phrase = tuple[str, str, str]  # a thing, its quality, and the sign of that


def _rows(name: str) -> list[list[str]]:
    lines = (LEXICON / name).read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line[0] != "#"]


def written_phrases() -> list[Phrase]:
    return [
        (thing, quality, sign)
        for name in ("phrases.txt", "scales.txt", "qualities.txt")
        for things, *qualities in _rows(name)
        for sign, listed in zip("+-", qualities, strict=True)
        for thing, quality in product(things.split(", "), listed.split(", "))
        if quality
    ]


def cut_phrases(sentences: Iterable[Sentence]) -> list[Phrase]:
    """Labelled opinions, cut down to their target and an adjective."""
    phrases, signs = set(), defaultdict[str, Counter[str]](Counter)
    for sentence in sentences:
        for opinion in sentence.get("opinions", ()):
            spans = [*opinion["target"], *opinion["expression"]]
            sign = _SIGNS.get(opinion["polarity"] or "")
            if sign and len(opinion["target"]) == len(opinion["expression"]) == 1:
                thing, quality = (sentence["text"][s["start"] : s["end"]].lower() for s in spans)
                signs[quality][sign] += 1
                stated = [f"{quality} {thing}", *(f"{thing} {v} {quality}" for v in _COPULAS)]
                is_short = quality.isalpha() and thing.replace(" ", "", 1).isalpha()
                if is_short and any(form in sentence["text"].lower() for form in stated):
                    phrases.add((thing, quality, sign))
    return sorted(p for p in phrases if signs[p[1]][p[2]] >= _LEAST_AGREEMENT * signs[p[1]].total())


def fragments(phrases: Sequence[Phrase], count: int, rng: random.Random) -> Iterator[Sentence]:
    """Each is a phrase, or a list of them.

    A quality with one sign is learnt from a few of its things, and one with both needs them all.
    It keeps their proportions, so that "fast" is praise beside a thing that was never seen.
    """
    phrases = sorted(set(phrases))
    uses = Counter((quality, sign) for _, quality, sign in phrases)
    both = {quality for quality, sign in uses if (quality, _OPPOSITE[sign]) in uses}
    weights = [2 if q in both else uses[q, sign] ** -0.5 for _, q, sign in phrases]
    totals = {s: sum(w for w, p in zip(weights, phrases, strict=True) if p[2] == s) for s in "+-"}
    cumulative = list(accumulate(w / totals[p[2]] for w, p in zip(weights, phrases, strict=True)))

    def phrase(number: int) -> str:
        thing, quality, sign = rng.choices(phrases, cum_weights=cumulative)[0]
        form = rng.choice(_FORMS if quality in both else _FORMS + _BARE_FORMS)
        parts = {"thing": thing, "quality": quality, "n": number}
        return form.format(sign=sign, opposite=_OPPOSITE[sign], **parts)

    for _ in range(count):
        listed = map(phrase, range(1, 1 + rng.choice((1, 1, 1, 1, 1, 1, 1, 2, 2, 3))))
        yield parse_marked(rng.choice(_SEPARATORS).join(listed) + rng.choice(_ENDINGS), "fragment")


def emoji_texts(
    phrases: Sequence[Phrase], statements: Sequence[str], count: int, rng: random.Random
) -> Iterator[Sentence]:
    """An emoji is the expression, unless words give the opinion. `statements` hold no opinion."""
    emoji = {_SIGNS.get(name): listed.split() for name, listed in _rows("emoji.txt")}

    def run(sign: str | None) -> str:
        if rng.random() < 0.15:
            return "".join(rng.sample(emoji[sign], 2))
        return rng.choice(emoji[sign]) * rng.choice((1, 1, 1, 1, 2, 3))

    for _ in range(count):
        (thing, quality, sign), other = rng.choice(phrases), rng.choice(phrases)[0]
        marked = f"{{{sign}{run(sign)}}}"
        forms = (
            *[marked, f"[{thing}] {marked}"] * 3,
            f"the [{thing}] {marked}",
            f"{marked} [{thing}]",
            f"[{thing}] {marked} [{other}]2 {{{_OPPOSITE[sign]}{run(_OPPOSITE[sign])}}}2",
            *[f"{rng.choice(statements)} {marked}"] * 2,
            f"{{{sign}{quality}}} [{thing}] {run(rng.choice((sign, None)))}",
            f"{rng.choice((thing, '', rng.choice(statements)))} {run(None)}",
        )
        yield parse_marked(rng.choice(forms), "emoji")
