"""Each method's logits for the aspect [s, e) of by_hand.TEXT, worked in plain loops."""

import math

import torch
from by_hand import (
    HEADS,
    RELATIONS,
    SPANS,
    TAGS,
    TEXT,
    WORDS,
    adjacency,
    att,
    conv,
    distance,
    encode,
    first_token,
    gate,
    gcn,
    join,
    maximum,
    mean,
    pair,
    pooled,
    pos,
    rnn,
    run,
    softmax,
    vectors,
    weighted,
)

N = len(WORDS)
EQUATIONS = {}


def of(*ids):
    def keep(function):
        EQUATIONS.update(dict.fromkeys(ids, function))
        return function

    return keep


@of("context-avg", "ae-context-avg")
def bag(m, s, e):
    x = vectors(m)
    return m.classifier(mean(x) if m.method.id == "context-avg" else join(mean(x), mean(x[s:e])))


CELLS = ("lstm", "gru", "bilstm", "bigru")


@of(*(prefix + cell for prefix in ("", "at-", "atae-") for cell in CELLS))
def recurrent(m, s, e):
    kind, _, cell = m.method.id.rpartition("-")
    passes = m.rnn.layers[0]
    assert [type(p.rnn).__name__ for p in passes] == [cell.removeprefix("bi").upper()] * (
        1 + ("bi" in cell)
    )
    x, size = vectors(m), m.config.hidden_size
    h = rnn(m.rnn, [join(row, mean(x[s:e])) for row in x] if kind == "atae" else x)
    last = join(h[-1][:size], h[0][size:])
    if not kind:
        return m.classifier(last)
    c = att(h, lambda k: m.attention.energy(m.attention.key(k).tanh()))
    return m.classifier(c if kind == "at" else m.mix(join(c, last)).tanh())


@of("td-lstm", "tc-lstm")
def target_dependent(m, s, e):
    x = vectors(m)
    x = x if m.method.id == "td-lstm" else [join(row, mean(x[s:e])) for row in x]
    left, right = m.lstm.layers[0]
    return m.classifier(join(run(left, x[:e])[-1], run(right, x[s:][::-1])[-1]))


def tanh_bilinear(layer, rows, q):
    return att(rows, lambda k: (k @ layer.query(q) + layer.bias).tanh()) if rows else 0 * q


@of("lcr-rot")
def rotatory(m, s, e):
    x = vectors(m)
    target = rnn(m.aspect_lstm, x[s:e])
    cl = tanh_bilinear(m.attend_left, rnn(m.left_lstm, x[:s]), mean(target))
    cr = tanh_bilinear(m.attend_right, rnn(m.right_lstm, x[e:]), mean(target))
    tl = tanh_bilinear(m.attend_from_left, target, cl)
    return m.classifier(join(cl, tl, tanh_bilinear(m.attend_from_right, target, cr), cr))


@of("memnet")
def memnet(m, s, e):
    x = vectors(m)
    q, w = mean(x[s:e]), join(m.attention.key.weight[0], m.attention.query.weight[0])
    for _ in range(3):
        hop = att(x[:s] + x[e:], lambda k, q=q: (w @ join(k, q) + m.attention.query.bias).tanh())
        q = hop + m.carry(q)
    return m.classifier(q)


@of("ram")
def ram(m, s, e):
    h = pos(rnn(m.lstm, vectors(m)), s, e, N, 1)
    memory = [join(row, math.copysign(distance(i, s, e), i - s) / N) for i, row in enumerate(h)]
    episode = torch.zeros(m.config.hidden_size).double()
    for hop in m.hops:
        episode = m.update(att(memory, hop), episode)
    return m.classifier(episode)


@of("cabasc")
def cabasc(m, s, e):
    x = vectors(m)
    left = [m.left_weight(h).sigmoid() + 0.5 for h in rnn(m.left_gru, x[:e][::-1])[::-1]]
    right = [m.right_weight(h).sigmoid() + 0.5 for h in rnn(m.right_gru, x[s:])]
    beta = left[:s] + [(left[i] + right[i - s]) / 2 for i in range(s, e)] + right[e - s :]
    memory = [b * row for b, row in zip(beta, x, strict=True)]
    a, q = m.attention, join(mean(x[s:e]), mean(memory))
    c = att(memory, lambda k: a.energy((a.key(k) + a.query(q)).tanh()))
    return m.classifier(m.mix(c + mean(memory)).tanh())


