"""Dates and ratings, as exports spell them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from absahub import AbsahubError
from absahub.analysis.inputs.dates import periods_of, read_dates
from absahub.analysis.inputs.ratings import read_ratings

SPELLINGS = (
    "2024-03-25|2024-03-25T23:30:00-08:00|2024/3/25 9:05|25/03/2024|3/25/24 1:02 PM|25.03.2024|"
    "25-Mar-24|March 25th, 2024|Mon, 25 Mar 2024 10:00:00 GMT|Mon Mar 25 10:00:00 +0000 2024|"
    "Reviewed in Spain on 25 March 2024|20240325|45376|45376.5|1711360800|1711360800000|"
    "1.7113608E+09|2024年3月25日|2024. 03. 25.|10:00 25/03/2024|2024-03-25 10.30.45|"
    "10.30.45 25/03/2024|25.03.24 10.11.12|25 March 2024 10.11.12|25 mars 2024|25. März 2024|"
    "25 de marzo de 2024|25 de març de 2024|25 марта 2024 г.|2024. március 25.|25MAR2024|"
    "25 mrt. 2024|lun., 25 mar. 2024 à 10h30|25 maaliskuuta 2024|2024-03-25T10:00:00.123Z"
)
NAN = np.nan


@pytest.mark.parametrize("cell", SPELLINGS.split("|"))
def test_a_date_in_any_spelling(cell):
    assert read_dates([cell], "when") == [date(2024, 3, 25)]


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        ("2 juillet 2024|1er février 2024|9 juin 2024|3 déc. 2024", "07-02 02-01 06-09 12-03"),
        (
            "mar, 2 jul 2024|mar, 12 nov 2024|mié, 3 ene 2024|mar 5/6/2024",
            "07-02 11-12 01-03 06-05",
        ),
        ("2 listopada 2024|3 stycznia 2024", "11-02 01-03"),
        ("2 listopada 2024|3 siječnja 2024", "10-02 01-03"),
        ("Sept 2024|2024-10|11/2024", "09-01 10-01 11-01"),
    ],
)
def test_months_in_the_columns_language(cells, days):
    expected = [date.fromisoformat(f"2024-{day}") for day in days.split()]
    assert read_dates(cells.split("|"), "when", "dmy") == expected


@pytest.mark.parametrize("cell", ["", "n/a", "3 weeks ago", "2024-02-30", "5", "0001-01-01", "May"])
def test_a_stray_cell_is_no_date(cell):
    assert read_dates(["2024-03-25", cell], "when") == [date(2024, 3, 25), None]


def test_the_order_is_settled_by_the_column_or_by_the_user():
    assert read_dates(["3/4/2024", "13/4/2024"], "when")[0] == date(2024, 4, 3)
    assert read_dates(["3/4/2024", "4/13/2024"], "when")[0] == date(2024, 3, 4)
    assert read_dates(["19-01-24", "20-02-24", "21-02-24"], "when")[0] == date(2024, 1, 19)
    assert read_dates(["3/4/2024"], "when", "dmy") == [date(2024, 4, 3)]
    assert read_dates(["19-01-13"], "when", "ymd") == [date(2019, 1, 13)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("|soon", "'when' holds no date: it has 'soon'"),
        ("1/1/2024|3/4/2024", "day or the month come first in '3/4/2024'.*--date-order"),
        ("13/4/2024|4/13/2024", "day first in '13/4/2024', but the month first"),
        ("19-01-13|19-02-14|20-03-27", "year come first or last in '19-01-13'.*--date-order ymd"),
        ("23/11/05|23/12/18|24/01/02", "year come first or last"),
        ("2 listopada 2024", "'listopada' could be month 10 or 11"),
        ("2 Foo 2024|3 Foo 2024|4 May 2024", "no known format: it has '2 Foo 2024'"),
        ("2024-01-03|2024-02-03|2024-12-03|13/03/2024|14/03/2024|15/03/2024", "swapped"),
    ],
)
def test_dates_that_cannot_be_trusted_are_refused(cells, message):
    with pytest.raises(AbsahubError, match=message):
        read_dates(cells.split("|"), "when")


@pytest.mark.parametrize(
    ("count", "step", "first"),
    [
        (9, "D", "2024-01-03"),
        (60, "D", "2024-01-01"),
        (400, "D", "2024-01"),
        (3, "MS", "2024-02"),
        (3000, "D", "2024Q1"),
    ],
)
def test_the_period_suits_the_time_covered(count, step, first):
    dates = pd.Series(pd.date_range("2024-01-03", periods=count, freq=step))
    assert periods_of(dates)[0][0] == first


def test_a_rating_in_any_spelling():
    fours = "4| 4.0|4,0|4/5|4/5|8/10|4 stars|4.0 out of 5 stars|★★★★☆|4.0E+00|+4|4 - Good|Good (4)"
    fours = f"{fours}|4=Good|4. Good|4 von 5 Sternen|Rated 4 out of 5|4-star".split("|")
    others = ["", "Like", "nan", "inf", "7/5", "N/A", "#DIV/0!", "6 - Don't know"]
    expected = [4] * len(fours) + [NAN] * len(others)
    np.testing.assert_array_equal(read_ratings(fours + others, "stars"), expected)


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 6), [99, 99]),
        (range(1, 6), [9, 9, 8]),
        (range(1, 6), [-1, -2, 999]),
        (range(1, 8), [9, -9]),
        (range(11), [-1, 98, 99]),
        (range(11), [-8, -9]),
        (range(-2, 3), [-9, -99, 99]),
        (range(-3, 2), []),
        (range(-1, 3), []),
        ([-2, -1, 1, 2], []),
        ([20, 50, 77, 88, 99, 100], [999, -1]),
    ],
)
def test_the_whole_scale_counts_and_no_code_does(scale, codes):
    ratings = read_ratings([str(cell) for cell in [*scale, *codes] * 6], "stars")
    np.testing.assert_array_equal(ratings, [*scale, *[NAN] * len(codes)] * 6)


def test_a_scale_with_labelled_ends():
    cells = ["0 - Not at all likely", "5", "10 - Extremely likely", "Extremely likely - 10"]
    assert list(read_ratings(cells, "recommend")) == [0, 5, 10, 10]
    assert list(read_ratings(["−2 (Poor)", "0", "+2 (Great)"], "mood")) == [-2, 0, 2]
    with pytest.raises(AbsahubError, match="3 cells such as 'extremely likely'"):
        read_ratings(["Extremely likely", "5", "8"] * 3, "recommend")
    with pytest.raises(AbsahubError, match="holds no rating"):
        read_ratings(["good"], "stars")
