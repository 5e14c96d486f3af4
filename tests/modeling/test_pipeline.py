import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import absahub
from absahub import AbsahubError
from absahub.modeling.aspect.processor import AspectProcessor

TEXT = "Lenses aside, the LENS is sharp; the tripod's flimsy."


@pytest.fixture(scope="module")
def classify(checkpoint):
    return absahub.pipeline(checkpoint)


@pytest.mark.parametrize(
    ("aspect", "start", "end", "status"),
    [
        ("lens", 18, 22, "ok"),
        ("tripod", 37, 43, "ok"),
        ({"start": 0, "end": 4}, 0, 4, "ok"),
        ({"aspect": "lens", "start": 18}, 18, 22, "ok"),
        ("zoom", None, None, "not_found"),
        ("", None, None, "not_found"),
        ({"aspect": "lens", "start": 19}, None, None, "bad_offsets"),
        ({"start": 50, "end": 99}, None, None, "bad_offsets"),
        ({"start": -3, "end": 2}, None, None, "bad_offsets"),
        ({"start": 6, "end": 7}, None, None, "bad_offsets"),
    ],
)
def test_each_aspect_is_located_or_says_why_not(classify, aspect, start, end, status):
    [finding] = classify({"text": TEXT, "aspects": [aspect]})
    assert (finding["start"], finding["end"], finding["status"]) == (start, end, status)
    if status == "ok":
        assert (
            finding["score"]
            == max(finding["scores"].values())
            == finding["scores"][finding["label"]]
        )
    else:
        assert finding["label"] is None


def test_the_output_has_the_shape_of_the_input(classify):
    one, none = {"text": TEXT, "aspects": ["zoom", "lens"]}, {"text": TEXT, "aspects": []}
    assert list(classify(one)[1]) == [
        "aspect",
        "start",
        "end",
        "label",
        "score",
        "scores",
        "status",
    ]
    assert classify([one, none]) == classify((one, none)) == [classify(one), []]
    assert list(classify(iter([none, one]))) == [[], classify(one)]
    assert classify([]) == []
    assert classify({"text": " ", "aspects": ["a"]})[0]["status"] == "blank_text"


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (TEXT, "Expected"),
        ({"text": TEXT, "aspects": "lens"}, "Expected"),
        ({"text": TEXT, "aspects": [3]}, "neither a string"),
        ({"text": "a" * 200_001, "aspects": ["a"]}, "limit is 200,000"),
        ({"text": "a", "aspects": ["a"] * 1001}, "limit is 1,000"),
    ],
)
def test_bad_input_is_refused(classify, item, message):
    with pytest.raises(AbsahubError, match=message):
        classify(item)


def test_attention_comes_with_offsets(classify):
    [finding] = classify({"text": " Isn’t it  good?", "aspects": ["it"]}, return_attention=True)
    assert [(w["start"], w["end"]) for w in finding["attention"]] == [
        (1, 3),
        (3, 6),
        (7, 9),
        (11, 15),
        (15, 16),
    ]
    assert sum(word["weight"] for word in finding["attention"]) == pytest.approx(1)


def test_a_prediction_does_not_depend_on_the_other_aspects(classify):
    text = " ".join(f"soup{n} was {'good' if n % 3 else 'very cold'}" for n in range(150))
    aspects = [f"soup{n}" for n in range(150)]
    together = classify({"text": text, "aspects": aspects}, return_attention=True)
    for n in (0, 70, 149):
        [alone] = classify({"text": text, "aspects": [aspects[n]]})
        assert alone["scores"] == pytest.approx(together[n]["scores"], abs=1e-6)
        assert alone["window"] == together[n]["window"]


@given(st.text(), st.text(min_size=1, max_size=5), st.text())
def test_any_text_gets_offsets_into_itself(classify, before, aspect, after):
    text, start = before + aspect + after, len(before)
    [finding] = classify({"text": text, "aspects": [{"start": start, "end": start + len(aspect)}]})
    if finding["status"] == "ok":
        assert text[finding["start"] : finding["end"]] == finding["aspect"] == aspect
        assert sum(finding["scores"].values()) == pytest.approx(1)
    else:
        assert not any(character.isalnum() for character in aspect)


@pytest.mark.parametrize(
    "name",
    ["google/bert_uncased_L-2_H-128_A-2", "FacebookAI/roberta-base", "answerdotai/ModernBERT-base"],
)
def test_words_meet_their_tokens_under_real_tokenizers(name):
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    words = [
        "the",
        "bouillabaisse",
        "was",
        "unappetising",
        "<",
        "/",
        "s",
        ">",
        "[",
        "sep",
        "]",
        "wow",
    ]
    text = "the  bouillabaisse\u200b\n was unappetising </s> [SEP] wow"
    processor = AspectProcessor(tokenizer, ["pair", "sentence"], max_tokens=64)
    batch = processor({"text": text, "aspects": ["wow"]})
    pair, single, first = (
        batch[name][0, 0] for name in ("pair_ids", "sentence_ids", "first_token")
    )
    assert torch.equal(pair[: len(single)], single)
    assert batch["sentence_tokens"].item() == len(single)
    assert single.tolist().count(tokenizer.sep_token_id) == 1
    for index in (0, 1, 2, 3, 11):
        own = single[:-1][batch["word_of_token"][0, 0, :-1] == index]
        assert tokenizer.decode(own).strip() == words[index]
        assert pair[first[index]] == own[0]

    long = processor({"text": "unappetising " * 150 + "wow", "aspects": ["wow"]})
    assert long["pair_ids"].shape[-1] <= 64
    assert long["word_span"][0, 0, 1] == long["word_mask"].sum()
