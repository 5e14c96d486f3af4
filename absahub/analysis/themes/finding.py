"""Themes that nobody named: clusters of what was said, each told by its commonest phrases."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.preprocessing import normalize

from absahub.analysis.names import group_spellings
from absahub.analysis.themes.assigning import OTHER
from absahub.analysis.themes.phrases import Topic, content_words
from absahub.analysis.themes.space import TopicSpace

_MAX_CLUSTERED = 8000  # of the different things said, the commonest
_SMALL_CLUSTERS = 5  # for each theme
_MIN_COHESION = 0.6  # the length of the mean of a cluster's unit vectors
_SAME_SPELLING = 0.85
_EXAMPLES = 15
_CONTEXT_DISCOUNT = 5  # "service slow" is an example only if it is said often
_EXAMPLE_WORDS = 3
_SECOND_WORD_WEIGHT = 0.3  # of the first word's weight, to stand in the name beside it


def usual_count(opinions: int) -> int:
    """8 up to a few hundred opinions, and 15 from some tens of thousands."""
    return int(np.clip(round(3.3 * np.log10(max(opinions, 1))), 8, 15))


def find_themes(
    topics: Sequence[Topic], signs: Sequence[int], space: TopicSpace, count: int | None = None
) -> dict[str, list[str]]:
    """There are fewer than `count` only if too few different things were said."""
    weights = dict(_weights(topics, signs).most_common(_MAX_CLUSTERED))
    if not (items := list(weights)):
        return {}
    vectors = space.of_opinions(items)
    count = min(count or usual_count(len(topics)), len({item.subject for item in items}))
    # The root keeps "food", said a thousand times, from taking several clusters for itself.
    clusters = _clusters(vectors, np.sqrt(list(weights.values())), count)
    clusters = _joining_spellings(clusters, weights)[:count]
    centroids = normalize([vectors[members].sum(0) for members in clusters])

    everywhere, named = _word_weights(weights.items()), dict[str, dict[Topic, int]]()
    for members in clusters:
        own = {items[index]: weights[items[index]] for index in members}
        named[_name(_word_weights(own.items()), everywhere, named)] = own
    leads = {name.split()[0] for name in named}
    return {
        name: _examples(own, centroids, cluster, leads - set(name.split()), space)
        for cluster, (name, own) in enumerate(named.items())
    }


def _clusters(vectors: np.ndarray, weights: np.ndarray, count: int) -> list[np.ndarray]:
    """The members of each, heaviest first, with a few more than `count`.

    k-means alone fills a cluster with whatever fits nowhere. So it makes many small ones, the
    loose ones are dropped, and the rest are merged.
    """
    distinct = len(np.unique(vectors.round(4), axis=0))
    means = KMeans(min(_SMALL_CLUSTERS * count, distinct), n_init=3, random_state=0)
    labels = means.fit_predict(vectors, sample_weight=weights)
    cohesion = np.linalg.norm(means.cluster_centers_, axis=1)
    by_cohesion = np.argsort(-cohesion, kind="stable")
    kept = by_cohesion[: max(2 * count, (cohesion >= _MIN_COHESION).sum())]
    merged = np.arange(len(kept))
    if len(kept) > count:
        wanted = min(len(kept), count + count // 3)  # some to spare, since a few will be tiny
        merging = AgglomerativeClustering(wanted, metric="cosine", linkage="average")
        merged = merging.fit_predict(means.cluster_centers_[kept])
    clusters = [np.flatnonzero(np.isin(labels, kept[merged == c])) for c in np.unique(merged)]
    return sorted(filter(len, clusters), key=lambda members: -weights[members].sum())


def _joining_spellings(
    clusters: list[np.ndarray], weights: Mapping[Topic, int]
) -> list[np.ndarray]:
    """The encoder sets "ambiance" apart from "ambience", so their clusters are joined by letter."""
    pairs, leads, joined = list(weights.items()), list[str](), list[np.ndarray]()
    for members in clusters:
        ((lead, _),) = _word_weights(pairs[index] for index in members).most_common(1)
        if alike := get_close_matches(lead, set(leads) - {lead}, cutoff=_SAME_SPELLING):
            place = leads.index(alike[0])
            joined[place] = np.concatenate([joined[place], members])
        else:
            leads.append(lead)
            joined.append(members)
    return joined


def _weights(topics: Sequence[Topic], signs: Sequence[int]) -> Counter[Topic]:
    """Complaints weigh as much as all the rest, since they are what the themes are for."""
    complaints = sum(sign < 0 for sign in signs)
    boost = int(np.clip(round((len(signs) - complaints) / max(complaints, 1)), 1, 5))
    weights: Counter[Topic] = Counter()
    for item, sign in zip(topics, signs, strict=True):
        if item.subject:
            weights[item] += boost if sign < 0 else 1
    return weights


def _word_weights(weights: Iterable[tuple[Topic, int]]) -> Counter[str]:
    words: Counter[str] = Counter()
    for item, weight in weights:
        words.update(dict.fromkeys(content_words(item.subject), weight))
    return words


def _name(own: Counter[str], everywhere: Counter[str], taken: Collection[str]) -> str:
    """One or two words that are common in the cluster, and rare outside it."""
    spelt = group_spellings(own)
    score: Counter[str] = Counter()
    for word, weight in own.items():
        score[spelt[word]] += weight * weight // everywhere[word]
    ranked = [word for word, _ in score.most_common()]
    first, least = ranked[0], _SECOND_WORD_WEIGHT * score[ranked[0]]
    respelt = get_close_matches(first, ranked[1:], cutoff=_SAME_SPELLING)
    ranked = [word for word in ranked if word not in respelt]
    words = [first, *(w for w in ranked[1:2] if score[w] >= least and 2 * own[w] > everywhere[w])]
    choices = (" and ".join(words), *(f"{first} and {word}" for word in ranked[1:]))
    free = (name for name in choices if name not in taken and name != OTHER)
    return next(free, f"{first} {len(taken) + 1}")


def _examples(
    own: Mapping[Topic, int],
    centroids: np.ndarray,
    cluster: int,
    others: set[str],
    space: TopicSpace,
) -> list[str]:
    """Short phrases that are common, central, and each bring a new word, but none of `others`."""
    weights: Counter[str] = Counter()
    for item, weight in own.items():
        weights.update({item.context: weight // _CONTEXT_DISCOUNT, item.subject: weight})
    phrases = [p for p in +weights if p.count(" ") < _EXAMPLE_WORDS] or list(+weights)
    vectors = space.of_phrases(phrases)
    similarity = vectors @ centroids.T
    score = np.sqrt([weights[p] for p in phrases]) * similarity[:, cluster]
    belongs = (similarity.argmax(1) == cluster) & [others.isdisjoint(p.split()) for p in phrases]
    spellings = get_close_matches(phrases[score.argmax()], phrases, cutoff=_SAME_SPELLING)
    belongs |= np.isin(phrases, spellings)
    examples: list[str] = []
    seen: set[str] = set()
    for index in np.argsort(-score, kind="stable"):
        words = {word.removesuffix("s") for word in content_words(phrases[index])}
        if (belongs[index] or not belongs.any()) and not words <= seen:
            examples.append(phrases[index])
            seen |= words
    return examples[:_EXAMPLES]
