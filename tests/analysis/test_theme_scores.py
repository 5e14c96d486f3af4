"""What an analysis adds to the theme reader's own scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from absahub.analysis.themes.scoring import ClauseTable, contrasted
from absahub.analysis.themes.shares import reader_error, unsampled_share


def test_a_themes_own_words_are_found_whole_in_any_case_and_script():
    clauses = {
        "The FEE is high": "Fees",
        "Cold coffee": None,
        "c++ builds (slow)": "C++",
        "Доставка опоздала": "Delivery",
        "Недоставка": None,
        "It was shipped": None,
        "Two late  parcels": None,
        "two late parcels.": "Delivery",
    }
    themes = {"Fees": [""], "C++": ["a|b"], "Delivery": ["доставка", "late\nparcel"]}
    table = ClauseTable(pd.DataFrame({"text": list(clauses)}), *[np.zeros(len(clauses))] * 4)
    assert table.for_themes(themes).named.tolist() == [
        [name == own for name in themes] for own in clauses.values()
    ]


def test_contrast_takes_away_what_themes_share_and_no_more():
    def topics(*vectors):
        weights = np.zeros((len(vectors), 3, 4))
        weights[:, 0, :3], weights[:, :, 3], weights[:, 1:, 0] = vectors, -6, 2
        apart = contrasted(weights)
        assert (apart[:, 1:] == weights[:, 1:]).all() and (apart[..., 3] == -6).all()
        return apart[:, 0, :3] / 1.15

    for unchanged in ([[3, 4, 0]], [[3, 4, 0], [0, 0, 2]], [[3, 4, 0], [3, 4, 0]]):
        assert topics(*unchanged) == pytest.approx(np.array(unchanged))
    # Their cosine is 1/2, so each loses a quarter of the other, and is then scaled by 8/7.
    assert topics([1, 1, 0], [1, 0, 1]) == pytest.approx(np.array([[6, 8, -2], [6, -2, 8]]) / 7)


def test_the_readers_error_is_what_a_shift_of_its_logits_would_do():
    logits = np.random.default_rng(0).normal(-3, 3, 1000)
    share = expit(logits).mean()
    slope = (expit(logits + 1e-4).mean() - share) / 1e-4
    sure = reader_error(np.array([0.0, 1.0]))
    assert sure == reader_error(np.zeros(3)) > 0
    variance = (reader_error(expit(logits)) - sure) * share * (1 - share)
    shift = 2.5 * (1 - expit(logits).var() / (share * (1 - share)))
    assert variance == pytest.approx((shift * slope) ** 2, rel=1e-3)


def test_the_share_of_reviews_that_a_sample_does_not_stand_for():
    arrivals = np.repeat([0, 1, 3], [400, 400, 200])
    assert unsampled_share(arrivals, arrivals[::5], 0) == pytest.approx(0)
    assert unsampled_share(arrivals, arrivals[:200], 0) == pytest.approx(0.6)
    assert unsampled_share(arrivals, arrivals[::10], 100) == pytest.approx(0.5)
    assert unsampled_share(arrivals, arrivals[:0], 0) == 0
