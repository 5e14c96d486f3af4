"""The methods' equations once more, for one example at a time, in plain loops over words.

Sequences are Python lists of vectors. Nothing here pads, masks or batches.
"""

import torch

from absahub.contract.subject import Subject
from absahub.modeling import get_method
from absahub.modeling.external.parsing import Parse, Parser, add_parser

TEXT = "we sat , the wine list was very good but the soup is cold"
WORDS = TEXT.split()
SPANS = [(4, 6), (11, 12), (0, 1)]  # wine list, soup, we
LABELS = [2, 0, 2]
HEADS = [1, -1, 1, 5, 5, 6, 1, 8, 6, 12, 11, 12, 6, 12]
_RELATIONS = "nsubj root punct det compound nsubj conj advmod acomp cc det nsubj conj acomp"
RELATIONS = _RELATIONS.split()
TAGS = [relation[:2] for relation in RELATIONS]


class _FixedParser(Parser):
    name, version, weights = "fixed", "1", ""

    def run(self, sentences):
        for words in sentences:
            count = len(words)
            if words == WORDS:
                yield Parse(HEADS, RELATIONS, TAGS, words)
            else:
                yield Parse([-1] + [0] * (count - 1), ["det"] * count, ["de"] * count, words)


def sentence():
    starts = [len(" ".join(WORDS[:index])) + bool(index) for index in range(len(WORDS) + 1)]
    aspects = [
        {"start": starts[s], "end": starts[e] - 1, "label": label}
        for (s, e), label in zip(SPANS, LABELS, strict=True)
    ]
    return {"text": TEXT, "aspects": aspects}


LONGER = {"text": "the bread was very " * 5 + "stale", "aspects": [{"start": 0, "end": 13}]}


def model_of(id, folder, **settings):
    """In double precision, with every new weight random, so that no bias hides behind a zero."""
    add_parser(_FixedParser())
    method = get_method(id)
    settings |= {"parser": "fixed"} if "parser" in method.needs else {}
    model = Subject(method, folder, **settings).new_model(sentences=[sentence()]).double().eval()
    for name, parameter in model.named_parameters():
        if not name.startswith(("encoder.", "vectors.")):
            parameter.data.normal_(std=0.3)
    return model


def vectors(model):
    return [model.vectors.weight[model.processor.tokenizer.convert_tokens_to_ids(w)] for w in WORDS]


def join(*parts):
    return torch.cat([torch.atleast_1d(torch.as_tensor(part).double()) for part in parts])


def mean(rows):
    return sum(rows) / len(rows)


def maximum(rows):
    return torch.stack(rows).amax(0)


def softmax(scores):
    powers = [torch.as_tensor(score).exp() for score in scores]
    return [power / sum(powers) for power in powers]


def weighted(weights, rows):
    return sum(weight * row for weight, row in zip(weights, rows, strict=True))


def att(rows, score):
    return weighted(softmax([score(row) for row in rows]), rows)


def distance(i, s, e):
    return s - i if i < s else max(i - e + 1, 0)


def pos(rows, s, e, reach, inside):
    return [
        row * (inside if s <= i < e else max(0, 1 - distance(i, s, e) / max(reach, 1)))
        for i, row in enumerate(rows)
    ]


def run(one_pass, rows):
    """Left to right, by PyTorch's own layer."""
    return list(one_pass.rnn(torch.stack(rows))[0]) if rows else []


def rnn(recurrent, rows):
    for layer in recurrent.layers:
        states = run(layer[0], rows)
        if len(layer) == 2:
            states = list(map(join, states, run(layer[1], rows[::-1])[::-1]))
        rows = states
    return rows


def conv(convolution, rows):
    weight, bias = convolution.filters.weight, convolution.filters.bias
    width = weight.shape[2]
    return [
        bias
        + sum(
            weight[:, :, k] @ rows[j]
            for k in range(width)
            if 0 <= (j := i + k - (width - 1) // 2) < len(rows)
        )
        for i in range(len(rows))
    ]


def adjacency(down=True, up=True):
    count = range(len(WORDS))
    return [
        [float(i == j or (down and HEADS[j] == i) or (up and HEADS[i] == j)) for j in count]
        for i in count
    ]


def gcn(layer, rows, graph):
    weight, bias = layer.linear.weight, layer.linear.bias
    return [(weighted(a, [weight @ h for h in rows]) / (1 + sum(a)) + bias).relu() for a in graph]


def gate(layer, u, v):
    g = layer.gate(join(u, v)).sigmoid()
    return g * u + (1 - g) * v


def encode(model, *segments):
    """Every word of TEXT is one token, except "sat", which is three."""
    encoded = model.processor.tokenizer(*segments, return_tensors="pt")
    return list(model.encoder(**encoded).last_hidden_state[0])


def first_token(word):
    return word + (1 if word < 2 else 3)


def pair(model, s, e):
    return encode(model, TEXT, " ".join(WORDS[s:e]))


def pooled(pooler, rows):
    return pooler.dense(rows[0]).tanh()