def both(m, s, e):
    return rnn(m.text_lstm, vectors(m)), rnn(m.aspect_lstm, vectors(m)[s:e])


@of("ian")
def ian(m, s, e):
    h, q = both(m, s, e)
    target = tanh_bilinear(m.attend_aspect, q, mean(h))
    return m.classifier(join(target, tanh_bilinear(m.attend_text, h, mean(q))))


@of("aoa")
def attention_over_attention(m, s, e):
    h, q = both(m, s, e)
    alpha = [softmax([hi @ qj for hi in h]) for qj in q]
    beta = [softmax([hi @ qj for qj in q]) for hi in h]
    b = [mean([row[j] for row in beta]) for j in range(len(q))]
    return m.classifier(weighted([weighted(b, [a[i] for a in alpha]) for i in range(N)], h))


def mgan_parts(m, s, e):
    h, q = both(m, s, e)
    h = pos(h, s, e, N - (e - s) + 1, 0)
    return h, q, softmax([k @ m.attend_text.query(mean(q)) for k in h])


@of("mgan")
def mgan(m, s, e):
    h, q, alpha = mgan_parts(m, s, e)
    c2 = att(q, lambda k: k @ m.attend_aspect.query(mean(h)))
    u = [[m.similarity.linear(join(hi, qj, hi * qj)) for qj in q] for hi in h]
    f1 = weighted(softmax([max(row) for row in u]), h)
    f2 = mean([weighted(softmax(row), q) for row in u])
    return m.classifier(join(weighted(alpha, h), f1, f2, c2))


@of("cnn")
def cnn(m, s, e):
    assert [c.filters.kernel_size[0] for c in m.convolutions] == [3, 4, 5]
    return m.classifier(join(*(maximum(conv(c, vectors(m))).relu() for c in m.convolutions)))


@of("gcae")
def gcae(m, s, e):
    x = vectors(m)
    u = m.aspect_gate(maximum(conv(m.aspect_convolution, x[s:e])).relu())
    widths = [
        zip(conv(a, x), conv(b, x), strict=True) for a, b in zip(m.sentiment, m.gate, strict=True)
    ]
    return m.classifier(join(*(maximum([a.tanh() * (b + u).relu() for a, b in w]) for w in widths)))


@of("tnet")
def tnet(m, s, e):
    h, q = both(m, s, e)
    p = [max(0, 1 - (e - 1 - i if i < s else i - s) / m.config.reach) for i in range(N)]
    for _ in range(2):
        z = [m.transform(join(row, att(q, row.dot))).relu() for row in h]
        h = [p[i] * (h[i] + z[i]) for i in range(N)]
    return m.classifier(maximum(conv(m.convolution, h)).relu())


@of("ascnn", "asgcn", "astcn")
def retrieval(m, s, e):
    h = rnn(m.lstm, vectors(m))

    def stack(layers, graph):
        g = h
        for layer in (layers.first, layers.second):
            g = pos(g, s, e, N - (e - s), 0)
            g = gcn(layer, g, graph) if graph else [row.relu() for row in conv(layer, g)]
        return sum(g[s:e])

    if m.method.id == "astcn":
        q = join(stack(m.down, adjacency(up=False)), stack(m.up, adjacency(down=False)))
    else:
        q = stack(m, None) if m.method.id == "ascnn" else stack(m.layers, adjacency())
    return m.classifier(att(h, q.dot))


@of("bert-spc")
def bert_spc(m, s, e):
    return m.classifier(pooled(m.pooler, pair(m, s, e)))


