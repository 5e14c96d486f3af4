"""However a corpus spaces its words, the encoder gets the tokens of ordinary prose."""

import pytest

from absahub.modeling.checkpoint.loading import fetch_encoder
from absahub.modeling.external.pretrained import load_tokenizer
from absahub.modeling.structured.pairs.model import PairedProcessor
from absahub.ready import READY_MODELS
from absahub.text.words import split_words


@pytest.fixture(scope="module")
def roberta():
    return load_tokenizer(str(fetch_encoder(READY_MODELS["ready"])))


@pytest.mark.parametrize(
    ("typed", "prose"),
    [
        ("I would n't go ( too dear ) at $ 30 .", "I wouldn't go (too dear) at $30."),
        ("I wouldn't go, it's dear.", "I wouldn't go, it's dear."),
        ("well-made, ca n't fault it", "well-made, can't fault it."),
        ("rude driver", "rude driver."),
        ("n't", "n't."),
    ],
)
def test_the_tokens_are_the_tokenizers_own_for_the_prose(roberta, typed, prose):
    [example] = PairedProcessor(roberta, as_prose=True).encode([{"text": typed}])
    ids, counts = example.arrays["input_ids"].tolist(), example.arrays["token_counts"]
    assert ids == roberta(f" {prose}", add_special_tokens=False)["input_ids"]
    assert len(counts) == len(split_words(typed)) and counts.all()
    assert len(ids) - counts.sum() == (not typed.endswith("."))  # an added stop is no word's


def test_an_empty_text_gets_no_stop(roberta):
    [example] = PairedProcessor(roberta, as_prose=True).encode([{"text": " "}])
    assert not example.arrays["input_ids"].size


@pytest.mark.parametrize(
    ("typed", "prose"),
    [
        ("IT DIDN'T FIT", "it didn't fit."),
        ("<p>It <i>wasn&#39;t</i>&nbsp;well-<b>made</b></p>", "it wasn't well-made."),
        ("MY iPAD BROKE", "my ipad broke."),
        ("slow Shipping, AWFUL box", "slow shipping, awful box."),
        ("Delivery👎 box ❤️ yes", "delivery (thumbs down sign) box (heavy black heart) yes."),
    ],
)
def test_normalizing_drops_shouting_and_markup_and_names_emoji(roberta, typed, prose):
    processor = PairedProcessor(roberta, as_prose=True, normalizes=True)
    [example] = processor.encode([{"text": typed}])
    expected = roberta(f" {prose}", add_special_tokens=False)["input_ids"]
    assert example.arrays["input_ids"].tolist() == expected


def test_words_keep_their_offsets_in_the_markup(roberta):
    text = "<b>Fish</b>&nbsp;&amp; chips"
    [example] = PairedProcessor(roberta, normalizes=True).encode([{"text": text}])
    assert [text[word.start : word.end] for word in example.words] == ["Fish", "&amp;", "chips"]
