"""What the ready theme reader learns from: batches of reviews, each with themes worded afresh."""

import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from absahub.analysis.themes.files import catalogue
from absahub.dataset_scripts import load_corpus
from absahub.records import THEME_POLARITIES
from absahub.text.sentences import by_sentence
from absahub.text.words import text_key

HERE = Path(__file__).parent
HELD_OUT_INDUSTRIES = "Banking", "Travel Booking"
UNSEEN_CORPUS = "memd_books"
BATCH = 24
# Each corpus's wordings, its trade, and how many of its reviews one pass draws.
CORPORA = {
    "fabsa": ("fabsa", None, 5600),
    "cebab": ("cebab", "restaurants", 2000),
    "oats_hotels": ("hotels", "hotels", 500),
    "oats_food": ("groceries", "shops", 400),
    "memd_hotel": ("hotels", "hotels", 800),
    "memd_clothing": ("clothing", "shops", 700),
    "memd_laptop": ("laptops", "gadgets", 1200),
    "memd_restaurant": ("restaurants", "restaurants", 1200),
    "mams_categories": ("restaurants", "restaurants", 200),
}
# These have no categories. Their targets serve as themes, which makes thousands of different ones.
TARGET_CORPORA = {
    **{f"dmaste_{name}": 550 for name in ("electronics", "beauty", "fashion", "home")},
    "opener_es": 300,
}
WRITTEN = 3600  # reviews that one pass puts together from the model-labelled feedback
_MOST_ASKED = 14
_FAR_TRADES = {"health", "employers", "education", "public", "hotels"}  # from shops and software
_JOINS = ". ", ". ", ", ", " and ", "! ", " ", " but ", "\n"

Row = dict[str, Any]


@dataclass
class Topic:
    """A theme, with all the ways of wording it."""

    names: list[str]
    examples: list[str]
    match: str = ""  # finds the labels that it stands for
    listed: tuple[str, list[str]] | None = None  # its wording in the catalogue
    trades: list[str] = field(default_factory=list)  # none means any
    within: str = ""
    said: list[tuple[str, str]] = field(default_factory=list)  # texts and their polarities

    def worded(self, count: int, rng: random.Random) -> tuple[str, list[str]]:
        if self.listed and count and rng.random() < 0.3:
            return self.listed
        return rng.choice(self.names), rng.sample(self.examples, min(count, len(self.examples)))


def _items(line: str) -> list[str]:
    return [item.strip() for item in line.split(";") if item.strip()]


@cache
def written_topics() -> dict[str, Topic]:
    """The catalogue's themes, with their further wordings and their feedback."""
    topics = {}
    for file in sorted(HERE.glob("feedback/*.txt")):
        for section in file.read_text("utf-8").split("\n= ")[1:]:
            name, *lines = section.strip().splitlines()
            fields = dict(line.split(": ", 1) for line in lines if line[0] not in "+-")
            topics[name] = Topic(
                [name, *_items(fields["names"])],
                [*catalogue()[name], *_items(fields["examples"])],
                listed=(name, catalogue()[name]),
                trades=fields.get("trades", "").split(),
                within=fields.get("within", ""),
                said=[(s[2:], THEME_POLARITIES[s[0] == "+"]) for s in lines if s[0] in "+-"],
            )
    for name, topic in topics.items():
        parts = [name, *(other for other in topics if topics[other].within == name)]
        topic.match = f"^({'|'.join(parts)})$"
    return topics


@cache
def corpus_topics(wordings: str) -> list[Topic]:
    topics = []
    for given in tomllib.loads((HERE / "wordings.toml").read_text("utf-8"))[wordings]:
        like = [written_topics()[name] for name in given.get("like", ())]
        examples = [*_items(given.get("examples", "")), *(e for one in like for e in one.examples)]
        if "names" in given:
            topics.append(Topic(_items(given["names"]), examples, given["match"]))
        else:
            topics.append(Topic(like[0].names, examples, given["match"], like[0].listed))
    return topics


def is_held_out(row: Row) -> bool:
    return row["id"].partition("/")[0] in HELD_OUT_INDUSTRIES