@of("aen-bert")
def aen(m, s, e):
    def mha(layer, keys, queries):
        def head(n, query):
            k, q = [layer.key(key).chunk(8)[n] for key in keys], layer.query(query).chunk(8)[n]
            return att(k, lambda key: layer.energy(join(key, q)).tanh())

        return [layer.output(join(*(head(n, query) for n in range(8)))) for query in queries]

    c, t = encode(m, TEXT), encode(m, " ".join(WORDS[s:e]))
    hc = list(map(m.text_pointwise, mha(m.attend_within, c, c)))
    ht = list(map(m.aspect_pointwise, mha(m.attend_from_aspect, c, t)))
    return m.classifier(join(mean(hc), mean(mha(m.attend_across, hc, ht)), mean(ht)))


def squash(x):
    return x * x.norm() / (1 + x.norm() ** 2)


@of("capsnet", "capsnet-bert")
def capsule_routing(m, s, e):
    if m.method.id == "capsnet":
        x = vectors(m)
        v, x = mean(x[s:e]), [*x[:s], m.placeholder, *x[e:]]
        h = [
            a + join(b, b) for a, b in zip(rnn(m.gru, [join(row, v) for row in x]), x, strict=True)
        ]
    else:
        rows = pair(m, s, e)
        h, v = rows[: first_token(N) + 1], mean(rows[first_token(N) + 1 :])
    c = m.capsules
    p = [squash(c.primary(row)) for row in h]
    u = softmax([row @ c.attention.query(squash(c.aspect(v))) for row in p])
    w = [softmax([row @ c.route(squash(z)) for z in c.guides]) for row in p]
    sums = [sum(u[i] * w[i][k] * p[i] for i in range(len(p))) for k in range(3)]
    return join(*(squash(c.scale * total).norm() for total in sums)).log()


ROOTED = {  # read off the tree in by_hand.HEADS
    (4, 6): "3 2 none det none none nsubj 3 2 3 4 3 2 3",
    (11, 12): "4 3 none 4 4 3 2 4 3 2 det none nsubj 2",
    (0, 1): "none nsubj none 4 4 3 2 4 3 4 far 4 3 4",
}


@of("rgat", "rgat-bert")
def aspect_rooted(m, s, e):
    def highways(layers, x):
        for layer in layers:
            g = layer.gate(x).sigmoid()
            x = g * layer.transform(x).relu() + (1 - g) * x
        return x

    if m.method.id == "rgat":
        x = [highways(m.highways, row) for row in vectors(m)]
        h = rnn(m.lstm, x)
        other = att(h, mean(rnn(m.lstm, x[s:e])).dot)
    else:
        rows = pair(m, s, e)
        h, other = [rows[first_token(i)] for i in range(N)], pooled(m.pooler, rows)
    names, r = ["none", "far", "2", "3", "4", *m.processor.relations], m.relational
    y = [highways(r.highways, r.labels.weight[names.index(n)]) for n in ROOTED[s, e].split()]
    return m.classifier(join(mean([weighted(softmax(list(map(j, y))), h) for j in r.heads]), other))


def relation_aware(m, x, s, e):
    def label(i, j):
        if HEADS[j] == i or HEADS[i] == j:
            name = RELATIONS[j if HEADS[j] == i else i]
            return m.graph.labels.weight[m.processor.relations.index(name)]
        return m.graph.labels.weight[-1] if i == j or (s <= i < e and s <= j < e) else None

    def head(layer, z, n, i):
        q, k, v = (
            [f(row).chunk(layer.heads)[n] for row in z]
            for f in (layer.query, layer.key, layer.value)
        )
        near = {j: y for j in range(N) if (y := label(i, j)) is not None}
        scores = [q[i] @ (k[j] + layer.label_key(y)) / len(q[i]) ** 0.5 for j, y in near.items()]
        return weighted(softmax(scores), [v[j] + layer.label_value(y) for j, y in near.items()])

    for layer in m.graph.layers:
        z = list(map(layer.norm, x))
        x = [
            x[i] + layer.output(join(*(head(layer, z, n, i) for n in range(layer.heads))))
            for i in range(N)
        ]
        x = [row + layer.feedforward(row) for row in x]
    return list(map(m.graph.norm, x))


