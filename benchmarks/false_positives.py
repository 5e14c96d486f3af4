"""How often `absahub compare` finds a difference between two simulated methods.

    python benchmarks/false_positives.py

The chance that a run labels an aspect rightly depends on the sentence, on how the sentence suits
the method, and on the seed. With no gain the methods are equally good, so every finding is false.
"""

from collections import Counter

import numpy as np
from scipy.special import expit

from absahub.ranking.sources.scores import SentenceCounts
from absahub.ranking.statistics.differences import differences
from absahub.tasks.counting import LabelCounting

ALPHA = 0.05


def rejection_rates(
    seeds: tuple[int, int],
    std: float | tuple[float, float],
    *,
    gain: float = 0,
    metric: str = "accuracy",
    sentences: int = 600,
    trials: int = 1000,
    resamples: int = 200,
) -> dict[str, float]:
    """The share of trials with p below alpha. `std` (of seeds) and `gain` are in log-odds."""
    generator, counting, found = np.random.default_rng(0), LabelCounting(), Counter[str]()
    for _ in range(trials):
        owner = np.repeat(np.arange(sentences), generator.integers(1, 4, sentences))
        gold = generator.choice(3, len(owner), p=[0.2, 0.15, 0.65])
        ease = generator.normal(2.2, 2, sentences)
        sides = []
        for count, deviation, lead in zip(seeds, np.broadcast_to(std, 2), (gain, 0), strict=True):
            odds, runs = (ease + lead + generator.normal(0, 1, sentences))[owner], []
            for luck in generator.normal(0, deviation, count):
                wrong = generator.random(len(gold)) > expit(odds + luck)
                predicted = (gold + wrong * generator.integers(1, 3, len(gold))) % 3
                table = counting.of_labels(owner.tolist(), gold.tolist(), predicted.tolist(), 3)
                runs.append(SentenceCounts(counting, table))
            sides.append(tuple(runs))
        a, b = sides
        for name, pair in {"over seeds": (a, b), "one run each": (a[:1], b[:1])}.items():
            p = differences(*pair, ALPHA, resamples)[metric].p
            found[name] += p is not None and p < ALPHA
    return {name: count / trials for name, count in found.items()}


if __name__ == "__main__":
    print("Seeds | Std | Gain | Metric | Over seeds | One run each")
    for seeds, std, gain, metric in [
        ((3, 3), (0, 0), 0, "accuracy"),
        ((3, 3), (0.15, 0.15), 0, "accuracy"),
        ((3, 3), (0.15, 0.15), 0, "macro_f1"),
        ((3, 3), (0.4, 0.4), 0, "accuracy"),
        ((3, 3), (0.4, 0), 0, "accuracy"),
        ((5, 5), (0.4, 0.4), 0, "accuracy"),
        ((2, 2), (0.4, 0.4), 0, "accuracy"),
        ((3, 1), (0.4, 0.4), 0, "accuracy"),
        ((3, 3), (0.15, 0.15), 0.6, "accuracy"),
    ]:
        rates = rejection_rates(seeds, std, gain=gain, metric=metric).values()
        print(seeds, std, gain, metric, *(f"{rate:.1%}" for rate in rates), sep=" | ", flush=True)
