"""Causes, requests and changes, and the page that shows them, in a real browser."""

import json
import re
import shutil

import openpyxl
import pandas as pd
import pytest
import table_model
from table_model import REQUESTS, table

import absahub
from absahub.analysis import causes, engine
from absahub.analysis.reading import ModelFacts

COLD = ["The soup was cold.", "My soup came cold.", "Cold soup again.", "Lukewarm soup, sadly."]
LATE = ["My parcel came late.", "The parcel was two days late.", "Late delivery of my parcel."]
CARD = ["The card reader was broken.", "Broken card machine.", "Their card reader kept failing."]
ALONE = ["The logo is ugly.", "Terrible food.", "Awful food.", "Bad food.", "The food was bad."]
THEMES = {"food": ["food", "soup"], "delivery": ["delivery", "parcel"], "payment": ["card", "pay"]}
OPTIONS = {"group_by": "shop", "date": "day", "rating": "stars", "themes": THEMES}


def export():
    """Each month has 30 reviews, but March has 2. April brings the card reader."""
    texts = {
        "01": [*COLD, *LATE * 3, *ALONE, *REQUESTS],
        "02": [*COLD, *LATE * 2],
        "03": [COLD[0], "We went on Monday."],
        "04": [*COLD, *CARD * 4],
    }
    lines = []
    for month, own in texts.items():
        for n, text in enumerate([*own, *["😀 Great soup."] * 30][: 2 if month == "03" else 30]):
            stars = None if n == 1 else 1 + n % 2 if n < len(own) else 5
            lines.append(
                (f"2024-{month}-{n % 28 + 1:02}", "North" if n < 9 else "South", stars, text)
            )
    lines[-1] = (lines[-1][0], "Kiosk", 3, "We went on Monday.")
    return pd.DataFrame(lines, columns=["day", "shop", "stars", "text"])


