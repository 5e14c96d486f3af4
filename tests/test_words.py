import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absahub import AbsahubError
from absahub.text.words import (
    check_limits,
    covering_words,
    find_aspect,
    find_mentions,
    join_words,
    normalize,
    split_words,
)

AWKWARD = [
    "n't",
    "’s",
    "e\u0301",
    "ß",
    "İ",
    "ﬁ",
    "寿司",
    "👍🏽",
    "\u200d",
    "\r\n",
    " ",
    "3.5",
    "...",
]
TEXTS = st.lists(st.text(max_size=8) | st.sampled_from(AWKWARD), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("It isn’t Bob's, I'd say...", "It is n't Bob 's , I 'd say ..."),
        ("$4.50 at 7:30 (Wi-Fi)", "$ 4.50 at 7:30 ( Wi - Fi )"),
        ("cafe\u0301\u200b\x00 “ok”", 'café " ok "'),
        ("寿司はgood", "寿 司 は good"),
    ],
)
def test_worked_cases(text, forms):
    assert [word.form for word in split_words(text)] == forms.split()


@given(TEXTS)
def test_words_slice_the_text_and_leave_out_nothing_visible(text):
    end, between = 0, ""
    for word in split_words(text):
        assert end <= word.start < word.end
        assert normalize(text[word.start : word.end]) == word.form
        between, end = between + text[end : word.start], word.end
    for character in between + text[end:]:
        assert character.isspace() or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Cn")


@given(TEXTS)
def test_joined_words_start_where_they_are_said_to(text):
    words = split_words(text)
    joined, starts = join_words(words)
    assert all(joined.startswith(w.form, at) for w, at in zip(words, starts, strict=True))


@given(TEXTS, TEXTS, TEXTS)
def test_a_found_aspect_slices_to_the_aspect(before, aspect, after):
    def folded(part):
        return "".join(word.form.casefold() for word in split_words(part))

    text = f"{before} {aspect} {after}"
    spans = list(find_mentions(text, aspect))
    assert bool(spans) == bool(folded(aspect))
    assert all(folded(text[span["start"] : span["end"]]) == folded(aspect) for span in spans)


@given(TEXTS, st.integers(0, 40), st.integers(0, 40))
def test_covering_words_against_brute_force(text, start, end):
    words = split_words(text)
    touched = [i for i, word in enumerate(words) if max(start, word.start) < min(end, word.end)]
    assert list(covering_words(words, {"start": start, "end": end})) == touched


def test_an_aspect_is_found_as_whole_words_however_it_is_typed():
    text = "Straße İyi: priced rice, CHEF’S  cafe\u0301"
    assert find_aspect(text, "rice") == {"start": 19, "end": 23}
    assert find_aspect(text, "chef's café") == {"start": 25, "end": 38}
    assert find_aspect(text, "price") is None


def test_limits():
    check_limits("a" * 200_000, 1000)
    for text, aspects in (("a" * 200_001, 0), ("a", 1001)):
        with pytest.raises(AbsahubError, match="the limit is"):
            check_limits(text, aspects)
