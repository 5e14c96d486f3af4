from collections import Counter

import pytest

from absahub.dataset_scripts.corpora.sample import DOMAINS, read_sample
from absahub.errors import AbsahubError
from absahub.text.words import split_words

ROLES = ("holder", "target", "expression")


def opinions_of(domain, text):
    [sentence] = [sentence for sentence in read_sample(domain) if sentence["text"] == text]
    return [
        (
            *("…".join(text[s["start"] : s["end"]] for s in opinion[role]) for role in ROLES),
            opinion["polarity"],
        )
        for opinion in sentence["opinions"]
    ]


def test_contrasts_gaps_and_shared_spans():
    assert opinions_of("cameras", "Sharp lens, flimsy tripod.") == [
        ("", "lens", "Sharp", "positive"),
        ("", "tripod", "flimsy", "negative"),
    ]
    assert opinions_of("hotels", "The airport shuttle let us down twice.") == [
        ("us", "airport shuttle", "let…down", "negative")
    ]
    assert opinions_of("cafes", "Both the tables and the floor were dirty.") == [
        ("", "tables", "dirty", "negative"),
        ("", "floor", "dirty", "negative"),
    ]


@pytest.mark.parametrize("domain", DOMAINS)
def test_opinions_are_whole_and_on_word_boundaries(domain):
    for sentence in read_sample(domain):
        words = split_words(sentence["text"])
        polarities = {}
        for opinion in sentence["opinions"]:
            assert opinion["expression"], sentence
            [target] = opinion["target"]
            polarity = opinion["polarity"]
            assert polarities.setdefault(target["start"], polarity) == polarity, sentence
            for span in (span for role in ROLES for span in opinion[role]):
                assert span["start"] in {word.start for word in words}, sentence
                assert span["end"] in {word.end for word in words}, sentence


@pytest.mark.parametrize("domain", DOMAINS)
def test_each_domain_is_varied(domain):
    sentences = read_sample(domain)
    assert len({s["text"] for s in sentences}) == len({s["id"] for s in sentences}) == 120
    opinions = [opinion for sentence in sentences for opinion in sentence["opinions"]]
    counts = Counter(opinion["polarity"] for opinion in opinions)
    assert set(counts) == {"positive", "negative", "neutral"}
    assert min(counts.values()) > 0.1 * len(opinions)
    assert sum(bool(opinion["holder"]) for opinion in opinions) >= 15
    assert any(not sentence["opinions"] for sentence in sentences)


def test_unknown_domain():
    with pytest.raises(AbsahubError, match="Did you mean 'hotels'"):
        read_sample("hotel")