@pytest.fixture(scope="module", autouse=True)
def complaints():
    with pytest.MonkeyPatch.context() as patch:
        for text in (*COLD, *LATE, *CARD, *ALONE):
            patch.setitem(table_model.OPINIONS, text, ("", text[:-1], "negative"))
        patch.setattr(engine, "write_charts", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def analysis(read, complaints, tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("monthly"), export()
    earlier = frame[:62].replace({"text": {"We went on Monday.": "We went."}})
    gone = pd.DataFrame([("2023-12-30", "North", 4, "Fine.")], columns=frame.columns)
    absahub.analyze("ready-small", pd.concat([gone, earlier]), folder, **OPTIONS)
    return absahub.analyze("ready-small", frame, folder, **OPTIONS)


def texts_of(lines):
    return [set(export()["text"][[int(n) - 1 for n in rows.split()]]) for rows in lines["rows"]]


def test_recurring_complaints_are_causes_and_the_rest_are_not(analysis):
    found = table(analysis.report.parent, "causes")
    assert texts_of(found) == [set(LATE), set(COLD), set(CARD)]
    assert found[["theme", "reviews", "trend"]].to_numpy().tolist() == [
        ["delivery", 15, "falling"],
        ["food", 13, "steady"],
        ["payment", 12, "new"],
    ]
    assert all(f"{name}." in own for name, own in zip(found["cause"], texts_of(found), strict=True))


def test_what_is_reviewed_is_no_cause(read, monkeypatch):
    unlike = ["Zorbix lost my scarf.", "Zorbix shouted at me.", "Zorbix closes at noon."]
    unlike += ["The app is junk.", "This app is useless.", "The app is terrible."]
    for text in unlike:
        monkeypatch.setitem(table_model.OPINIONS, text, ("", text[:-1], "negative"))
    frame = pd.DataFrame({"text": [*CARD, *unlike, *["We went to Zorbix."] * 3]})
    found = absahub.analyze("ready-small", frame, themes=THEMES).tables["causes"]
    assert list(found["rows"]) == ["1 2 3"]


def test_clauses_beyond_those_that_are_clustered_join_a_cause(read, monkeypatch):
    monkeypatch.setattr(causes, "_MAX_CLUSTERED", 5)
    frame = pd.DataFrame({"text": [*COLD, *CARD]})
    found = absahub.analyze("ready-small", frame, themes=THEMES).tables["causes"]
    assert list(found["rows"]) == ["1 2 3 4", "5 6 7"]


def test_requests_are_grouped_and_in_no_share(analysis):
    requests, lines = analysis.tables["requests"], table(analysis.report.parent, "review-themes")
    assert texts_of(requests) == [set(list(REQUESTS)[:2])]
    assert requests["request"][0] in ("add a vegan option", "had vegan dishes")
    assert not export()["text"][lines["row"] - 1].isin(REQUESTS).any()
    mentions = analysis.tables["mentions"]
    assert set(mentions["sentence"][mentions["request"]]) == set(REQUESTS)


def test_a_model_that_finds_no_requests_does_not_say_that_there_are_none(
    analysis, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "absahub.analysis.reading.ModelFacts", lambda *facts: ModelFacts(*facts[:-1], False)
    )
    frame = pd.DataFrame({"text": COLD})
    unable = absahub.analyze("ready-small", frame, tmp_path, themes=THEMES)
    assert json.loads(unable.to_json())["requests"] is None
    assert len(json.loads(analysis.to_json())["requests"]) == 1
    pages = [own.report.read_text("utf-8") for own in (unable, analysis)]
    assert ["Requests were not looked for" in page for page in pages] == [True, False]
    assert [">Requests</option>" in page for page in pages] == [False, True]


def test_what_changed(analysis):
    changes = analysis.tables["changes"].drop_duplicates("kind").set_index("kind")
    counts = changes["after"][["reviews", "added", "edited", "removed"]]
    assert (changes["before"]["reviews"], list(counts)) == (63, [92, 30, 1, 1])
    assert changes.loc["new cause", ["before", "after", "since"]].tolist() == [0, 0.4, "2024-04"]
    assert re.fullmatch(r"New: “.*card.*”, in 12 reviews, with none before\.", analysis.changes[1])


def test_with_no_dates_the_added_reviews_are_the_latest(analysis, cli, tmp_path):
    export().to_json(file := tmp_path / "in.jsonl", orient="records", lines=True)
    folder = shutil.copytree(analysis.report.parent, tmp_path / "out")
    status, printed, errors = cli("analyze", "ready-small", file, "--output-dir", folder, "--json")
    assert status == 0, errors
    findings = json.loads(printed)
    assert findings["what_changed"][0].startswith("Among the added reviews")
    assert [line["trend"] for line in findings["causes"]] == ["falling", "steady", "new"]


def test_the_workbook_has_whole_reviews_under_readable_headings(analysis):
    book = openpyxl.load_workbook(analysis.report.with_suffix(".xlsx"))
    headings, *lines = book["Reviews"].values
    assert [line[headings.index("Review")] for line in lines] == list(export()["text"])
    assert lines[0][-3:] == ("food", None, analysis.tables["causes"]["cause"][1])
    assert not [cell.value for sheet in book for cell in sheet[1] if "_" in cell.value]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, analysis):
    page = browser.new_page()
    page.goto(analysis.report.as_uri())
    yield page
    page.close()


OPEN_EACH = """(figures) => figures.map((figure) => {
  figure.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
  while (!more.hidden) more.click();
  const rows = [...list.querySelectorAll("small")].map((s) => +s.textContent.split(" ").pop());
  reader.close();
  return [figure.textContent, rows.sort((a, b) => a - b)];
})"""


def opened(page, selector):
    return page.locator(selector).evaluate_all(OPEN_EACH)


def test_every_figure_opens_the_reviews_that_it_counts(page, analysis):
    frame, lines = export(), table(analysis.report.parent, "review-themes")

    def rows(chosen, theme=None):
        own = lines[(lines["label"] == "negative") & (lines["theme"] == (theme or lines["theme"]))]
        return [n + 1 for n in frame.index[chosen] if n + 1 in set(own["row"])]

    month, is_north = frame["day"].str[5:7], frame["shop"] == "North"
    for text, found in opened(page, "main [data-read]:not(blockquote, rect)"):
        if counted := re.search(r"(\d+) (rated )?reviews?|^(\d+)(?![\d.%]| fewer)", text):
            assert len(found) == int(counted[1] or counted[3]), text
    for text, found in opened(page, "blockquote"):
        assert text.strip().endswith(f"row {found[0]}")
        assert len(found) == 1
    news = [found for _, found in opened(page, "#news li:first-child a")]
    assert news == [rows(month == "04"), rows(month < "04")]
    update = [found for _, found in opened(page, "#news li:last-child a")]
    assert update == [list(range(63, 93)), [62]]
    assert opened(page, "#headlines a")[0][1] == rows(
        month > "", analysis.tables["summary-by-theme"]["theme"][0]
    )
    bars = [found for _, found in opened(page, "#stars .line:has-text('food')")]
    assert bars == [rows(frame["stars"].notna(), "food")]
    periods = [found for _, found in opened(page, "figure:has-text('delivery') rect")]
    assert periods == [rows(month == own, "delivery") for own in ("01", "02", "04")]
    gap = [found for _, found in opened(page, "#groups .cards .bad:has-text('any kind') .note a")]
    assert gap == [rows(is_north), rows(~is_north)]
    assert [found for _, found in opened(page, "tr:has-text('Kiosk') button")] == [[92], [92], []]


def test_a_theme_is_proposed_for_new_reviews_and_not_added(browser, read, tmp_path):
    texts = [*COLD * 2, *["Rude waiter."] * 6, COLD[0]]
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts})
    absahub.analyze("ready-small", frame[:8], tmp_path, themes=THEMES)
    later = absahub.analyze("ready-small", frame, tmp_path)
    assert list(table(tmp_path, "themes")["theme"]) == list(THEMES)
    proposed = table(tmp_path, "changes").query("kind == 'proposed theme'")
    assert list(proposed["after"].astype(float)) == [6]
    page = browser.new_page()
    page.goto(later.report.as_uri())
    found = opened(page, f"#news li:has-text('add “{proposed['theme'].item()}”') a")
    assert found == [["6 reviews", list(range(9, 15))]]


