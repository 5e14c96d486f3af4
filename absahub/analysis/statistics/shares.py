"""Shares of reviews, with Wilson's 95% intervals."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from statsmodels.stats.proportion import proportion_confint


def interval(count: ArrayLike, total: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return proportion_confint(count, total, method="wilson")


def shares_by(key: pd.Series, complaints: pd.DataFrame, praise: pd.DataFrame) -> pd.DataFrame:
    """A row for each value of `key` and each theme. A review with no value is left out."""
    sizes, themes = key.groupby(key).size(), len(complaints.columns)
    table = pd.DataFrame(
        {
            key.name: np.repeat(sizes.index, themes),
            "theme": np.tile(complaints.columns, len(sizes)),
            "reviews": np.repeat(sizes.to_numpy(), themes),
        }
    )
    for count, name, flags in (
        ("complaints", "complaint", complaints),
        ("praise",) * 2 + (praise,),
    ):
        table[count] = flags.groupby(key).sum().to_numpy(int).ravel()
        table[f"{name}_share"] = table[count] / table["reviews"]
        table[f"{name}_low"], table[f"{name}_high"] = interval(table[count], table["reviews"])
    return table