def tagged_states(m, s, e):
    tags = [m.tags.weight[m.processor.tags.index(tag)] for tag in TAGS]
    offsets = [m.offsets.weight[80 + distance(i, s, e) * (-1 if i < s else 1)] for i in range(N)]
    return rnn(m.lstm, list(map(join, vectors(m), tags, offsets)))


@of("gat-glove")
def gat_glove(m, s, e):
    h = tagged_states(m, s, e)
    g = mean(list(map(m.from_graph, relation_aware(m, h, s, e)[s:e])))
    return m.classifier(gate(m.gate, g, mean(list(map(m.from_lstm, h[s:e])))))


@of("gat-bert")
def gat_bert(m, s, e):
    rows = pair(m, s, e)
    h = [m.narrow(rows[first_token(i)]) for i in range(N)]
    gated = gate(m.gate, mean(relation_aware(m, h, s, e)[s:e]), mean(h[s:e]))
    return m.classifier(join(gated, pooled(m.pooler, rows)))


def semantic_graph(m, h):
    rows = [softmax([m.query(a) @ m.key(b) / len(a) ** 0.5 for b in h]) for a in h]
    return [[1.0 if i == j else float(rows[i][j]) for j in range(N)] for i in range(N)]


@of("dualgcn")
def dualgcn(m, s, e):
    y = z = h = tagged_states(m, s, e)
    semantic = semantic_graph(m, h)
    for syntax_layer, meaning_layer in zip(m.syntax_layers, m.meaning_layers, strict=True):
        ys, zs = gcn(syntax_layer, y, adjacency()), gcn(meaning_layer, z, semantic)
        y = [att(zs, m.to_meaning(row).dot) for row in ys]
        z = [att(ys, m.to_syntax(row).dot) for row in zs]
    return m.classifier(join(mean(z[s:e]), mean(y[s:e])))


def focused(m, rows, s, e):
    length = first_token(N) + 1
    beyond = [max(distance(i, first_token(s), first_token(e)) - 3, 0) for i in range(len(rows))]
    weights = [1 - b / length if m.config.focus == "cdw" else b == 0 for b in beyond]
    return [row * weights[i] * (i < length) for i, row in enumerate(rows)]


def self_attention(layer, rows):
    def head(n, query):
        q = layer.query(query).chunk(2)[n]
        scores = [q @ layer.key(row).chunk(2)[n] / len(q) ** 0.5 for row in rows]
        return weighted(softmax(scores), [layer.value(row).chunk(2)[n] for row in rows])

    return [join(head(0, query), head(1, query)).tanh() for query in rows]


@of("lcf-bert")
def lcf(m, s, e):
    whole, local = pair(m, s, e), focused(m, encode(m, TEXT), s, e)
    local += [0 * local[0]] * (len(whole) - len(local))
    fused = list(map(m.fuse, map(join, local, whole)))
    return m.classifier(pooled(m.head, self_attention(m.attention, fused)))


@of("lsa")
def lsa(m, s, e):
    we, wine, soup = sorted(SPANS)
    spans = {we: (we, we, wine), wine: (wine, we, soup), soup: (soup, wine, soup)}[s, e]
    whole = pair(m, s, e)
    parts = [
        self_attention(a, focused(m, whole, *span))
        for a, span in zip(m.contexts, spans, strict=True)
    ]
    fused = list(map(m.fuse, map(join, whole, map(m.aggregate, map(join, *parts)))))
    return m.classifier(pooled(m.head, self_attention(m.attention, fused)))


@of("aspect-span")
def aspect_span(m, s, e):
    rows, reach = encode(m, TEXT), m.config.reach
    tokens = [(i, rows[p]) for i in range(N) for p in range(first_token(i), first_token(i + 1))]
    v = mean([h for i, h in tokens if s <= i < e])
    signed = [min(distance(i, s, e), reach) * (-1 if i < s else 1) for i in range(N)]
    scores = [h @ m.query(v) / len(v) ** 0.5 + m.nearness[reach + signed[i]] for i, h in tokens]
    return m.classifier(m.mix(join(v, weighted(softmax(scores), [h for _, h in tokens]))).tanh())
