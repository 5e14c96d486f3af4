"""Dates, ratings, repeats and files of themes, as people save them."""

from datetime import date

import numpy as np
import pytest

from absahub import AbsahubError
from absahub.analysis.entities import unescape
from absahub.analysis.inputs.dates import read_dates
from absahub.analysis.inputs.facts import read_facts
from absahub.analysis.inputs.ratings import read_ratings
from absahub.analysis.themes.files import choose_themes, read_themes, write_themes
from absahub.dataset_scripts import open_rows

SPELLINGS = (
    "2024-03-25|2024-03-25T23:30:00-08:00|2024/3/25 9:05|25/03/2024|3/25/24 1:02 PM|25.03.2024|"
    "25-Mar-24|March 25th, 2024|Mon, 25 Mar 2024 10:00:00 GMT|Mon Mar 25 10:00:00 +0000 2024|"
    "Reviewed in Spain on 25 March 2024|20240325|45376|45376.5|1711360800|1711360800000|"
    "2024年3月25日|10:00 25/03/2024"
)


@pytest.mark.parametrize("cell", SPELLINGS.split("|"))
def test_a_date_in_any_spelling(cell):
    assert read_dates([cell], "when") == [date(2024, 3, 25)]


def test_what_is_no_date():
    cells = ["2024-03-25", "", "n/a", "3 weeks ago", "2024-02-30", "5", "0001-01-01", "March"]
    assert read_dates(cells, "when") == [date(2024, 3, 25), *[None] * 7]
    with pytest.raises(AbsahubError, match="'when' holds no date: it has 'soon'"):
        read_dates(["", "soon"], "when")


def test_day_and_month_are_settled_by_the_column_or_asked_about():
    assert read_dates(["3/4/2024", "13/4/2024"], "when")[0] == date(2024, 4, 3)
    assert read_dates(["3/4/2024", "4/13/2024"], "when")[0] == date(2024, 3, 4)
    assert read_dates(["3/4/2024"], "when", "dmy") == [date(2024, 4, 3)]
    with pytest.raises(AbsahubError, match=r"day or the month come first in '3/4/2024'.*--date-o"):
        read_dates(["1/1/2024", "3/4/2024"], "when")
    with pytest.raises(AbsahubError, match="day first in '13/4/2024', but the month first"):
        read_dates(["13/4/2024", "4/13/2024"], "when")


def test_ratings():
    fours = ["4", " 4.0", "4,0", "4/5", "4/5", "8/10", "4 stars", "4.0 out of 5 stars", "★★★★☆"] * 3
    others = ["", "Like", "nan", "inf", "-1", "99", "7/5"]
    expected = [4] * len(fours) + [np.nan] * len(others)
    np.testing.assert_array_equal(read_ratings(fours + others, "stars"), expected)
    np.testing.assert_array_equal(read_ratings(["9", "2", "10"], "stars"), [9, 2, 10])
    with pytest.raises(AbsahubError, match="holds no rating"):
        read_ratings(["good"], "stars")


def test_a_short_review_is_a_repeat_only_if_its_whole_row_is(tmp_path):
    long = "The soup came cold and nobody would take it back"
    lines = ["text,shop", "Good,a", "Good,b", "good ,a", f"{long},a", f"{long.upper()},b"]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    assert list(read_facts(open_rows(tmp_path / "in.csv")).reviews["repeat_of"]) == [0, 0, 2, 0, 5]


def test_entities():
    assert (
        unescape("B&amp;B &amp;amp; &#39;x&#x27; sales&notes; R&D") == "B&B & 'x' sales&notes; R&D"
    )


def test_themes_come_back_as_they_were_written(tmp_path):
    themes = {"=cost": ["-price", "a, b"], "café": ["thé"]}
    write_themes(themes, tmp_path / "themes.csv")
    assert "'=cost" in (tmp_path / "themes.csv").read_text("utf-8")
    assert read_themes(tmp_path / "themes.csv") == themes


def test_themes_as_a_person_edits_them(tmp_path):
    text = 'Theme;Examples\r\nFood;"soup; ;bread"\r\n\r\nfood ;cake\r\nparking;\r\nOther;\r\n'
    (tmp_path / "mine.csv").write_text(text, "utf-8-sig")
    expected = {"Food": ["soup", "bread", "cake"], "parking": ["parking"]}
    assert read_themes(tmp_path / "mine.csv") == expected


@pytest.mark.parametrize(("given", "message"), [("0", "from 2 to"), ("a,b", "which is no file")])
def test_themes_that_cannot_be(given, message):
    with pytest.raises(AbsahubError, match=message):
        choose_themes(given)


@pytest.mark.parametrize("saved_as", ["utf-8", "cp1251"])
def test_themes_are_read_as_we_wrote_them_or_in_the_named_encoding(tmp_path, saved_as):
    (tmp_path / "themes.csv").write_text("theme,examples\nЕда,суп; хлеб\n", encoding=saved_as)
    assert choose_themes(tmp_path / "themes.csv", "cp1251")[0] == {"Еда": ["суп", "хлеб"]}
