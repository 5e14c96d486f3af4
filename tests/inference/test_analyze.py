import json
import shutil
from pathlib import Path

import pytest

import absahub
from absahub import AbsahubError

REVIEWS = [
    ("Product", "review", "score"),
    ("Inn", "The soup was great. The Soups was great. The room was cold.", "5"),
    ("inn ", "We sat at a table.", "3"),
    ("Bar", "The SOUP was cold.\nThe rooms was fine.", "1"),
    ("Bar", "", "2"),
    ("", "The soup was great.", "4"),
]
MARKUP = '<img src=x onerror="document.title=1">'


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.mark.parametrize(
    ("model", "arguments"), [("tagger", []), ("classifier", ["--aspects", "soup,room"])]
)
def test_a_worked_case(cli, request, write_csv, read_csv, tmp_path, model, arguments):
    checkpoint, out = request.getfixturevalue(model), tmp_path / "out"
    arguments = [*arguments, "--output-dir", out, "--group-by", "product"]
    status, printed, err = cli("analyze", checkpoint, write_csv(*REVIEWS), *arguments)
    assert (status, "5 rows: 4 ok, 1 blank_text." in err) == (0, True), err
    assert printed.startswith("The commonest complaints are about soup (25% of reviews), and room")
    documented = "report.html report.xlsx charts/themes.png themes.csv labels.csv findings.csv"
    assert all((out / name).is_file() for name in documented.split())

    mentions = read_csv(out / "mentions.csv")
    assert pick(mentions, "row", "input_score", "aspect", "mention", "start", "label") == [
        ("2", "5", "soup", "soup", "4", "positive"),
        ("2", "5", "soup", "Soups", "24", "positive"),
        ("2", "5", "room", "room", "45", "negative"),
        ("4", "1", "soup", "SOUP", "4", "negative"),
        ("4", "1", "room", "rooms", "23", "neutral"),
        ("6", "4", "soup", "soup", "4", "positive"),
    ]
    assert mentions[4]["sentence"] == "The rooms was fine."
    figures = ("aspect", "count", "reviews", "reviews_share", "share_negative", "net_sentiment")
    assert pick(read_csv(out / "summary.csv"), *figures, "variants") == [
        ("soup", "4", "3", "0.75", "0.25", "0.5", "soup; soups"),
        ("room", "2", "2", "0.5", "0.5", "-0.5", "room; rooms"),
    ]
    assert pick(read_csv(out / "summary-by-group.csv"), "Product", *figures) == [
        ("(blank)", "soup", "1", "1", "1.0", "0.0", "1.0"),
        ("Bar", "room", "1", "1", "1.0", "0.0", "0.0"),
        ("Bar", "soup", "1", "1", "1.0", "1.0", "-1.0"),
        ("Inn", "soup", "2", "1", "0.5", "0.0", "1.0"),
        ("Inn", "room", "1", "1", "0.5", "1.0", "-1.0"),
    ]
    assert pick(read_csv(out / "skipped.csv"), "row", "status") == [("5", "blank_text")]


def test_aspects_narrow_what_a_tagger_finds(tagger, write_csv, tmp_path):
    file = write_csv(("text",), ("The wine list was cold. The soup was great.",))
    analysis = absahub.analyze(tagger, file, tmp_path, aspects=["Wines", "pool"])
    found = pick(analysis.summary, "aspect", "count", "net_sentiment", "variants")
    assert found == [("Wines", 1, -1, "wine list"), ("pool", 0, None, "")]


def test_a_structured_models_targets_are_the_aspects(structured, write_csv, read_csv, tmp_path):
    texts = ["Cold soup. Great", "I love the view and the room, but the soup let us down."]
    analysis = absahub.analyze(structured, write_csv(("text",), *zip(texts)), tmp_path)
    found = pick(analysis.summary, "aspect", "count", "net_sentiment")
    assert found == [("soup", 2, -1), ("room", 1, 1), ("view", 1, 1)]
    mentions = pick(read_csv(tmp_path / "mentions.csv"), "aspect", "mention", "expression")
    assert {("", "", "Great"), ("soup", "the soup", "let … down")} < set(mentions)
    page = analysis.report.read_text(encoding="utf-8")
    assert "<mark>the soup</mark> <u>let</u> us <u>down</u>" in page


