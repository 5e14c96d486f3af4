import pytest
from hypothesis import given
from hypothesis import strategies as st

from absahub.text.sentences import sentence_words, split_sentences
from absahub.text.words import split_words

PIECES = [". ", "! ", "\n", "\r\n\r\n", "Dr. ", "…", "。", '"', ", ", " The", " a", "<br>", "1"]
TEXTS = st.lists(st.text(max_size=5) | st.sampled_from(PIECES), max_size=30).map("".join)


def sentences(text, **options):
    return [text[span["start"] : span["end"]] for span in split_sentences(text, **options)]


@pytest.mark.parametrize(
    "marked",
    [
        "Good soup. |Bad bread! |Why?! |no idea",
        "Dr. Lee paid $4.50 at 5 p.m. on Friday. |J. Doe did not.",
        "See shop.com, e.g. the menu.|The rest is fine.",
        'He said "never again." |We left. 😡 |(Really.) |Done',
        "Nice... but slow... |Then it broke.",
        "Pros:\n|- light\r\n|- cheap\n\n|cons",
        "1. Screen is dim. |2. Keys stick.",
        "This long line was wrapped by a mail program at a width of seventy\ncolumns.",
        "Tea, cake etc. were fine.<br><br>|Staff were not.",
        "寿司は美味しい。|店員は遅い。",
        "¿Qué tal? |¡Muy bien!",
    ],
)
def test_worked_cases(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_blank_text_has_no_sentence():
    assert sentences(" \n\u200b") == []


def test_a_long_sentence_is_cut_at_a_pause():
    assert sentences("a b c d, e f g h", max_words=6) == ["a b c d,", "e f g h"]


@given(TEXTS, st.integers(1, 20))
def test_every_word_is_in_exactly_one_sentence(text, max_words):
    parts = list(sentence_words(text, max_words))
    assert [word for words in parts for word in words] == split_words(text)
    assert all(0 < len(words) <= max_words for words in parts)