def test_searching_and_filtering(page):
    page.get_by_role("button", name="Search the reviews").click()
    page.keyboard.type("SOUP cold")
    assert page.locator("#count").text_content() == "10 reviews"
    page.locator("[name=since]").fill("2024-02-01")
    page.locator("[name=rating]").select_option("1")
    assert page.locator("#count").text_content() == "5 reviews"
    page.locator("[name=search]").fill("great")
    page.locator("[name=rating]").select_option("5")
    page.locator("[name=side]").select_option("praise")
    assert page.locator("article mark").first.text_content().endswith("Great soup.")


def test_a_thin_month_is_a_gap_and_the_worst_group_is_first(page):
    lines = page.locator("figure").first.locator("polyline")
    assert [len(line.get_attribute("points").split()) for line in lines.all()] == [2, 1]
    shares = page.locator(".grid tbody td:nth-child(3)").all_text_contents()
    numbers = [int(re.match(r"(\d+)%", share)[1]) for share in shares]
    assert numbers == sorted(numbers, reverse=True)
    assert len(numbers) == 3


def test_many_themes_fit_the_width_of_a4(read, browser, tmp_path):
    themes = THEMES | {f"a theme with a long name, number {n}": ["parking"] for n in range(40)}
    report = absahub.analyze(
        "ready-small", export(), tmp_path, **OPTIONS | {"themes": themes}
    ).report
    page = browser.new_page(viewport={"width": 688, "height": 1000})  # 182 mm, inside the margins
    page.emulate_media(media="print")
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator("details blockquote").first.evaluate("quote => quote.checkVisibility()")


def test_reviews_are_checked_by_keyboard_and_the_next_run_learns(page, analysis, tmp_path):
    folder = shutil.copytree(analysis.report.parent, tmp_path / "out")
    before = table(folder, "labels")
    widths = re.findall(r"([\d.]+)%–([\d.]+)%", page.locator("#intervals").text_content())
    now, checked = (float(high) - float(low) for low, high in widths)
    assert 0 < checked < now
    page.get_by_role("button", name="Check reviews").click()
    assert page.locator("#review").text_content() == before["text"][0]
    for key in ("Enter", "ArrowRight", "ArrowDown", "ArrowDown", "p", "c", "c", "Enter"):
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(folder / download.value.suggested_filename)
    before.loc[[0, 2], "checked"] = "yes"
    before.loc[2, "payment"] = {"": "praise", "complaint": "both"}[before["payment"][2]]
    assert table(folder, "labels").equals(before)

    again = absahub.analyze("ready-small", export(), folder, **OPTIONS)
    page.goto(again.report.as_uri())
    assert page.locator("#method tr:has-text('payment') td").last.text_content() == "2"
    assert opened(page, "#news li:last-child a")[1] == ["1", [62]]  # a rerun keeps what was edited
    assert "corrected by the 2 reviews" in page.locator("#intervals").text_content()
