"""Grouping the names of aspects, and the interval of net sentiment."""

import random

import pandas as pd
import pytest

from absahub.analysis.aspects import aspect_summary
from absahub.analysis.mentions import label_signs
from absahub.analysis.names import AspectFilter, group_spellings, spelling
from absahub.text.words import split_words

SIGNS = {"+": 1, "0": 0, "-": -1}
SAME = (
    "battery/Batteries lens/lenses gas/gases cookie/cookies dish/dishes quiche/quiches TV/tvs "
    "potato/potatoes menu/menus bus/buses knife/knives shelf/shelves olive/olives foot/feet "
    "cheese/cheeses café/CAFE\u0301S key/keys"
)
DIFFERENT = (
    "new/news no/noses to/toes plan/planes win/wines bas/bass tea/tease Len/lens GA/gas "
    "glass/glasses good/goods GP/GPS"
)


def mentions(aspects, text):
    found = AspectFilter(aspects).find(split_words(text))
    return [(name, text[span["start"] : span["end"]]) for name, span in found]


@pytest.mark.parametrize("pair", SAME.split() + DIFFERENT.split())
def test_number_and_case(pair):
    one, other = pair.split("/")
    same = pair in SAME.split()
    assert (len(set(group_spellings({one: 1, other: 1}).values())) == 1) == same
    assert bool(mentions([one], other)) == bool(mentions([other], one)) == same


def test_a_group_takes_its_commonest_spelling():
    counts = {"Fry": 1, "fries": 3, "wine list": 2, "Wine Lists": 2, "wine": 9}
    assert list(group_spellings(counts).values()) == ["fries"] * 2 + ["wine list"] * 2 + ["wine"]


def test_spelling_drops_articles_and_stops():
    names = ["The\n room.", "the", "A/C", "C++", "our “fresh” bread"]
    assert list(map(spelling, names)) == ["room", "the", "A/C", "C++", "fresh bread"]


def test_the_longest_wanted_name_wins():
    found = mentions(["battery", "battery life", "Batteries"], "Battery life, batteries, battery")
    assert [name for name, _ in found] == ["battery life", "battery", "battery"]


def test_usual_labels_need_no_telling():
    assert list(label_signs(["NEG", "conflict", "Very positive"], None, None).values()) == [
        -1,
        0,
        1,
    ]
    assert list(label_signs(["-1", "0", "1"], None, None).values()) == [-1, 0, 1]


def summarize(*aspects):
    """Each aspect is a list of reviews, and each review a string of labels."""
    lines = [
        (f"{number:03}", review, label, SIGNS[label], "")
        for number, reviews in enumerate(aspects)
        for review, labels in enumerate(reviews)
        for label in labels
    ]
    mentions = pd.DataFrame(lines, columns=["aspect", "review", "label", "sign", "target"])
    return aspect_summary(mentions, 1000, SIGNS)[["net_sentiment", "net_low", "net_high"]]


def test_the_interval_by_hand():
    # With one more of each sign, the shares are 6/10 and 3/10: 0.3 ± 1.96 sqrt((0.9 - 0.09) / 10).
    expected = [3 / 8, 0.3 - 0.5578, 0.3 + 0.5578]
    assert list(summarize("+++++--0").loc[0]) == pytest.approx(expected, abs=1e-4)


def test_a_review_that_repeats_itself_is_no_more_evidence():
    repeated, once = summarize([sign * 20 for sign in "+++-"], "+++-").to_numpy()
    assert repeated == pytest.approx(once)


@pytest.mark.parametrize(("reviews", "positive"), [(5, 0.85), (30, 0.6), (200, 0.2)])
def test_the_interval_covers_the_truth_when_a_reviews_mentions_agree(reviews, positive):
    rng, weights = random.Random(0), (positive, 0.1, 0.9 - positive)
    samples = (rng.choices("+0-", weights, k=reviews) for _ in range(400))
    table = summarize(*([sign * rng.randint(1, 4) for sign in signs] for signs in samples))
    truth = weights[0] - weights[2]
    assert 0.92 <= ((table["net_low"] <= truth) & (truth <= table["net_high"])).mean() <= 0.99
