"""What a person's labels change, with models that answer from tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from table_model import THEMES, table

import absahub
from absahub import AbsahubError
from absahub.analysis import engine
from absahub.analysis.themes.files import catalogue
from absahub.analysis.themes.labels import CheckedReview, Sheet, match_reviews, theme_successors
from absahub.dataset_scripts.readers.check_sheet import COLUMNS
from absahub.dataset_scripts.user.reading import read_file

# To this shop, a "frobbed" order is a late one. Only labels can tell the reader so.
SAID = ["The soup was bad.", "Great soup.", "It took forever to arrive.", "We got frobbed again."]
MEANT = [("food", "complaint"), ("food", "praise"), *[("delivery", "complaint")] * 2]
SIZE = 400


@pytest.fixture(autouse=True, scope="module")
def no_charts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "write_charts", lambda *_: None)
        yield


def export(size, first=0):
    numbers = range(first, first + size)
    texts = [f"{SAID[n % 4]} Visit {n}." for n in numbers]
    return pd.DataFrame({"text": texts, "shop": ["ab"[n % 4 == 3] for n in numbers]})


def analyze(folder, frame=None, **options):
    frame = export(SIZE) if frame is None else frame
    return absahub.analyze("ready-small", frame, folder, group_by="shop", **options)


@pytest.fixture(scope="module")
def first(read, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("labels"), themes=THEMES)


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first.report.parent, tmp_path / "out")


def check(folder, rows):
    sheet = table(folder, "labels")
    for index in range(rows):
        theme, answer = MEANT[SAID.index(sheet.at[index, "text"].partition(" Visit")[0])]
        sheet.loc[index, [*THEMES, "other"]] = ""
        sheet.loc[index, [theme, "checked"]] = answer.title(), "Yes"
    sheet.to_csv(folder / "labels.csv", index=False, sep=";", encoding="utf-8-sig")
    return (folder / "labels.csv").read_bytes()


def delivery(analysis, name="delivery"):
    return analysis.tables["summary-by-theme"].set_index("theme").loc[name]


def test_the_sheet_is_a_random_sample_with_the_models_answers(first, folder):
    sheet = table(folder, "labels")
    assert list(sheet) == ["row", "text", *THEMES, "other", "checked"]
    assert (folder / "labels.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,")  # for Excel
    assert (len(sheet), set(sheet["checked"])) == (200, {""})
    assert abs(sheet["row"].corr(pd.Series(range(200)))) < 0.25
    assert set(sheet["food"][sheet["text"].str.startswith("Great")]) == {"praise"}
    assert delivery(first)["complaint_share"] == 0.25
    assert "Checking 200 reviews in labels.csv would narrow" in first.report.read_text("utf-8")


def test_labels_teach_every_review_and_correct_the_shares(read, first, folder):
    saved = check(folder, 120)
    read.clear()
    again = analyze(folder)
    before, after = delivery(first), delivery(again)
    assert (read, (folder / "labels.csv").read_bytes()) == ([], saved)
    assert after["complaints"] == SIZE / 2
    assert after["complaint_low"] < 0.5 < after["complaint_high"]
    assert np.ptp(after[["complaint_low", "complaint_high"]]) < np.ptp(
        before[["complaint_low", "complaint_high"]]
    )
    accuracy = table(folder, "accuracy").set_index("theme")
    assert accuracy.loc["delivery", ["precision", "recall", "checked"]].tolist() == [
        "1.0",
        "1.0",
        120,
    ]
    groups = again.tables["themes-by-group"].query("theme == 'delivery'").set_index("group")
    whole = np.average(groups["complaint_share"], weights=groups["reviews"])
    assert whole == pytest.approx(after["complaint_share"])
    gap = again.tables["findings"].query("theme == 'delivery' and where == 'b'").iloc[0]
    assert [gap["other_share"], gap["complaint_share"]] == pytest.approx(groups["complaint_share"])


def test_accuracy_is_of_rows_that_the_fit_did_not_see(folder):
    """Nothing in a review tells a coin's toss, though a fit could learn each by heart."""
    sheet = table(folder, "labels").assign(checked="yes")
    sheet["price"] = np.random.default_rng(0).choice(["complaint", ""], len(sheet))
    sheet.to_csv(folder / "labels.csv", index=False)
    assert analyze(folder).tables["accuracy"].set_index("theme").at["price", "precision"] < 0.65


def test_labels_outlive_a_renamed_theme_and_their_own_reviews(folder):
    check(folder, 120)
    renamed = table(folder, "themes").replace({"theme": {"delivery": "Lateness"}})
    renamed.to_csv(folder / "themes.csv", index=False)
    for _ in range(2):
        later = analyze(folder, export(SIZE, first=SIZE - 20))
        assert delivery(later, "Lateness")["complaints"] == SIZE / 2


def test_a_review_that_is_gone_does_not_count_other_twice(read, tmp_path, caplog):
    frame = export(80).replace({"text": {SAID[3]: "Rude waiter."}}, regex=True)
    analyze(tmp_path, frame[:40], themes=THEMES)
    table(tmp_path, "labels").assign(checked="yes").to_csv(tmp_path / "labels.csv", index=False)
    assert delivery(analyze(tmp_path, frame[36:]), "other")["complaint_share"] == pytest.approx(
        0.25, abs=0.02
    )
    assert "lacks the text of 36 of the 40" in caplog.text


