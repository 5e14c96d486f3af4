"""What the ready models are trained on, and what is kept from them."""

import random
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import load_corpus, load_test_set
from absahub.dataset_scripts.corpora.sample import read_marked
from absahub.records import Sentence
from absahub.text.annotated import by_sentence
from absahub.text.sameness import text_key
from absahub.text.sentences import split_sentences
from benchmarks.ready.preparing import NEUTRAL, add_neutral_mentions, as_typed

MESSAGES = Path(__file__).parent / "messages"
REVIEWS = MESSAGES.with_name("reviews")
# Whole domains that no model trains on. So are books, which is why memd_books is not used.
VALIDATION_MESSAGES = ("insurers", "trains")
TEST_MESSAGES = ("gyms", "landlords")
OTHER_LANGUAGES = tuple(f"rest16_{code}" for code in ("es", "fr", "nl", "ru", "tr"))
TESTS = ("rest14", "lap14", "arts_rest14", "arts_lap14", "dmaste_book", *OTHER_LANGUAGES)
_LONGEST = 60  # words; the few longer sentences would take a large share of the time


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
