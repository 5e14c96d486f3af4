"""What the ready models are trained on, and what is kept from them."""

import csv
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import load_corpus, load_test_set
from absahub.dataset_scripts.corpora.sample import read_marked
from absahub.records import Sentence
from absahub.text.sentences import by_sentence
from absahub.text.words import split_words, text_key
from benchmarks.ready import short_texts, teacher

MESSAGES = Path(__file__).parent / "messages"
# Whole domains that no model trains on. So are books, which is why memd_books is not used.
VALIDATION_MESSAGES = ("insurers", "trains")
TEST_INDUSTRIES = ("Banking", "Travel Booking")  # of FABSA
OTHER_LANGUAGES = tuple(f"rest16_{code}" for code in ("es", "fr", "nl", "ru", "tr"))
_TESTS = ("arts_rest14", "arts_lap14", *OTHER_LANGUAGES)
_VALIDATED = ("rest14", "lap14", "dmaste_book", "fabsa", "cebab")
_WITH_THEMES = ("fabsa", "cebab")
_CUT_TO_PHRASES = ("memd_laptop", "memd_restaurant", "memd_clothing", "dmaste_home", "opener_en")
_GENERATED = 10_000  # texts in a share of 1
_LONGEST = 60  # words; the few longer sentences would take a large share of the time
LABELS = ["negative", "neutral", "positive"]
NEUTRAL = LABELS.index("neutral")
_LEAST_TARGET_SHARE = 0.2  # of a word's uses, for it to count as a name of an aspect
_LEAST_TARGET_COUNT = 4
# No corpus marks requests, so its sentences that may hold one would teach that they do not.
_MAY_WISH = re.compile(
    r"(?i)\b(wish|please|pl[sz]|hope|should|needs?|suggest|if only|(can|could) (you|we)"
    r"|(would|'d) (be|have been) (nice|good|great|better|helpful|useful|handy)"
    r"|(would|'d) (have )?(like|love|prefer))\b"
)


def messages(domains: Iterable[str], folder: Path = MESSAGES) -> list[Sentence]:
    """A marked target with no expression is a neutral aspect, and no opinion."""
    records = [record for name in domains for record in read_marked(folder / f"{name}.txt")]
    for record in records:
        mentions = (o["target"][0] for o in record["opinions"] if not o["expression"])
        record["aspects"] = [{**span, "label": NEUTRAL} for span in mentions]
        record["opinions"] = [o for o in record["opinions"] if o["expression"]]
    return records


@cache
def split(corpus: str, name: str) -> list[Any]:
    return (load_test_set(corpus) if name == "test" else load_corpus(corpus)[name]).to_list()


def fabsa(name: str) -> list[Any]:
    """The test set is every review of `TEST_INDUSTRIES`, and the other splits have none of them."""
    names = ("train", "validation", "test") if name == "test" else (name,)
    reviews = (review for each in names for review in split("fabsa", each))
    return [r for r in reviews if r["id"].startswith(TEST_INDUSTRIES) == (name == "test")]


