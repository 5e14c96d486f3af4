"""What the ready models are trained on, and what is kept from them."""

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
from absahub.text.sentences import by_sentence, split_sentences
from absahub.text.words import split_words, text_key

MESSAGES = Path(__file__).parent / "messages"
REVIEWS = MESSAGES.with_name("reviews")
# Whole domains that no model trains on. So are books, which is why memd_books is not used.
VALIDATION_MESSAGES = ("insurers", "trains")
TEST_MESSAGES = ("gyms", "landlords")
OTHER_LANGUAGES = tuple(f"rest16_{code}" for code in ("es", "fr", "nl", "ru", "tr"))
TESTS = ("rest14", "lap14", "arts_rest14", "arts_lap14", "dmaste_book", *OTHER_LANGUAGES)
_LONGEST = 60  # words; the few longer sentences would take a large share of the time
LABELS = ["negative", "neutral", "positive"]
NEUTRAL = LABELS.index("neutral")
_LEAST_TARGET_SHARE = 0.2  # of a word's uses, for it to count as a name of an aspect
_LEAST_TARGET_COUNT = 4


def messages(domains: Iterable[str], folder: Path = MESSAGES) -> list[Sentence]:
    """A marked target with no expression is a neutral aspect, and no opinion."""
    records = [record for name in domains for record in read_marked(folder / f"{name}.txt")]
    for record in records:
        mentions = (o["target"][0] for o in record["opinions"] if not o["expression"])
        record["aspects"] = [{**span, "label": NEUTRAL} for span in mentions]
        record["opinions"] = [o for o in record["opinions"] if o["expression"]]
    return records


@cache
def split(corpus: str, name: str) -> list[Sentence]:
    return (load_test_set(corpus) if name == "test" else load_corpus(corpus)[name]).to_list()


def training_sentences(
    shares: Mapping[str, float], *, again: bool = False
) -> dict[str, list[Sentence]]:
    """By corpus, less every test and validation text.

    Reviews are mostly praise, so `shares` thins out only the sentences that have nothing else.
    `again` takes plain shares from the other end, which a first pass left out.
    """
    held = {text_key(text) for text in _held_out_texts()}
    pool = {}
    for corpus, share in shares.items():
        sentences = [
            sentence
            for sentence in _sentences(corpus, held)
            if text_key(sentence["text"]) not in held and len(sentence["text"].split()) <= _LONGEST
        ]
        random.Random(corpus).shuffle(sentences)
        cut = round(share * len(sentences))
        first = [*sentences[:cut], *filter(_is_rare, sentences[cut:])]
        pool[corpus] = sentences[::-1][:cut] if again else first
    return pool


def _is_rare(sentence: Sentence) -> bool:
    return any(opinion["polarity"] != "positive" for opinion in sentence.get("opinions", ()))


def _sentences(corpus: str, held: set[str]) -> list[Any]:
    if corpus == "messages":
        domains = {file.stem for file in MESSAGES.glob("*.txt")}
        records = messages(sorted(domains - {*VALIDATION_MESSAGES, *TEST_MESSAGES}))
    elif corpus == "reviews":
        records = messages(sorted(file.stem for file in REVIEWS.glob("*.txt")), REVIEWS)
    else:
        records = [r for r in split(corpus, "train") if text_key(r["text"]) not in held]
    typed: list[Any] = [record | {"text": as_typed(record["text"])} for record in records]
    sentences = [sentence for record in typed for sentence in by_sentence(record)]
    for sentence in sentences:
        for opinion in sentence.get("opinions", ()):
            opinion |= {"holder": [], "category": None}  # each corpus has categories of its own
        if "expression" not in sentence.get("unlabelled", ()):
            # These corpora give a stated fact an expression, so their silence means no opinion.
            sentence["unlabelled"] = ["holder"]
    if corpus.startswith("dmaste"):
        add_neutral_mentions(sentences)
    return sentences


def _held_out_texts() -> Iterator[str]:
    records = [record for corpus in TESTS for record in split(corpus, "test")]
    records += [*split("dmaste_book", "validation"), *split("mams", "validation")]
    for record in (*records, *messages([*VALIDATION_MESSAGES, *TEST_MESSAGES])):
        yield (text := as_typed(record["text"]))
        yield from (text[part["start"] : part["end"]] for part in split_sentences(text))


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