def test_other_labels_must_be_told_apart(classifier, write_csv, tmp_path):
    stars = shutil.copytree(classifier, tmp_path / "stars")
    config = json.loads((stars / "config.json").read_text())
    config |= {"id2label": {0: "low", 1: "mid", 2: "high"}, "label2id": None}
    (stars / "config.json").write_text(json.dumps(config))
    file = write_csv(*REVIEWS)
    with pytest.raises(AbsahubError, match=r"\['low', 'mid', 'high'\].*--positive"):
        absahub.analyze(stars, file, tmp_path, aspects=["room"])
    analysis = absahub.analyze(
        stars, file, tmp_path, aspects=["room"], positive=["High"], negative=["low", "mid"]
    )
    assert pick(analysis.summary, "count_mid", "net_sentiment") == [(1, -1)]
    assert "Counted as negative: low, mid." in analysis.report.read_text(encoding="utf-8")


def test_overwriting_leaves_no_stale_table(classifier, write_csv, tmp_path):
    out = tmp_path / "out"
    absahub.analyze(classifier, write_csv(*REVIEWS), out, aspects=["soup"], group_by="Product")
    (out / "notes.txt").write_text("mine")
    file = write_csv(*REVIEWS[:2])
    with pytest.raises(AbsahubError, match="--overwrite"):
        absahub.analyze(classifier, file, out, aspects=["pool"])
    with pytest.raises(AbsahubError, match="is the input file"):
        absahub.analyze(classifier, out / "skipped.csv", out, aspects=["pool"], overwrite=True)
    report = absahub.analyze(classifier, file, out, aspects=["pool"], overwrite=True).report
    assert "No opinion was found" in report.read_text(encoding="utf-8")
    names = {path.name for path in out.iterdir()}
    assert "notes.txt" in names
    assert not names & {"skipped.csv", "summary-by-group.csv", "themes-by-group.csv"}


def test_a_review_with_too_many_mentions_is_skipped(classifier, write_csv, tmp_path):
    file = write_csv(("text",), ("soup " * 1001,), ("soup",))
    statuses = absahub.analyze(classifier, file, tmp_path, aspects=["soup"]).statuses
    assert statuses == {"too_long": 1, "ok": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "cannot find aspects"),
        (["--aspects", "soup", "--group-by", "prodcut"], "Choose from: Product"),
        (["--aspects", "soup", "--positive", "negative"], "both positive and negative"),
        (["--aspects", "soup", "--negative", "awful"], "Unknown label 'awful'"),
    ],
)
def test_mistakes(cli, classifier, write_csv, tmp_path, arguments, message):
    file, out = write_csv(*REVIEWS), tmp_path / "out"
    status, _, err = cli("analyze", classifier, file, "--output-dir", out, *arguments)
    assert (status, message in err, out.exists()) == (2, True, False), err


@pytest.fixture
def page():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=program).new_page()


def test_the_report_in_a_browser(classifier, write_csv, read_csv, tmp_path, page):
    long = f"{'word ' * 50}soup {'x' * 300}"
    rows = [(MARKUP, f"=1+1 {MARKUP} soup"), ("=cmd", long), *[("a", "The room was cold.")] * 9]
    file = write_csv((MARKUP, "text"), *rows, name="<b>.csv")
    aspects = ["soup", "room", MARKUP]
    report = absahub.analyze(classifier, file, tmp_path, aspects=aspects, group_by=MARKUP).report
    for table in ("mentions.csv", "summary.csv", "summary-by-group.csv"):
        cells = [cell for row in read_csv(tmp_path / table) for cell in row.values()]
        assert not any(cell.startswith("=") for cell in cells)

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report.as_uri())
    assert (requests, page.title()) == ([report.as_uri()], "What the reviews in <b>.csv say")
    assert page.locator("img").count() == 0
    assert max(map(len, page.locator("blockquote p").all_text_contents())) < 300
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_taggers_main_aspects_are_its_themes(tagger, write_csv, tmp_path, monkeypatch):
    monkeypatch.delattr(
        "absahub.modeling.checkpoint.loading.fetch_encoder"
    )  # nothing is downloaded
    analysis = absahub.analyze(tagger, write_csv(*REVIEWS), tmp_path, rating="score")
    shares = analysis.tables["summary-by-theme"][["theme", "complaints", "praise"]]
    assert shares.to_numpy().tolist() == [["soup", 1, 2], ["room", 1, 0], ["other", 0, 0]]
