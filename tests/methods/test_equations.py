"""Each method's logits, in a padded batch, against its equations worked in plain loops."""

import math

import pytest
import torch
from by_hand import (
    LABELS,
    LONGER,
    SPANS,
    adjacency,
    join,
    mean,
    model_of,
    sentence,
    softmax,
    weighted,
)
from equations import EQUATIONS, N, mgan_parts, semantic_graph, tagged_states

from absahub.modeling import list_methods

CLASSIFIERS = [m.id for m in list_methods() if m.model.task == "aspect" and not m.plugin_source]
OPTIONS = [("tnet", {"reach": 6}), ("lcf-bert", {"focus": "cdm"}), ("aspect-span", {"reach": 3})]


@pytest.mark.parametrize(("id", "settings"), [(id, {}) for id in CLASSIFIERS] + OPTIONS)
@torch.no_grad()
def test_logits_follow_the_equations(id, settings, tmp_path):
    model = model_of(id, tmp_path, **settings | ({"layers": 2} if id == "gat-glove" else {}))
    logits = model(**model.processor([LONGER, sentence()])).logits[1]
    expected = torch.stack([EQUATIONS[id](model, s, e) for s, e in SPANS])
    torch.testing.assert_close(logits, expected.float(), atol=2e-5, rtol=2e-5)


def loss_and_logits(model):
    output = model.train()(**model.processor(sentence()))
    return float(output.loss), output.logits[0].tolist()


def cross_entropy(logits, smoothing=0.0):
    def of_row(row, gold):
        targets = [(1 - smoothing) * (k == gold) + smoothing / 3 for k in range(3)]
        return -float(weighted(targets, [p.log() for p in softmax(row)]))

    return mean(list(map(of_row, logits, LABELS)))


@torch.no_grad()
def test_aen_smooths_its_labels(tmp_path):
    loss, logits = loss_and_logits(model_of("aen-bert", tmp_path))
    assert loss == pytest.approx(cross_entropy(logits, 0.2), abs=1e-5)


@pytest.mark.parametrize("id", ["capsnet", "capsnet-bert"])
@torch.no_grad()
def test_capsules_have_a_margin_loss(id, tmp_path):
    model = model_of(id, tmp_path)
    model.capsules.scale.fill_(4)  # so that wrong classes pass the lower margin
    loss, logits = loss_and_logits(model)
    terms = [
        max(0, 0.9 - length) ** 2 if k == gold else 0.6 * max(0, length - 0.1) ** 2
        for row, gold in zip(logits, LABELS, strict=True)
        for k, length in enumerate(map(math.exp, row))
    ]
    assert min(terms[:2]) > 0
    assert loss == pytest.approx(sum(terms) / 3, abs=1e-5)


@torch.no_grad()
def test_mgan_aligns_aspects_whose_labels_differ(tmp_path):
    model = model_of("mgan", tmp_path)
    wine, soup, we = (mgan_parts(model, s, e) for s, e in SPANS)
    total = 0
    for (_, qu, au), (_, qv, av) in ((wine, soup), (we, soup)):  # "we" and "wine list" agree
        g = model.aspect_distance.linear(join(mean(qu), mean(qv), mean(qu) * mean(qv))).sigmoid()
        total -= float(g * sum((a - b) ** 2 for a, b in zip(au, av, strict=True)))
    loss, logits = loss_and_logits(model)
    assert total < -1e-3
    assert loss - cross_entropy(logits) == pytest.approx(0.5 * total / 3, abs=2e-6)


@torch.no_grad()
def test_dualgcn_has_both_regularisers(tmp_path):
    model = model_of("dualgcn", tmp_path)
    overlap = difference = 0
    cells, parse = [(i, j) for i in range(N) for j in range(N)], adjacency()
    for s, e in SPANS:
        graph = semantic_graph(model, tagged_states(model, s, e))
        overlap += sum(weighted(graph[i], graph[j]) ** 2 for i, j in cells if i != j)
        difference += sum((graph[i][j] - parse[i][j]) ** 2 for i, j in cells)
    loss, logits = loss_and_logits(model)
    penalty = 0.2 * overlap**0.5 / 3 + 0.3 * 3 / difference**0.5
    assert loss - cross_entropy(logits) == pytest.approx(penalty, abs=1e-5)


def test_capsnet_guides_start_from_the_words_beside_each_class(tmp_path):
    def beside(words, label):
        aspect = {"start": 0, "end": 4, "label": label}
        return [{"text": f"soup {words} a1 a2 a3 stale", "aspects": [aspect]}] * 3

    model = model_of("capsnet", tmp_path)
    with torch.no_grad():
        model.start_from(beside("cold thin", 0) + beside("plain plain", 1) + beside("good zz", 2))
    ids = model.processor.tokenizer.convert_tokens_to_ids
    cold, thin, plain, good = model.vectors.weight[ids(["cold", "thin", "plain", "good"])]
    sums = torch.stack([cold + thin, plain, good])
    expected = (sums - sums.mean()) / sums.std() * math.sqrt(2 / (3 + 16))
    torch.testing.assert_close(model.capsules.guides.data, expected)


@torch.no_grad()
def test_aens_aspect_changes_how_sharply_a_head_attends_but_not_where(tmp_path):
    """tanh(w . [k; q]) adds the same number to every key's score, and tanh keeps their order."""
    attend = model_of("aen-bert", tmp_path, heads=1).attend_from_aspect
    keys, queries = torch.randn(2, 1, 6, attend.key.in_features).double()
    weights = attend(keys / 4, torch.ones(1, 6, dtype=torch.bool), queries / 4)[1][0]
    assert len({tuple(row.argsort().tolist()) for row in weights}) == 1
    assert not torch.allclose(weights[0], weights[1])
