"""The stars that go with a complaint about each theme, from one regression on them all."""

import warnings

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from statsmodels.regression.linear_model import OLS

from absahub.analysis.statistics.findings import FEWEST_REVIEWS


def rating_impact(ratings: pd.Series, complaints: pd.DataFrame) -> pd.DataFrame:
    """A theme has no figures if few complain of it, or if it cannot be told from others.

    `cost` is the effect times the share that complain: what it takes from the average rating.
    """
    rated = complaints[ratings.notna()]
    counts = rated.sum()
    used = counts.index[counts.between(FEWEST_REVIEWS, len(rated) - FEWEST_REVIEWS)]
    table = pd.DataFrame(np.nan, counts.index.rename("theme"), ["effect", "low", "high"])
    if 0 < len(used) < len(rated) - FEWEST_REVIEWS:
        design = np.column_stack([np.ones(len(rated)), rated[used]])
        tangled = (np.abs(null_space(design.T @ design, rcond=1e-10)) > 1e-6).any(1)[1:]
        # Ratings pile up at the ends of their scale, so the errors are robust ones.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*rank-deficient")  # `tangled` sees to that
            fit = OLS(ratings.dropna().to_numpy(), design).fit(cov_type="HC1", use_t=True)
        table.loc[used] = np.column_stack([fit.params, fit.conf_int()])[1:]
        table.loc[used[tangled]] = np.nan
    table = table.assign(complaints=counts, cost=table["effect"] * counts / max(len(rated), 1))
    return table.sort_values("cost", kind="stable").reset_index()
