"""Files of themes, as people save them."""

import pytest

from absahub import AbsahubError
from absahub.analysis.engine import write_table
from absahub.analysis.themes.files import choose_themes, read_themes, theme_table


def test_themes_come_back_as_they_were_written(tmp_path):
    themes = {"=cost": ["-price", "a, b"], "café": ["thé"]}
    write_table(theme_table(themes), tmp_path / "themes.csv")
    assert "'=cost" in (tmp_path / "themes.csv").read_text("utf-8")
    assert read_themes(tmp_path / "themes.csv") == themes


def test_themes_as_a_person_edits_them(tmp_path):
    text = 'Theme;Examples\r\nFood;"soup; ;bread"\r\n\r\nfood ;cake\r\nparking;\r\nOther;\r\n'
    (tmp_path / "mine.csv").write_text(text, "utf-8-sig")
    expected = {"Food": ["soup", "bread", "cake"], "parking": ["parking"]}
    assert read_themes(tmp_path / "mine.csv") == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [("0", "from 2 to"), ("a,b", "which is no file"), ({"any": ["x"]}, "Rename")],
)
def test_themes_that_cannot_be(given, message):
    with pytest.raises(AbsahubError, match=message):
        choose_themes(given)


@pytest.mark.parametrize("saved_as", ["utf-8", "cp1251"])
def test_themes_are_read_as_we_wrote_them_or_in_the_named_encoding(tmp_path, saved_as):
    (tmp_path / "themes.csv").write_text("theme,examples\nЕда,суп; хлеб\n", encoding=saved_as)
    assert choose_themes(tmp_path / "themes.csv", "cp1251")[0] == {"Еда": ["суп", "хлеб"]}
