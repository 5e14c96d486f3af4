"""The whole analysis with the real sentence encoder, and a model that answers from a table."""

import json
import shutil

import openpyxl
import pandas as pd
import pytest
from table_model import GERMAN, OPINIONS, THEMES, table

import absahub
from absahub import AbsahubError
from absahub.analysis import engine

MARKUP = "</script><img src=x onerror=window.ran=1>"
UNKNOWN_TAG = "</script x><svg onload=window.ran=1>"  # which is not stripped as HTML
COLUMNS = {"group_by": ["shop", "channel"], "date": "day", "rating": "stars"}


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    """Of 120, one shop's 40 have bad soup, and the 60 from July on came late."""
    lines = []
    for n in range(120):
        bad, late = n % 3 == 0, n >= 60
        text = "The soup was bad. " if bad else "Great soup. The fish &amp; chips were tasty. "
        text += "It took forever to arrive. " * late + "Never again. " * (n < 6) + f"Visit {n}."
        shop, day = ("Restaurant", "=1+1", MARKUP)[n % 3], f"{n % 20 + 1}/{n // 10 + 1}/2024"
        lines.append((text, shop, "ab"[n % 2], day, 5 - 2 * bad - late))
    lines[1] = (f"{UNKNOWN_TAG} {lines[1][0]}", *lines[1][1:4], "Like")
    frame = pd.DataFrame([*lines, lines[1]], columns=["text", "shop", "channel", "day", "stars"])
    frame.to_csv(file := tmp_path_factory.mktemp("reviews") / "reviews.csv", index=False)
    return file


@pytest.fixture(scope="module")
def first(read, reviews):
    return absahub.analyze("ready-small", reviews, reviews.parent / "out", themes=THEMES, **COLUMNS)


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first.report.parent, tmp_path / "out")


@pytest.fixture(autouse=True)
def no_more_charts(monkeypatch):
    """They take most of a run's time. `first` is made before this, and has them."""
    monkeypatch.setattr(engine, "write_charts", lambda *_: None)


def test_the_answers(first, folder):
    shares = table(folder, "summary-by-theme")[["theme", "complaints", "praise", "reviews"]]
    assert shares.to_numpy().tolist() == [
        ["delivery", 60, 0, 120],
        ["food", 40, 80, 120],
        ["price", 0, 0, 120],
        ["other", 6, 0, 120],
    ]
    found = table(folder, "findings")[["kind", "theme", "where"]].to_numpy().tolist()
    assert {(kind, where) for kind, _, where in found} == {
        ("group", "Restaurant"),
        ("trend", "2024-07"),
    }
    assert sorted(theme for _, theme, _ in found) == [*["any"] * 4, "delivery", "food"]
    effects = first.tables["rating-impact"].set_index("theme")["effect"]
    assert [effects["food"], effects["delivery"]] == pytest.approx([-2, -1])
    assert len(first.headlines) == 5
    assert (
        "delivery rose from 0% of reviews to 100%, starting about July 2024" in first.headlines[3]
    )

    mentions = table(folder, "mentions")
    assert list(mentions[mentions["row"] == 122]["repeat_of"]) == ["3"] * 3
    assert set(mentions[mentions["aspect"] == ""]["theme"]) == {"delivery", "other"}
    assert list(table(folder, "summary-by-group"))[:3] == ["shop", "channel", "aspect"]
    page = first.report.read_text("utf-8")
    assert "counted once: 1 row." in page
    assert "left out of the effects: 1 review." in page
    assert len(list(folder.glob("charts/*.png"))) == 5


