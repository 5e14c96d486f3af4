"""Shares that allow for a model's mistakes, by a worked case and by simulation."""

import numpy as np
import pytest
from scipy.special import expit

from absahub.stats.prediction_powered import correct
from absahub.stats.proportions import wilson_interval

USUAL_ERROR = 1 / 60


def corrected(truth, scores, checked):
    is_checked = np.arange(len(truth)) < checked
    flags = np.where(is_checked, truth, scores >= 0.5)
    return correct(
        flags, scores, is_checked, truth[is_checked] * 1.0, scores[is_checked], USUAL_ERROR
    )


def test_a_worked_case():
    """The model finds 20 of the 30 true ones in each hundred, and nothing else."""
    place = np.arange(1000) % 100
    truth, scores = place < 30, (place < 20).astype(float)
    weights, error = corrected(truth, scores, 200)
    assert weights.mean() == pytest.approx(0.3)
    assert list(weights[:200]) == list(truth[:200])
    variance = 0.8**2 * 0.1 * 0.9 * (1 / 200 + 1 / 800)
    assert error * 0.3 * 0.7 == pytest.approx(variance, rel=0.03)


def test_with_none_or_all_checked_the_count_stands():
    truth, scores = np.arange(50) < 10, np.linspace(1, 0, 50)
    none, every = corrected(truth, scores, 0), corrected(truth, scores, 50)
    assert (none.weights.mean(), none.error) == (0.5, USUAL_ERROR)
    assert (every.weights.mean(), every.error) == (0.2, 0)


def test_a_few_checks_outweigh_a_record_that_they_refute():
    """The model finds none of the half that is true."""
    truth, scores = np.arange(1000) % 2 == 0, np.zeros(1000)
    assert corrected(truth, scores, 30).weights.mean() == pytest.approx(0.5, abs=0.03)
    assert corrected(truth, scores, 1).weights.mean() < 0.02


@pytest.mark.parametrize("size", [600, 20_000])
@pytest.mark.parametrize(
    ("mean", "bias"), [(-2, 0), (-2, 2.5), (0, -3), (-8, 0), (-6, -3), (-8, 4.5)]
)
def test_intervals_hold_the_share_however_biased_the_model(size, mean, bias):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        logits = rng.normal(mean, 3, size)
        truth = rng.random(size) < expit(logits)
        weights, error = corrected(truth, expit(logits + bias), 200)
        sure = 1 / (1 / size + error)
        low, high = wilson_interval(weights.mean() * sure, sure)
        held.append(low - 1e-9 <= truth.mean() <= high)
        widths.append((high - low) / np.ptp(wilson_interval(truth[:200].sum(), 200)))
    assert np.mean(held) >= 0.92
    assert np.mean(widths) < (0.85 if (mean, bias) == (-2, 0) else 1.03)