@cache
def splits(corpus: str, task: str = "themes") -> dict[str, list[Row]]:
    return {name: split.to_list() for name, split in load_corpus(corpus, task).items()}


@cache
def _training_rows(corpus: str, task: str = "themes") -> list[Row]:
    """Without any text that a corpus holds out, since corpora share texts."""
    rows = (row for row in splits(corpus, task)["train"] if not is_held_out(row))
    return [row for row in rows if text_key(row["text"]) not in _held_out_texts()]


@cache
def _held_out_texts() -> set[str]:
    return {
        text_key(row["text"])
        for corpus in (*CORPORA, UNSEEN_CORPUS)
        for name, rows in splits(corpus).items()
        for row in rows
        if name != "train" or is_held_out(row)
    }


def _batches(rows: Sequence[Row], rng: random.Random) -> Iterator[list[Row]]:
    """Of about one length, which saves padding."""
    ordered = sorted(rows, key=lambda row: len(row["text"]) * rng.uniform(0.92, 1.08))
    return (ordered[first : first + BATCH] for first in range(0, len(ordered) - BATCH + 1, BATCH))


def _asked(batch: Sequence[Row], topics: Sequence[Topic], rng: random.Random) -> list[Row]:
    """The batch with these themes in one wording. Users merge themes, so now and then two are."""
    count, themes = rng.choice((0, 1, 2, 3, 3, 4, 4, 5, 7)), {}
    for topic in topics:
        name, examples = topic.worded(count, rng)
        match = topic.match
        if rng.random() < 0.04 and (other := rng.choice(topics)) is not topic:
            second, more = other.worded(count // 2, rng)
            name, match = f"{name} and {second}", f"{match}|{other.match}"
            examples = [*examples[: count // 2], *more]
        themes[name] = re.compile(match, re.IGNORECASE), examples
    asked = {name: examples for name, (_, examples) in themes.items()}
    return [
        {
            "text": row["text"],
            "asked": asked,
            "themes": [
                label | {"theme": name}
                for name, (match, _) in themes.items()
                for label in row["themes"]
                if match.search(label["theme"])
            ],
        }
        for row in batch
    ]


def _of_corpus(corpus: str, rng: random.Random) -> Iterator[Row]:
    wordings, trade, count = CORPORA[corpus]
    rows, everything = _training_rows(corpus), corpus_topics(wordings)
    far = [
        topic
        for topic in written_topics().values()
        if topic.trades and trade not in topic.trades and set(topic.trades) <= _FAR_TRADES
    ]
    by_asked: dict[tuple[str, ...], list[Row]] = {}
    for row in rng.sample(rows, min(count, len(rows))):
        by_asked.setdefault(tuple(row["asked"]), []).append(row)
    for asked, own in by_asked.items():
        topics = [t for t in everything if any(re.search(t.match, a, re.IGNORECASE) for a in asked)]
        for batch in _batches(own, rng):
            chosen = rng.sample(topics, min(len(topics), _MOST_ASKED - 1))
            yield from _asked(batch, [*chosen, *rng.sample(far, 2)], rng)


@cache
def _target_rows(corpus: str) -> list[Row]:
    """Sentences in which each opinion is labelled with the last word of its target."""
    rows = []
    for review in _training_rows(corpus, "structured"):
        for sentence in by_sentence(review):  # type: ignore[arg-type]
            text, labels = sentence["text"], list[Row]()
            for opinion in sentence["opinions"]:
                target, expression = (
                    " ".join(text[span["start"] : span["end"]] for span in spans).lower()
                    for spans in (opinion["target"], opinion["expression"])
                )
                if (word := target.rpartition(" ")[2]).isalpha() and len(word) > 2:
                    said = [target, f"{expression} {target}"]
                    labels.append({"theme": word, "polarity": opinion["polarity"], "said": said})
            if labels:
                rows.append({"text": text, "themes": labels})
            if labels and len(rows) % 10 == 0:
                bare = labels[0] | {"polarity": "neutral"}
                rows.append({"text": bare["said"][0], "themes": [bare]})
    return rows


def _of_targets(corpus: str, rng: random.Random) -> Iterator[Row]:
    rows, phrases = _target_rows(corpus), dict[str, set[str]]()
    for label in (label for row in rows for label in row["themes"]):
        phrases.setdefault(label["theme"], set()).update(p for p in label["said"] if len(p) < 30)
    for batch in _batches(rng.sample(rows, TARGET_CORPORA[corpus]), rng):
        words = Counter(label["theme"].removesuffix("s") for r in batch for label in r["themes"])
        named = {label["theme"] for row in batch for label in row["themes"]}
        own = {phrase for row in batch for label in row["themes"] for phrase in label["said"]}
        topics = [
            Topic([word], sorted(phrases[word] - own)[::3], f"^{word.removesuffix('s')}s?$")
            for word in sorted(named, key=lambda w: (-words[w.removesuffix("s")], rng.random(), w))
        ]
        yield from _asked(batch, topics[: _MOST_ASKED + 4], rng)


def _bare(name: str, rng: random.Random) -> tuple[str, str, str]:
    return name, rng.choice(("", "The ")) + rng.choice(written_topics()[name].names), "neutral"


def _of_feedback(rng: random.Random) -> Iterator[Row]:
    topics = written_topics()
    lines = (HERE / "feedback/no-opinion.txt").read_text("utf-8").splitlines()[1:]
    trades = sorted({trade for topic in topics.values() for trade in topic.trades})
    for _ in range(WRITTEN // BATCH):
        trade = rng.choice(trades)
        own = [name for name, topic in topics.items() if trade in topic.trades]
        general = [name for name, topic in topics.items() if not topic.trades]
        names = [*rng.sample(own, min(len(own), 8)), *rng.sample(general, 4)]
        names = list(dict.fromkeys([*names, *rng.sample(list(topics), 2)]))
        batch, parts = [], rng.choice((1, 1, 2, 2, 3))
        for _ in range(BATCH):
            drawn = [rng.choice(names if rng.random() < 0.8 else general) for _ in range(parts)]
            said = [(name, *rng.choice(topics[name].said)) for name in drawn]
            if parts == 1:  # a bare topic, as under "What did you dislike?", is only spoken of
                said = [s if rng.random() < 0.8 else _bare(s[0], rng) for s in said]
            said = [("", rng.choice(lines), "") if rng.random() < 0.12 else s for s in said]
            text = "".join(words + rng.choice(_JOINS) for _, words, _ in said[:-1]) + said[-1][1]
            labels = [{"theme": name, "polarity": polarity} for name, _, polarity in said if name]
            batch.append({"text": text + rng.choice(("", ".", ".", "!")), "themes": labels})
        yield from _asked(batch, [topics[name] for name in names], rng)


def training_reviews(passes: int, seed: int) -> dict[str, list[Row]]:
    """By their source. Each pass draws its reviews and wordings anew."""
    rng, reviews = random.Random(seed), dict[str, list[Row]]()
    for _ in range(passes):
        for corpus in CORPORA:
            reviews.setdefault(corpus, []).extend(_of_corpus(corpus, rng))
        for corpus in TARGET_CORPORA:
            reviews.setdefault(corpus, []).extend(_of_targets(corpus, rng))
        reviews.setdefault("feedback", []).extend(_of_feedback(rng))
    return reviews


def second_wording(corpus: str) -> dict[str, tuple[str, list[str]]]:
    """A name and examples for each of the corpus's labels."""
    listed = tomllib.loads((HERE / "second-wording.toml").read_text("utf-8"))[corpus]
    return {label: (name, examples) for label, (name, *examples) in listed.items()}


def reworded(rows: Sequence[Row], wording: dict[str, tuple[str, list[str]]]) -> list[Row]:
    """The rows, asked about these themes alone."""
    return [
        row
        | {
            "asked": dict(wording.values()),
            "themes": [
                label | {"theme": wording[label["theme"]][0]}
                for label in row["themes"]
                if label["theme"] in wording
            ],
        }
        for row in rows
    ]


def validation_reviews() -> dict[str, list[Row]]:
    seen = [row for row in splits("fabsa")["validation"] if not is_held_out(row)]
    return {
        "seen": reworded(seen, second_wording("fabsa")),
        "unseen": reworded(splits(UNSEEN_CORPUS)["validation"], second_wording(UNSEEN_CORPUS)),
    }