def behaviour(name: str) -> list[dict[str, str]]:
    """A split of the behavioural suite: each case's `kind`, `text`, and what is `meant`."""
    with (MESSAGES.with_name("behaviour") / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def training_sentences(
    shares: Mapping[str, float], limit: int | None = None
) -> dict[str, list[Sentence]]:
    """By source, less every test and validation text. A share over 1 repeats sentences.

    Reviews are mostly praise, so `shares` thins out only the sentences that have nothing else.
    """
    pool = {}
    for source, share in shares.items():
        rng = random.Random(source)
        if source in ("fragments", "cut_fragments", "emoji"):
            pool[source] = _usable(_generated(source, limit or round(share * _GENERATED), rng))
        elif source in _WITH_THEMES:
            reviews = _first(share, [r for r in _reviews(source) if not _may_wish(r)], rng)[:limit]
            complete = source == "fabsa"  # one of its themes is general satisfaction
            pool[source] = _usable(teacher.corrected(reviews, complete=complete))
        else:
            sentences = _usable(_annotated(source))
            first = _first(share, sentences, rng)
            pool[source] = [*first, *filter(_is_rare, sentences[len(first) :])][:limit]
    return pool


def taught_sentences(corpus: str, labelled: Sequence[Sentence], count: int) -> list[Sentence]:
    """Other sentences of the corpus, with the teacher's opinions in place of their labels."""
    known = {text_key(sentence["text"]) for sentence in labelled}
    reviews = (as_typed(review["text"]) for review in _reviews(corpus) if not _may_wish(review))
    texts = dict.fromkeys(text for review in reviews for text in teacher.sentences_of(review))
    others = [text for text in texts if _is_usable(text) and text_key(text) not in known]
    return [teacher.labelled(text, r.opinions) for text, r in teacher.read(others[:count]).items()]


def _first(share: float, records: list[Any], rng: random.Random) -> list[Any]:
    """It shuffles `records` first."""
    rng.shuffle(records)
    return [records[index % len(records)] for index in range(round(share * len(records)))]


def _is_rare(sentence: Sentence) -> bool:
    return any(opinion["polarity"] != "positive" for opinion in sentence.get("opinions", ()))


def _may_wish(record: Sentence) -> bool:
    return bool(_MAY_WISH.search(record["text"]))


def _is_usable(text: str) -> bool:
    return text_key(text) not in _held_out() and len(text.split()) <= _LONGEST


def _usable(sentences: Iterable[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if _is_usable(sentence["text"])]


def _reviews(corpus: str) -> list[Any]:
    records = fabsa("train") if corpus == "fabsa" else split(corpus, "train")
    return [record for record in records if text_key(record["text"]) not in _held_out()]


def _generated(source: str, count: int, rng: random.Random) -> Iterator[Sentence]:
    if source == "cut_fragments":
        phrases = short_texts.cut_phrases(s for name in _CUT_TO_PHRASES for s in _annotated(name))
    else:
        phrases = short_texts.written_phrases()
    # Within a list, a held-out phrase would not be recognised.
    phrases = [p for p in phrases if _is_usable(f"{p[0]} {p[1]}") and _is_usable(f"{p[1]} {p[0]}")]
    if source != "emoji":
        return short_texts.fragments(phrases, count, rng)
    bare = (s["text"] for s in _annotated("messages") if not s["opinions"])
    statements = [text.rstrip(".") for text in bare if re.fullmatch(r"[\w ]{10,40}\.?", text)]
    return short_texts.emoji_texts(phrases, statements, count, rng)


@cache
def _annotated(source: str) -> list[Any]:
    if is_written := source in ("messages", "reviews", "short", "languages"):
        folder = MESSAGES.with_name(source)
        domains = {file.stem for file in folder.glob("*.txt")} - {*VALIDATION_MESSAGES}
        records = messages(sorted(domains), folder)
    else:
        records = _reviews(source)
    typed: list[Any] = [record | {"text": as_typed(record["text"])} for record in records]
    sentences = [sentence for record in typed for sentence in by_sentence(record)]
    for sentence in sentences:
        for opinion in sentence.get("opinions", ()):
            opinion |= {"holder": [], "category": None}  # each corpus has categories of its own
        if "expression" not in sentence.get("unlabelled", ()):
            # These corpora give a stated fact an expression, so their silence means no opinion.
            sentence["unlabelled"] = ["holder"]
    if source.startswith("dmaste"):
        add_neutral_mentions(sentences)
    return [s for s in sentences if is_written or not ("opinions" in s and _may_wish(s))]


@cache
def _held_out() -> set[str]:
    records = [record for corpus in (*_TESTS, *_VALIDATED) for record in split(corpus, "test")]
    records += [record for corpus in _VALIDATED for record in split(corpus, "validation")]
    records += [*fabsa("test"), *split("mams", "validation"), *messages(VALIDATION_MESSAGES)]
    records += [*behaviour("validation"), *behaviour("test")]
    texts = (as_typed(record["text"]) for record in records)
    return {text_key(part) for text in texts for part in (text, *teacher.sentences_of(text))}


def as_typed(text: str) -> str:
    """Mend the corpora's "didn ' t" and "it 's", at the same length so that offsets still hold."""
    text = re.sub(r"(?i)n ' ?t\b", lambda found: " n't".ljust(len(found[0])), text)
    clitic = r"(?i)(?<=\w) ' ?(s|m|d|re|ve|ll)\b"
    return re.sub(clitic, lambda found: f"'{found[1]}".ljust(len(found[0])), text)


def add_neutral_mentions(sentences: Sequence[Sentence]) -> None:
    """Where a sentence has no opinion, a word that is often a target elsewhere is neutral.

    Product reviews mark no such mention, and a caller who names one expects "neutral".
    """
    uses = Counter(word.form.lower() for s in sentences for word in split_words(s["text"]))
    targets = Counter(
        s["text"][span["start"] : span["end"]].lower()
        for s in sentences
        for span in {t["start"]: t for o in s["opinions"] for t in o["target"]}.values()
    )
    for sentence in sentences:
        for word in () if sentence["opinions"] else split_words(sentence["text"]):
            count = targets[word.form.lower()]
            if count >= max(_LEAST_TARGET_COUNT, _LEAST_TARGET_SHARE * uses[word.form.lower()]):
                sentence["aspects"].append({"start": word.start, "end": word.end, "label": NEUTRAL})
