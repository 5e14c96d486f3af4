"""The real app in headless Chromium. The tests share one page, since a load costs seconds."""

import csv
import re
import shutil
import threading

import pytest
from huggingface_hub import get_session
from playwright.sync_api import expect, sync_playwright

import absahub
from absahub.modeling import get_method
from absahub.spaces.highlights import diagrams
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.serving import build_app, launch
from absahub.spaces.widgets import render

MARKUP = "<img src=x onerror=window.ran=1>"
PATIENCE = 120_000  # milliseconds, for a busy machine
REVIEW = "The coffee was great, but the staff were rude."


@pytest.fixture(scope="module")
def url(results, checkpoint, models):
    app = build_app([results], [checkpoint, models])
    yield launch(app, server_name="127.0.0.1")
    app.close()


@pytest.fixture(scope="module")
def page(url):
    """A visitor's page, which must raise no error, run no markup and call no other host."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors, called = browser.new_page(reduced_motion="reduce"), [], []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: called.append(request.url))
        page.goto(url)
        page.add_style_tag(content="* { animation: none !important; transition: none !important }")
        yield page
        assert page.evaluate("window.ran") is None
        assert not errors
        assert all(address.startswith((url, "data:", "blob:")) for address in called)
        browser.close()


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel").filter(visible=True)


def choose(panel, label, option):
    box = panel.get_by_label(label, exact=True)
    box.click()
    panel.page.get_by_role("option", name=option, exact=True).click()
    box.blur()


def column(panel, number):
    return panel.locator("table").first.locator(f"td:nth-child({number})")


def upload(panel, content, name="mine.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    panel.locator("input[type=file]").set_input_files(file)


def downloaded(panel, name):
    with panel.page.expect_download() as download:
        panel.get_by_role("link", name=name).click()
    return download.value.path().read_text()


def test_the_leaderboard_sorts_and_all_of_it_follows_the_filters(page):
    panel = tab(page, "Leaderboard")
    board, dots = (
        page.locator("#leaderboard"),
        page.locator("#time-plot .mark-symbol.role-mark path"),
    )
    diagram = page.get_by_alt_text("Critical-difference diagram")
    expect(column(board, 2)).to_have_text(["ian †", "lstm †", "cnn"])
    expect(board).to_contain_text("On macro-F1, ian has the best mean rank (1.00).")
    expect(dots).to_have_count(3)
    dots.first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("4.00")
    drawn = diagram.get_attribute("src")

    for order in (["ian †", "lstm †", "cnn"], ["cnn", "lstm †", "ian †"]):
        board.get_by_role("button", name="Mean rank").click()
        expect(board.locator("[aria-sort]")).to_have_text("Mean rank")
        expect(column(board, 2)).to_have_text(order)
    board.get_by_role("button", name="Method").click()
    expect(column(board, 2)).to_have_text(["cnn", "ian †", "lstm †"])

    choose(panel, "Metric", "Accuracy")
    expect(board).to_contain_text("Accuracy (%)")
    expect(column(board, 7)).to_contain_text(["50.00", "90.00", "70.00"])
    rows = list(csv.reader(downloaded(board, "CSV").splitlines()))
    assert [[row[1], *row[6:9], *row[3:5]] for row in rows] == [
        ["Method", "lap14", "mams", "rest14", "Mean", "Mean rank"],
        ["cnn", "50.00", "51.67", "53.33", "51.67", "3.00"],
        ["ian", "90.00", "91.67", "93.33", "91.67", "1.00"],
        ["lstm", "70.00", "71.67", "73.33", "71.67", "2.00"],
    ]
    latex = downloaded(board, "LaTeX")
    assert re.findall(r"^\d & (cnn|ian|lstm).*?& 1 & \D*(\d\d)\.00", latex, re.MULTILINE) == [
        ("cnn", "50"),
        ("ian", "90"),
        ("lstm", "70"),
    ]
    assert "Macro-F1" not in latex

    board.get_by_role("button", name="lap14").click()
    expect(column(board, 2)).to_contain_text(["ian", "lstm", "cnn"])
    choose(panel, "Metric", "Time per epoch")  # the best still come first
    expect(column(board, 7)).to_have_text(["1.00", "2.00", "4.00"])
    choose(panel, "Metric", "Accuracy")
    expect(column(board, 7)).to_contain_text(["90.00", "70.00", "50.00"])
    choose(panel, "Families", "recurrent")
    choose(panel, "Families", "convolution")
    expect(column(board, 2)).to_contain_text(["lstm", "cnn"])
    expect(dots).to_have_count(2)
    expect(diagram).not_to_have_attribute("src", drawn)
    choose(panel, "Corpora", "lap14")
    expect(board).to_contain_text("2 methods on 1 dataset")
    expect(diagram).to_have_count(0)

    rows = csv.DictReader(downloaded(board, "All metrics").splitlines())
    assert [(row["method"], row["accuracy"]) for row in rows] == [("cnn", "0.5"), ("lstm", "0.7")]
    assert r"& 1 & \textbf{70.00} \\" in downloaded(board, "LaTeX")

    panel.get_by_label("Show the paper's figures").check()
    expect(board).to_contain_text(re.compile(r"70\.00paper \d\d\.\d\d"))
    panel.locator(".remove-all").first.click()
    expect(board).to_contain_text("2 methods on 3 datasets")
    choose(panel, "Results", "The paper's")
    expect(board).to_contain_text("on 8 datasets")


def test_a_link_opens_its_view_and_a_name_opens_its_method(page, url):
    page.goto(f"{url}?results=ours&metric=accuracy&corpora=mams&corpora=lap14&task=absent")
    board = page.locator("#leaderboard")
    expect(board.locator(".lead")).to_contain_text(
        "on 2 datasets, ian has the best mean rank on acc"
    )
    expect(page).to_have_url(
        f"{url}?results=ours&task=aspect&metric=accuracy&corpora=mams&corpora=lap14"
    )
    expect(board.locator("tbody tr").first).to_be_in_viewport()

    board.get_by_role("button", name="ian", exact=True).click()
    opened = board.locator(":popover-open")
    expect(opened.locator("cite")).to_contain_text("Interactive Attention Networks")
    expect(opened.locator("dt:text-is('epochs') + dd")).to_have_text(re.compile(r"^\d+$"))
    link = opened.get_by_role("link", name="owner/ian-mams")
    expect(link).to_have_attribute("href", re.compile("^http.*/owner/ian-mams$"))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    opened.get_by_role("button", name="Copy the code").click()
    code = page.evaluate("navigator.clipboard.readText()")
    assert (
        f'pipeline("{get_method("ian").model.pipeline_class.task_name}", model="owner/ian-lap14"'
        in code
    )
    compile(code, "snippet", "exec")
    page.goto(url)


def test_a_click_during_an_answer_is_not_lost(page):
    held = []
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    panel = tab(page, "Leaderboard")
    with page.expect_request("**/queue/join*"):
        choose(panel, "Results", "The paper's")
    choose(panel, "Metric", "Time per epoch")
    held[0].continue_()
    expect(page.locator("#leaderboard .lead")).to_contain_text("context-avg has the best mean rank")
    expect(panel.get_by_label("Metric", exact=True)).to_have_value("Time per epoch")
    choose(panel, "Metric", "Macro-F1")


def test_a_long_table_says_that_it_scrolls_and_downloads_in_its_order(page):
    panel, board = tab(page, "Leaderboard"), page.locator("#leaderboard")
    choose(panel, "Results", "The paper's")
    if (clear := panel.locator(".remove-all")).count():
        clear.last.click()
    expect(board.locator(".more").first).to_have_text("Scroll ↓ for all 35 rows")
    board.get_by_role("button", name="twitter").click()
    shown = [name.removesuffix(" †") for name in column(board, 2).all_text_contents()]
    rows = list(csv.DictReader(downloaded(board, "CSV").splitlines()))
    assert [row["Method"] for row in rows] == shown
    assert rows == sorted(rows, key=lambda row: -float(row["twitter"]))


def test_the_plot_survives_a_resize_on_another_tab_and_names_the_best_trade_offs(page):
    panel, plot = tab(page, "Leaderboard"), page.locator("#time-plot")
    choose(panel, "Results", "The paper's")
    choose(panel, "Metric", "Accuracy")
    expect(plot).to_contain_text("Accuracy against time")
    for width in (390, 1280):
        tab(page, "Methods")
        page.set_viewport_size({"width": width, "height": 720})
        page.evaluate("new Promise(requestAnimationFrame)")
        tab(page, "Leaderboard")
        page.wait_for_function(
            """() => { const plot = document.querySelector("#time-plot");
              const share = plot.querySelector("svg.marks").width.baseVal.value / plot.offsetWidth;
              return share > 0.8 && share <= 1; }"""
        )
        for name in ("asgcn", "gat-bert"):
            expect(plot.get_by_text(name, exact=True)).to_have_css("opacity", "1")


def test_two_methods_are_compared(page):
    panel, pair = tab(page, "Compare"), page.locator("#comparison")
    choose(panel, "Metric", "Accuracy")
    expect(column(pair, 4)).to_have_text(["+20.00"] * 3)
    choose(panel, "Method B", "cnn")
    expect(column(pair, 4)).to_have_text(["+40.00"] * 3)
    # They differ on 12 sentences of 30, whose binomial interval is from 7 to 17 or 18.
    expect(column(pair, 5).first).to_have_text(re.compile(r"\+23\.33 to \+(56\.67|60\.00)"))
    expect(pair.locator("h2")).to_contain_text("ian is significantly better on lap14, mams and")
    expect(pair).to_contain_text("ahead on 3 and cnn on 0. There are too few corpora")
    expect(pair).not_to_contain_text("No significant")


def test_uploaded_scores_are_ranked_as_text_and_for_that_visitor_alone(page, url):
    panel, standing = tab(page, "Compare"), page.locator("#standing")
    upload(panel, "x" * 3_000_000, f"{MARKUP}.csv")
    refusal = panel.locator("label + [role=alert]")
    expect(refusal).to_contain_text(f"{MARKUP}.csv has 3,000,000 bytes, but this page takes 64,000")
    upload(panel, "x", f"{MARKUP}.png")
    expect(refusal).to_be_hidden()
    expect(page.get_by_text("HTTP 413")).to_have_count(0)
    expect(standing).to_contain_text("window.ran=1>.png is not a CSV or TSV file")
    upload(panel, f"method,dataset,accuracy\nmine,rest14,{MARKUP}")
    expect(standing).to_contain_text(f"mine.csv, row 2, column 'accuracy': '{MARKUP}' is not a")
    rows = [f"{MARKUP},{corpus},0.8,0.8" for corpus in ("lap14", "mams", "rest14")]
    upload(panel, "\n".join(["method,dataset,accuracy,macro_f1", *rows]))
    expect(column(standing, 2)).to_contain_text(["ian", MARKUP, "lstm", "cnn"])
    expect(standing.locator(".marked")).to_contain_text(MARKUP)
    expect(page.locator("#comparison")).to_contain_text(f"A is {MARKUP} and B is ian.")
    expect(page.locator("img[src=x]")).to_have_count(0)

    with page.expect_request("**/queue/join*") as sent:
        choose(panel, "Metric", "Macro-F1")
    expect(standing).to_contain_text("Macro-F1 (%)")
    event = sent.value.post_data_json
    event["data"][3:6] = ["ian", "lstm", ""]
    answer = answer_to(url, event | {"session_hash": "another visitor"})
    assert "A is ian and B is lstm" in answer
    assert "onerror" not in answer


def answer_to(url, event):
    get_session().post(f"{url}gradio_api/queue/join", json=event).raise_for_status()
    session = {"session_hash": event["session_hash"]}
    return get_session().get(f"{url}gradio_api/queue/data", params=session).text


def test_a_review_is_classified_side_by_side_and_stays_text(page, checkpoint):
    panel, cards = tab(page, "Try it"), page.locator("#findings .card")
    text = f"{REVIEW} {MARKUP} ${{window.ran=1}} {{{{x}}}} `"
    panel.get_by_label("Review").fill(text)
    panel.get_by_label("Aspects").fill(f"coffee, staff, <b>absent</b>, {MARKUP}")
    panel.get_by_role("button", name="Classify").click()
    expect(cards.locator("h3")).to_have_text(["atae-lstm · sample-cafes", "lstm · sample-cafes"])
    expect(cards.locator(".review")).to_have_text([text, text])
    expect(cards.first.locator("mark")).to_have_text(["coffee", "staff", MARKUP])
    expect(cards.first).to_contain_text("<b>absent</b> These words are not in the text.")
    expect(page.locator("img[src=x]")).to_have_count(0)

    request = {"text": text, "aspects": ["coffee"]}
    (coffee,) = absahub.pipeline(checkpoint)(request, return_attention=True)
    expect(cards.first.locator("mark").first).to_have_attribute("data-tone", coffee["label"])
    shown = cards.first.locator(".finding").first
    expect(shown).to_contain_text(f"positive {coffee['scores']['positive']:.0%}")
    expect(shown.locator(".attention span")).to_have_count(len(coffee["attention"]))
    expect(cards.last.locator(".attention")).to_have_count(0)


def test_every_occurrence_is_judged_and_a_long_paste_is_refused_aloud(page):
    panel, card = tab(page, "Try it"), page.locator("#findings .card").first
    panel.get_by_label("Review").fill("The wine list was great but the wine was sour.")
    panel.get_by_label("Aspects").fill("wine list, wine")
    panel.get_by_role("button", name="Classify").click()
    expect(card.locator("mark")).to_have_text(["wine list", "wine"])
    expect(card.locator(".context")).to_have_text(
        ["The wine list was great …", "… great but the wine was sour."]
    )
    panel.get_by_label("Review").clear()
    page.keyboard.insert_text("Sour wine. " * 100)
    panel.get_by_role("button", name="Classify").click()
    expect(page.locator("#findings [role=alert]")).to_contain_text("over 1,000 characters")


def test_an_example_runs_on_a_click_and_the_tagger_finds_aspects(page, models):
    panel, cards = tab(page, "Try it"), page.locator("#findings .card")
    panel.get_by_role("button", name="I love the screen").click()
    expect(cards.first.locator("mark")).to_have_text(["screen", "battery"])
    found = [f["aspect"] for f in absahub.pipeline(models / "aspect-tagger")(REVIEW)]
    assert found
    panel.get_by_label("Review").fill(REVIEW)
    panel.get_by_label("Aspects").fill("")
    panel.get_by_label("Review").press("Enter")
    expect(cards.first).to_contain_text("aspect-tagger")
    expect(cards.locator("mark")).to_have_text(found * 3)


def test_work_is_shown_and_a_second_example_is_not_lost(page, monkeypatch):
    go_on, run = threading.Event(), OfferedModels.run
    monkeypatch.setattr(OfferedModels, "run", lambda *a, **k: go_on.wait() and run(*a, **k))
    panel, findings = tab(page, "Try it"), page.locator("#findings")
    try:
        panel.get_by_role("button", name="The pasta was").click()
        expect(findings.get_by_role("status")).to_contain_text("Working")
        panel.get_by_role("button", name="Not a bad view").click()
        expect(panel.get_by_label("Aspects")).to_have_value("view, breakfast")
    finally:
        go_on.set()
    expect(findings.locator(".card").first.locator("mark")).to_have_text(["view", "breakfast"])


def test_opinions_and_methods(page):
    panel = tab(page, "Opinions")
    panel.get_by_role("button", name="My wife").click()
    words = page.locator("#opinions .word")
    expect(words).to_have_text(["My", "wife", "hated", "the", "tiny", "bathroom", "."])
    panel.get_by_label("Sentence").fill(MARKUP)
    panel.get_by_role("button", name="Find opinions").click()
    expect(words).to_contain_text(["<", "img", "src", "onerror", ">"])
    card = tab(page, "Methods").locator(".card", has=page.get_by_role("heading", name="asgcn"))
    expect(card).to_contain_text("Needs word vectors and a dependency parser")
    expect(card.locator("cite")).to_contain_text("Graph Convolutional Networks")
    search, names = page.get_by_label("Search the methods"), page.locator("#methods h3:visible")
    search.fill("XIA rotatory")
    expect(names).to_contain_text(["lcr-rot"])
    expect(names).to_have_count(1)
    link = page.locator("#methods a:visible")
    expect(link).to_have_attribute("href", "https://arxiv.org/abs/1802.00892")
    search.fill("aspect sentiment bert-base-uncased")  # from its results
    expect(names).to_have_count(3)
    search.fill("zzz")
    expect(page.locator("#methods [role=status]")).to_have_text("No methods match.")
    search.clear()


def test_a_phone_is_taken_to_the_answer(page):
    page.set_viewport_size({"width": 390, "height": 500})
    for name, example, answer in [
        ("Try it", "Not a bad view", "#findings mark:text-is('view')"),
        ("Opinions", "We loved", "#opinions .word:text-is('loved')"),
    ]:
        tab(page, name).get_by_role("button", name=example).click()
        expect(page.locator(answer).first).to_be_in_viewport()
    page.set_viewport_size({"width": 1280, "height": 720})


def test_arcs_end_over_the_middles_of_their_spans(page):
    text = "We adored the extraordinarily big pool"
    spans = {"holder": "We", "expression": "adored", "target": "the extraordinarily big pool"}
    opinion = {"polarity": "Positive", "score": 1} | {
        role: [{"start": text.index(part), "end": text.index(part) + len(part), "text": part}]
        for role, part in spans.items()
    }
    drawn = render("opinions", diagrams=diagrams(text, [opinion]), remarks=[])
    tab(page, "Opinions").locator("#opinions").evaluate("(e, html) => e.innerHTML = html", drawn)
    expect(page.locator(".arc").first).to_have_css("border-top-width", "2px")

    def edges(selector):
        boxes = [piece.bounding_box() for piece in page.locator(selector).all()]
        return min(box["x"] for box in boxes), max(box["x"] + box["width"] for box in boxes)

    we, adored, the, long, _, pool = (edges(f".word >> nth={index}") for index in range(6))
    assert edges(".span[data-tone=target]") == pytest.approx((the[0], pool[1]), abs=3)
    assert edges(".span[data-tone=positive]") == pytest.approx(adored, abs=3)
    assert edges(".arc.leftward") == pytest.approx((sum(we) / 2, sum(adored) / 2), abs=3)
    assert edges(".arc[data-tone=target]") == pytest.approx((sum(adored) / 2, long[1]), abs=3)

    page.set_viewport_size({"width": 300, "height": 800})
    assert 0 < edges(".word, .arc, .span")[0] < edges(".word, .arc, .span")[1] < 300
    first, last = (page.locator(".word").nth(index).bounding_box() for index in (0, -1))
    assert last["y"] > first["y"] + first["height"]
    assert edges(".span.closes[data-tone=target]") == pytest.approx(edges(".word >> nth=5"), abs=3)


def test_every_tab_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("Leaderboard", "Compare", "Try it", "Opinions", "Analyze", "Methods"):
        expect(tab(page, name)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_hints_have_enough_contrast(page, theme):
    def luminance(colour):  # as WCAG 2 defines it
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    page.evaluate("dark => document.body.classList.toggle('dark', dark)", theme == "dark")
    hint = tab(page, "Try it").get_by_text("With commas between them")
    ink = hint.evaluate("e => getComputedStyle(e).color")
    ground = hint.evaluate("e => getComputedStyle(e.closest('.block')).backgroundColor")
    low, high = sorted(map(luminance, (ink, ground)))
    assert high / low >= 4.5


def test_the_servers_limits(url, checkpoint):
    config = get_session().get(f"{url}config")
    assert config.json()["analytics_enabled"] is False
    assert str(checkpoint.parent.parent) not in config.text
    assert get_session().get(f"{url}gradio_api/info").json()["named_endpoints"] == {}
    file = {"files": ("a.csv", b"x")}
    assert get_session().post(f"{url}gradio_api/upload", files=file).status_code == 413
    long = {"data": ["x" * 17_000_000], "fn_index": 0}
    assert get_session().post(f"{url}gradio_api/queue/join", json=long).status_code == 413
