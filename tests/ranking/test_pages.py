"""The pages of `rank` and `errors` in headless Chromium: on a screen, on a phone and in print."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import absahub
from absahub.dataset_scripts import load_test_set
from absahub.diagnosis import diagnose, write_diagnosis
from absahub.ranking.report.files import to_html

OVERFLOWS = "[...document.querySelectorAll('.table')].map(t => t.scrollWidth - t.clientWidth)"


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")) or not shutil.which("pdftotext"):
        pytest.skip("chromium and pdftotext must be on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def printed(page):
    pdf = page.pdf(format="A4", prefer_css_page_size=True)
    done = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
    )
    return [" ".join(line.split()) for line in done.stdout.decode().splitlines()]


def check_screens(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    assert set(page.evaluate(OVERFLOWS)) == {0}
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".more").first).to_contain_text("→ for more columns")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_ranking_shows_every_column(page, paper):
    page.set_content(to_html(paper, {}))
    check_screens(page)
    lines = printed(page)
    header = f"Rank Method Encoder Mean Mean rank Seeds {' '.join(paper.datasets)}"
    assert lines.count(header) > len(paper.metrics)  # it is repeated on a table's later pages
    scores = " ".join(
        f"{100 * c.means['macro_f1']:.2f}" for c in paper.rows("macro_f1")["gat-bert"]
    )
    assert any(
        re.fullmatch(rf"1 gat-bert † bert-base-uncased \S+ 1.69 1 {scores}", x) for x in lines
    )


def test_errors_show_both_matrices_and_each_runs_own_examples(page, tmp_path):
    gold = [a["label"] for sentence in load_test_set("sample-cafes") for a in sentence["aspects"]]
    positives = [index for index, label in enumerate(gold) if label == 2]
    for name, wrong in [("a", positives[:3]), ("b", positives[2:7])]:
        labels = (str(0 if index in wrong else label) for index, label in enumerate(gold))
        (file := tmp_path / "labels.txt").write_text("\n".join(labels))
        absahub.evaluate_predictions(file, "sample-cafes", tmp_path / name, name=name * 12)
    page.goto(write_diagnosis(diagnose(tmp_path / "a", tmp_path / "b"), tmp_path / "out").as_uri())
    check_screens(page)
    rows = [
        f"positive {n} 0 {len(positives) - n} {100 - 100 * n / len(positives):.2f}" for n in (3, 5)
    ]
    assert " ".join(rows) in printed(page)
    for run, count in [("A", 3), ("B", 5)]:
        page.locator("select[name=kinds]").select_option(f"{run}: positive as negative")
        expect(page.locator("#examples tbody tr:visible")).to_have_count(count)
