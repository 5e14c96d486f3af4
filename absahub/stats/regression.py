"""Least squares with robust intervals."""

import warnings

import numpy as np
from scipy.linalg import null_space
from statsmodels.regression.linear_model import OLS


def linear_effects(outcome: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each feature's coefficient and the ends of its 95% interval. A collinear one has NaN."""
    design = np.column_stack([np.ones(len(outcome)), features])
    is_collinear = (np.abs(null_space(design.T @ design, rcond=1e-10)) > 1e-6).any(1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*rank-deficient")
        fit = OLS(outcome, design).fit(cov_type="HC1", use_t=True)
    return np.where(is_collinear[:, None], np.nan, np.c_[fit.params, fit.conf_int()])[1:]
