"""Triplet and quad F1, against answers that were worked by hand."""

import ast
from types import SimpleNamespace

import pytest

from absahub.dataset_scripts import CORPORA, load_test_set
from absahub.tasks import get_task

CONFIG = SimpleNamespace(features=["encoder"])
TEXT = "I loved the well-made soup , but the bread was stale"
NO_IMPLICIT = ["holder", "implicit_target", "implicit_expression"]


def opinion(target, expression, polarity, category=None, *, holder=None, score=0.5):
    def spans(words):
        start = TEXT.index(words or "")
        return [{"start": start, "end": start + len(words)}] if words else []

    roles = {"holder": spans(holder), "target": spans(target), "expression": spans(expression)}
    return roles | {"polarity": polarity, "category": category, "score": score}


def scored(task, gold, decoded, **fields):
    return get_task(task).score([{"text": TEXT, "opinions": gold, **fields}], [decoded], CONFIG)


def test_every_part_must_match():
    gold = [
        opinion("soup", "loved", "positive", "food"),
        opinion("soup", "loved", "positive", "style"),
        opinion("bread", "stale", "negative", "food"),
        opinion(None, None, "negative", "service"),
    ]
    decoded = [
        opinion("soup", "loved", "positive", "food", holder="I"),
        opinion("bread", "stale", "negative", "price"),
        opinion("the bread", "stale", "negative", "food"),
        opinion("bread", "stale", "neutral", "food"),
        opinion(None, None, "negative", "service"),
    ]
    result = scored("quad", gold, decoded, unlabelled=["holder"])
    assert result.metrics == pytest.approx(
        {"quad_f1": 4 / 9, "quad_precision": 2 / 5, "quad_recall": 2 / 4}
        | {"triplet_f1": 6 / 8, "triplet_precision": 3 / 5, "triplet_recall": 3 / 3}
    )
    assert result.f1_counts == [(2, 5, 2, 4)]
    assert [o["category"] for o in result.predictions[0]] == [o["category"] for o in decoded]


def test_triplets_merge_categories_and_forgive_kinds_that_are_never_marked():
    gold = [opinion("soup", "well-made", "positive"), opinion("bread", "stale", "negative")]
    decoded = [
        opinion("soup", "well", "positive", "style", score=0.6),  # part of one token
        opinion("soup", "well-made", "positive", "food", score=0.9),
        opinion(None, "loved", "positive"),
        opinion("bread", None, "negative"),
    ]
    result = scored("triplet", gold, decoded, unlabelled=NO_IMPLICIT)
    assert result.f1_counts == [(1, 1, 1, 2)]
    assert [o["category"] for o in result.predictions[0]] == ["food"]
    assert result.metrics["sf1"] == pytest.approx(2 / 3)
    assert scored("triplet", gold, decoded, unlabelled=["holder"]).f1_counts == [(1, 3, 1, 2)]


def test_aspects_as_opinions_are_scored_on_target_and_polarity():
    decoded = [opinion("soup", "loved", "positive"), opinion("soup", "well-made", "positive")]
    gold = [opinion("soup", None, "positive")]
    result = scored("triplet", gold, decoded, unlabelled=[*NO_IMPLICIT, "expression"])
    assert result.f1_counts == [(1, 1, 1, 1)] and "sf1" not in result.metrics


def test_strings_match_at_any_place_and_an_absent_one_is_a_miss():
    quoted = [
        {"target": "the", "expression": words, "polarity": "positive", "category": "x"}
        for words in ("loved", "adored")
    ]
    gold = opinion("the", "loved", "positive", "x")
    later = {"start": TEXT.rindex("the"), "end": TEXT.rindex("the") + 3}
    result = scored("quad", [gold], [gold | {"target": [later]}, gold], quoted=quoted)
    assert result.f1_counts == [(1, 1, 1, 2)]


@pytest.mark.parametrize(
    ("name", "gold", "lost"),
    [("aste_lap14", 543, 2), ("acos_laptop", 1161, 5), ("dmaste_book", 1068, 0)],
)
def test_a_perfect_model_misses_only_the_repeats_in_a_file(corpora, name, gold, lost):
    sentences = load_test_set(name).to_list()
    decoded = [sentence["opinions"] for sentence in sentences]
    counts = get_task(CORPORA[name].tasks[0]).score(sentences, decoded, CONFIG).f1_counts
    assert list(map(sum, zip(*counts, strict=True))) == [gold - lost] * 3 + [gold]


@pytest.mark.parametrize("name", ["asqp_rest15", "asqp_rest16"])
def test_asqp_is_scored_on_the_strings_of_its_file(corpora, name):
    [file] = [file for file in CORPORA[name].files if file.split == "test"]
    lines = [
        line.split("####") for line in (corpora / file.repo / file.path).read_text().splitlines()
    ]
    present = [
        all(s == "NULL" or s.strip() in text for s in (quad[0], quad[3])) and quad[3][-4:] != " kin"
        for text, quads in lines
        for quad in ast.literal_eval(quads)
    ]
    sentences = load_test_set(name).to_list()
    result = get_task("quad").score(sentences, [s["opinions"] for s in sentences], CONFIG)
    assert result.metrics["quad_recall"] == sum(present) / len(present) < 1
