"""RACL's tags, its equations in plain loops, and how its spans become opinions."""

from math import log2

import pytest
import torch
from opinions import opinion, sentence
from torch.nn.functional import conv1d, one_hot
from torch.testing import assert_close

from absahub.contract.subject import Subject
from absahub.modeling import get_method
from absahub.modeling.structured.racl import _drop_blocks

TAGS = "OBI"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Subject(get_method("racl"), tmp_path_factory.mktemp("racl")).model


def test_tokens_are_tagged(model):
    gapped = opinion([], [0, 1], [2, 4], "negative")
    text = "ale list was very cold"  # a ##l ##e
    targets, expressions, polarities = model.processor(sentence(text, gapped))["labels"][0].T
    assert "".join(TAGS[tag] for tag in targets) == "BIIIOOO"
    assert "".join(TAGS[tag] for tag in expressions) == "OOOOBOB"
    assert polarities.tolist() == [0] * 4 + [-100] * 3


@pytest.mark.parametrize(
    ("targets", "expressions", "pairs"),
    [
        ("OOBOO", "BOOOB", [([2], [0]), ([], [4])]),  # a tie goes to the left
        ("OIIOO", "OOOBI", [([1, 2], [3, 4])]),  # a stranded I begins a span
        ("BBOOO", "OOOOB", [([0], [4]), ([1], [4])]),
        ("OBOOO", "OOOOO", [([1], [])]),
    ],
)
def test_each_target_takes_the_nearest_expression(model, targets, expressions, pairs):
    [example] = model.processor.encode([{"text": "a a a a a"}])
    tags = [one_hot(torch.tensor(list(map(TAGS.index, t))), 3) for t in (targets, expressions)]
    logits = torch.cat([*tags, torch.tensor([[0.0, 1.0]] * 5)], 1)
    found = [o for o, _ in model.processor.find(example, {"logits": logits})]
    assert found == [opinion([], *pair) for pair in pairs]


@torch.no_grad()
def test_the_equations(model):
    batch = model.processor([{"text": "the soup was very cold"}, {"text": "a " * 8}])
    words = range(5)
    query = model.narrow(model.read_tokens(batch["input_ids"]))[0, :5]
    near = torch.tensor([[(i != j) / log2(2 + abs(i - j)) for j in words] for i in words])

    def convolve(layer, states):
        return conv1d(states.T, *layer.parameters(), padding=1).T.relu()

    def attend(vector, others):
        return torch.stack([torch.cosine_similarity(vector, o, 0) for o in others]).softmax(0)

    a = o = c = query
    by_hop = []
    for hop in model.hops:
        a, o = convolve(hop.read_targets, a), convolve(hop.read_expressions, o)
        c = convolve(hop.read_context, c)
        to_o, to_a = [attend(a[i], o) for i in words], [attend(o[i], a) for i in words]
        a, o = (
            torch.stack([torch.cat([a[i], to_o[i] @ o]) for i in words]),
            torch.stack([torch.cat([o[i], to_a[i] @ a]) for i in words]),
        )
        targets, expressions = hop.tag_targets(a), hop.tag_expressions(o)
        sure = torch.tensor([max(0, 1 - 2 * row.softmax(0)[0]) for row in expressions])
        query = query.clone()
        for i in words:
            likeness = torch.stack([query[i] @ c[j] / c[j].norm() for j in words])
            query[i] += ((likeness * near[i]).softmax(0) + to_o[i] + sure * near[i]) @ c
        by_hop.append(torch.cat([targets, expressions, hop.classify(query)], 1))
    assert_close(model(**batch).logits[0, :5], sum(by_hop) / 3, atol=1e-4, rtol=0)


def test_drop_block_keeps_the_mean():
    torch.manual_seed(0)
    dropped = _drop_blocks(torch.ones(4, 100, 100), 0.5)
    assert set(dropped.unique().tolist()) == {0, 2}
    assert dropped.mean() == pytest.approx(1, abs=0.05)
