"""Opinions to graphs and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opinions import POLARITIES, SIZE, any_opinion, opinion

from absahub.dataset_scripts import load_corpus
from absahub.metrics.structured import summary, token_opinions
from absahub.text.opinion_graphs import decode_graph, edge_labels, encode_graph

ENCODINGS = ["head-first", "head-final"]
DECODINGS = ["strict", "reference"]


def round_trip(opinions, encoding="head-first", decoding="strict"):
    return [found for _, found in decode_graph(encode_graph(opinions, encoding), decoding)]


@pytest.mark.parametrize(
    ("encoding", "target_edges"),
    [("head-first", [(2, 3), (3, 4), (3, 5)]), ("head-final", [(2, 5), (5, 3), (5, 4)])],
)
def test_i_loved_the_big_pool(encoding, target_edges):
    expected = {(0, 2): "exp-positive", (2, 1): "holder"} | dict.fromkeys(target_edges, "targ")
    assert encode_graph([opinion([0], [2, 3, 4], [1])], encoding) == expected


def test_a_later_opinion_overwrites_an_earlier_one():
    clashing = [opinion([], [1], [0], "positive"), opinion([], [2], [0], "negative")]
    assert round_trip(clashing) == [opinion([], [1], [0], "negative"), clashing[1]]


def test_an_opinion_without_an_expression_has_no_edges():
    assert encode_graph([opinion([0], [1])]) == {}


def test_only_reference_decoding_follows_an_edge_of_another_kind():
    graph = {(0, 1): "exp-positive", (1, 2): "targ", (2, 3): "holder"}
    assert decode_graph(graph, "strict") == [(1, opinion([], [1], [0]))]
    assert decode_graph(graph, "reference") == [(1, opinion([], [1, 2], [0]))]


@given(any_opinion, st.sampled_from(ENCODINGS), st.sampled_from(DECODINGS))
def test_a_lone_opinion_loses_only_its_tokens_second_roles(whole, encoding, decoding):
    holder, target, expression, polarity = whole
    kept = opinion(holder - target - expression, target - expression, expression, polarity)
    assert round_trip([whole], encoding, decoding) == [kept]


_nodes = st.integers(0, SIZE)
_cells = st.tuples(st.just(0) | _nodes, _nodes)


@given(
    st.dictionaries(_cells, st.sampled_from(edge_labels(POLARITIES)), min_size=3),
    st.sampled_from(DECODINGS),
)
def test_any_graph_decodes(graph, decoding):
    decoded = decode_graph(graph, decoding)
    for node, found in decoded:
        assert node - 1 in found.expression and found.polarity in POLARITIES
        assert all(0 <= token < SIZE for role in found.roles for token in role)
    opened = {j for (i, j), label in graph.items() if i == 0 != j and label.startswith("exp")}
    heads = {node for node, _ in decoded}
    assert heads == opened if decoding == "strict" else heads >= opened


@pytest.mark.parametrize(
    ("corpus", "ceilings"),
    [  # strict, then reference (what the authors' converter gives); head-first, then head-final
        ("norec", [94.86, 94.29, 92.97, 92.77]),
        ("multibooked_eu", [100, 100, 100, 100]),
        ("multibooked_ca", [100, 99.96, 99.98, 99.96]),
        ("opener_en", [100, 100, 100, 100]),
        ("opener_es", [100, 100, 100, 100]),
    ],
)
def test_round_trip_ceilings(corpora, corpus, ceilings):
    gold = [token_opinions(s, "spaces") for s in load_corpus(corpus)["validation"].to_list()]
    scores = [
        summary([(g, round_trip(g, encoding, decoding)) for g in gold], encoding)["sf1"]
        for decoding in DECODINGS
        for encoding in ENCODINGS
    ]
    assert [round(100 * score, 2) for score in scores] == ceilings
