"""The days, weeks, months, quarters or years that a trend is counted in."""

import pandas as pd

# The unit, its name, and the longest time in days that it is used for.
_UNITS = [("D", "day", 27), ("W", "week", 110), ("M", "month", 1830), ("Q", "quarter", 5480)]


def periods_of(dates: pd.Series) -> tuple[pd.Series, str]:
    """Each date's period, in a form that sorts, and the unit. A week goes by its Monday."""
    first, last = dates.quantile([0.01, 0.99])  # a stray date does not choose the unit
    fitting = (unit for unit in _UNITS if (last - first).days <= unit[2])
    code, name, _ = next(fitting, ("Y", "year", 0))
    periods = dates.dropna().dt.to_period(code)
    labels = periods.dt.start_time.dt.strftime("%Y-%m-%d") if code == "W" else periods.astype(str)
    return labels.reindex(dates.index).rename("period"), name