def test_the_workbook_has_charts_and_no_formula(folder):
    book = openpyxl.load_workbook(folder / "report.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert len(book["Summary"]._charts) == 3
    assert [cell.value for cell in book["Themes"][2][:4]] == ["delivery", 120, 60, 0.5]


def test_edited_themes_are_used_and_kept_without_reading_again(read, reviews, folder):
    mine = "theme,examples\nKitchen,food; soup\n"
    (folder / "themes.csv").write_text(mine)
    read.clear()
    again = absahub.analyze("ready-small", reviews, folder)
    assert list(again.tables["summary-by-theme"]["theme"]) == ["Kitchen", "other"]
    assert not {"trends.csv", "groups-1.png"} & {file.name for file in folder.rglob("*")}
    absahub.analyze("ready-small", reviews, folder, themes=2, overwrite=True)
    assert (read, (folder / "themes.csv").read_text()) == ([], mine)
    assert len(table(folder, "themes-used")) == 2


def test_what_is_not_ours_or_not_the_same_is_refused(reviews, folder):
    with pytest.raises(AbsahubError, match="differs in its aspects"):
        absahub.analyze("ready-small", reviews, folder, aspects=["soup"])
    (folder / "report.xlsx").write_text("my notes")
    with pytest.raises(AbsahubError, match=r"report\.xlsx exists"):
        absahub.analyze("ready-small", reviews, folder)
    (folder / "stored/manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(AbsahubError, match="Upgrade absahub"):
        absahub.analyze("ready-small", reviews, folder)


def test_reviews_with_no_opinion(read):
    frame = pd.DataFrame({"text": ["We went on Monday.", None], "shop": "a", "stars": [3, None]})
    frame["day"] = pd.Timestamp("2024-03-04")
    analysis = absahub.analyze("ready-small", frame, group_by="shop", date="day", rating="stars")
    assert analysis.statuses == {"ok": 1, "blank_text": 1}
    assert analysis.headlines[0].startswith("No opinion was found.")


@pytest.mark.parametrize("moment", ["reading", "reporting"])
def test_edits_saved_during_a_run_are_kept(reviews, folder, monkeypatch, moment):
    saved = {}

    def save(*_):
        table(folder, "labels").assign(checked="yes").to_csv(folder / "labels.csv", index=False)
        (folder / "themes.csv").write_text("theme,examples\nKitchen,food; soup\n")
        saved.update({name: (folder / name).read_bytes() for name in ("themes.csv", "labels.csv")})

    if moment == "reporting":
        monkeypatch.setattr(engine, "write_charts", save)
    (folder / "stored/opinions.jsonl").unlink()
    on_progress = save if moment == "reading" else None
    again = absahub.analyze("ready-small", reviews, folder, overwrite=True, on_progress=on_progress)
    assert [(folder / name).read_bytes() for name in saved] == list(saved.values()) != []
    assert ("Kitchen" in set(again.tables["themes"]["theme"])) == (moment == "reading")


def test_several_columns_make_one_review(read, cli, tmp_path):
    frame = pd.DataFrame(
        [
            ("<b>Great soup.</b>", "Rude waiter.", "Nothing", "A &amp; B"),
            ("", "", "The <i>price</i>", "A & B"),
            ("", "x" * 200_000, "", "C"),
        ],
        columns=["title", "body", "worst", "shop"],
    )
    frame.to_csv(file := tmp_path / "in.csv", index=False)
    columns = ["--column", "text=title", "--column", "text=body", "--column", "disliked=worst"]
    status, printed, errors = cli(
        "analyze", "ready-small", file, *columns, "--group-by", "shop", "--output-dir", tmp_path
    )
    assert (status, "Of 2 reviews, 100% complain" in printed) == (0, True), errors
    assert "All reviews are of one shop" in printed
    mentions = table(tmp_path, "mentions")
    assert mentions[["row", "column", "start", "mention", "label"]].to_numpy().tolist() == [
        [2, "title", 9, "soup", "positive"],
        [2, "body", 5, "waiter", "negative"],
        [3, "worst", 0, "The <i>price", "negative"],
    ]
    assert list(table(tmp_path, "skipped")["row"]) == [4]
    assert set(table(tmp_path, "summary-by-group")["shop"]) == {"A & B"}
    assert set(table(tmp_path, "themes-by-group")["group"]) == {"A & B"}


def test_only_rows_whose_passages_changed_are_read_again(read, tmp_path):
    frame = pd.DataFrame({"text": ["Great soup.", "Never again."], "more": ["", "Rude waiter."]})
    frame.to_csv(file := tmp_path / "in.csv", index=False)
    absahub.analyze("ready-small", file, tmp_path, themes=THEMES)
    read.clear()
    both = {"text": ["text", "more"]}
    again = absahub.analyze("ready-small", file, tmp_path, themes=THEMES, columns=both)
    assert (read, len(again.tables["mentions"])) == (["Never again.", "Rude waiter."], 3)


@pytest.mark.parametrize("english", [24, 240])
def test_other_languages_go_to_the_multilingual_model(read, tmp_path, english):
    texts = ["It took forever to arrive.", "The soup was bad."] * (english // 2) + [*GERMAN] * 12
    shops = ["Leeds"] * english + ["Bremen"] * 24
    frame = pd.DataFrame({"text": texts, "shop": shops, "id": range(len(texts))})
    analysis = absahub.analyze("ready-small", frame, tmp_path, themes=THEMES, group_by="shop")
    first_screen = analysis.report.read_text("utf-8").partition("<main>")[0]
    assert f"24 of {english + 24} reviews (24 in German)" in first_screen
    assert list(analysis.tables["themes-by-group"]["complaint_share"]) == [0.5, 0.5, 0, 0] * 2
    assert analysis.headlines[1].startswith("There are too few reviews in a shared language")


def test_no_gap_is_claimed_only_where_one_could_be_seen(first):
    page = first.report.read_text("utf-8")
    assert "No gap in complaints by channel is more than chance would give, though one of" in page
    frame = pd.DataFrame({"text": ["Great soup.", "Never again."] * 5, "shop": ["a", "b"] * 5})
    where = absahub.analyze("ready-small", frame, themes=THEMES, group_by="shop").headlines[1]
    assert where == "There are too few reviews to tell whether complaints differ by shop."


def test_a_passing_change_and_a_small_group_are_called_so(read):
    days = [f"2024-{month:02}-15" for month in range(1, 8) for _ in range(40)]
    texts = ["Never again." if "-04-" in day else "We went on Monday." for day in days]
    frame = pd.DataFrame({"text": texts, "day": days, "shop": ["c", "c", *"ab" * 139]})
    analysis = absahub.analyze("ready-small", frame, themes=THEMES, date="day", group_by="shop")
    first, where, when, *_ = analysis.headlines
    assert first == "No complaint was found that fits a theme."
    assert where.endswith("for 1 of the 3, too few reviews can be compared.")
    assert when.endswith("rose from 0% of reviews to 100%, in April 2024, and then went back.")


def test_contact_details_are_in_nothing_that_is_handed_on(read, tmp_path, monkeypatch):
    contacts = "jo.bloggs@example.org", "020 7946 0958", "4111 1111 1111 1111"
    for contact in contacts:
        monkeypatch.setitem(OPINIONS, f"{contact} is bad.", (contact[3:], "bad", "negative"))
    texts = [f"Rude waiter. {contact} is bad." for contact in contacts]
    analysis = absahub.analyze("ready-small", pd.DataFrame({"text": texts}), tmp_path)
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    shown = [analysis.report.read_text("utf-8"), *analysis.headlines]
    shown += [str(row) for sheet in book for row in sheet.values]
    shown += [(tmp_path / f"{name}.csv").read_text("utf-8") for name in ("themes", "summary")]
    assert not any(part in text for part in ("bloggs", "7946", "1111") for text in shown)
    assert "•" * 10 in shown[0]
    assert table(tmp_path, "mentions")["mention"][1] == contacts[0][3:]


def test_the_page_on_a_phone(first):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True)
        page.goto(first.report.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("#themes .bar.good").nth(1).tap()
        assert page.locator("#count").text_content() == "80 reviews"
        page.locator("[name=group0]").select_option("=1+1")
        assert page.locator("#count").text_content() == "40 reviews"
        page.locator("#more").tap()
        review = page.locator("article", has_text="Visit 1.")
        assert review.locator("p").text_content().startswith(f"{UNKNOWN_TAG} Great soup.")
        assert review.locator("mark").text_content().endswith("> Great soup.")
        page.locator("#reader .close").tap()
        page.locator("td.more button").last.tap()
        assert page.locator("article small").first.text_content().startswith("Restaurant · ")
        assert (page.locator("img, article svg").count(), page.evaluate("window.ran")) == (0, None)