def test_odd_theme_names_and_rows_that_were_pasted_twice(read, tmp_path):
    frame = export(8).replace({"text": {SAID[3]: "Rude waiter."}}, regex=True)
    analyze(tmp_path, frame, themes={"+food": ["soup"], "other": ["card"]})
    sheet = table(tmp_path, "labels").assign(checked="yes")
    pd.concat([sheet, sheet]).to_csv(tmp_path / "labels.csv", index=False)
    accuracy = analyze(tmp_path, frame).tables["accuracy"][["theme", "recall", "checked"]]
    assert accuracy.to_numpy().tolist() == [["+food", 1, 8], ["other", 1, 8]]


def test_a_grown_export_offers_its_added_reviews_for_checking(folder, tmp_path):
    check(folder, 200)
    analyze(folder, export(2 * SIZE), checked=(folder / "labels.csv").rename(tmp_path / "my.csv"))
    sheet = table(folder, "labels")
    offered = sheet["row"][sheet["checked"] == ""]
    assert 70 < len(offered) < 130
    assert offered.min() > SIZE


def test_the_copy_of_a_named_sheet_is_not_lost(folder, tmp_path, caplog):
    check(folder, 3)
    analyze(folder, checked=(folder / "labels.csv").rename(tmp_path / "my.csv"))
    analyze(folder)
    assert (table(folder, "labels")["checked"] == "yes").sum() == 3
    assert "which this run did not use" in caplog.text


def test_a_text_that_a_spreadsheet_garbled_is_known_by_its_row():
    reviews = pd.DataFrame({"row": [2, 3, 4], "text": ["Było źle", "Très bon", "很好"]})
    saved = {"2": "By?o ?le", "3": "TrÃ¨s bon", "4": "不好"}
    sheet = Sheet("", [CheckedReview(0, row, text, {}) for row, text in saved.items()])
    assert match_reviews(sheet, reviews) == [0, 1, None]


def test_the_labels_of_a_split_theme_go_to_neither_half():
    halves = {"Taste": ["bland"], "Portions": ["small"]}
    assert theme_successors(halves, {"food": ["bland", "small"]})["food"] is None


def test_labels_vouch_only_for_the_themes_that_they_saw(folder, caplog):
    check(folder, 20)
    analysis = analyze(folder, themes={"parking": ["car park"]})
    assert "accuracy" not in analysis.tables
    assert "no theme is now called 'delivery', 'food', 'price'" in caplog.text


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("food", "bad", r"row 2: food is 'bad'"), ("checked", "maybe", "checked is 'maybe'")],
)
def test_a_slip_in_the_sheet_is_named(folder, column, cell, message):
    sheet = table(folder, "labels").assign(checked="yes")
    sheet.loc[0, column] = cell
    sheet.to_csv(folder / "labels.csv", index=False)
    with pytest.raises(AbsahubError, match=message):
        analyze(folder)


def test_a_check_sheet_of_single_findings_keeps_its_corrections(first, folder):
    soup = "The soup was bad.", "soup", "bad"
    model = 4, "negative", "food"
    lines = [
        (*soup, "Positive", "food", "no", *model, "r1-a"),
        (*soup, "negative", "price", "", *model, "r5-b"),
        (*soup, "negative", "food", "no", *model, "r9-c"),
        (*soup, "negative", "food", "yes", *model, "r13-d"),
    ]
    pd.DataFrame(lines, columns=COLUMNS).to_csv(folder / "check.csv", index=False)
    shares = analyze(folder).tables["summary-by-theme"].set_index("theme")
    assert shares.loc[["food", "price"], ["complaints", "praise"]].to_numpy().tolist() == [
        [97, 101],
        [1, 0],
    ]
    assert (table(folder, "mentions")["theme"] == "price").sum() == 1
    entries, _, _ = read_file(folder / "check.csv", {})
    assert [e.mentions[0].label for e in entries] == ["positive", "negative", "negative"]


def test_the_catalogue_has_distinct_themes_with_examples():
    assert 60 <= len(catalogue()) <= 100
    assert all(len(examples) >= 3 for examples in catalogue().values())


def test_labels_do_not_vouch_for_reviews_that_came_after_them(folder):
    def width(analysis):
        return np.ptp(delivery(analysis)[["complaint_low", "complaint_high"]])

    check(folder, 120)
    blank = pd.DataFrame({"text": [""], "shop": "a"})
    repeats = pd.DataFrame(
        {"text": ["We came back on a Sunday and found it closed."] * 3, "shop": "a"}
    )
    grown = pd.concat([blank, repeats, export(3 * SIZE)], ignore_index=True)
    at_once = analyze(None, grown, themes=THEMES, checked=folder / "labels.csv")
    later, again = analyze(folder, grown), analyze(folder, grown)
    assert width(later) == width(again) > 1.3 * width(at_once)
    assert "Check some new reviews" in again.report.read_text("utf-8")
