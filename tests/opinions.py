"""Opinions for tests, written briefly."""

from hypothesis import strategies as st

from absahub.text.opinion_graphs import TokenOpinion, space_tokens

POLARITIES = ["negative", "positive"]
SIZE = 7


def opinion(holder=(), target=(), expression=(), polarity="positive"):
    return TokenOpinion(frozenset(holder), frozenset(target), frozenset(expression), polarity)


def sentence(text, *opinions, id="1"):
    tokens = space_tokens(text)
    return {"id": id, "text": text, "opinions": [o.in_characters(tokens) for o in opinions]}


_words = st.integers(0, SIZE - 1)
any_opinion = st.builds(
    opinion,
    st.sets(_words, max_size=2),
    st.sets(_words),
    st.sets(_words, min_size=1),
    st.sampled_from(POLARITIES),
)
