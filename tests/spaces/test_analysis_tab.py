import shutil

import gradio as gr
import pytest
from playwright.sync_api import expect, sync_playwright

from absahub.spaces import analysis_tab
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.serving import launch

MARKUP = "<img src=x onerror=window.ran=1> ${1+1} {{x}}"
REVIEWS = f"""Review,Shop,Date
The soup was cold and the waiter was rude. {MARKUP},North,3/4/2024
Lovely cake and friendly staff.,South,5/6/2024
"""


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text\n" + "Good\n" * 1001, "a.csv has 1,001 rows"),
        ("a.xlsx", "", "not a CSV"),
        ("a.csv", "", ">a.csv is empty"),
    ],
    ids=["long", "packed", "empty"],
)
def test_a_refused_upload_is_not_kept(tmp_path, name, content, message):
    (file := tmp_path / name).write_text(content)
    upload, status, *_ = analysis_tab.receive(str(file))
    assert (upload, message in status, file.exists()) == (None, True, False)


def test_from_upload_to_report(tmp_path, monkeypatch):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    with gr.Blocks(analytics_enabled=False) as app:
        analysis_tab.build(OfferedModels(["ready-small"], trust_remote_code=False))
    url = launch(app.queue(), server_name="127.0.0.1", prevent_thread_lock=True)
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": REVIEWS.encode()}
        page.locator("input[type=file]").set_input_files(file | {"buffer": b"x" * 300_000})
        expect(page.get_by_role("alert").first).to_contain_text("mine.csv has 300,000 bytes")
        page.locator("input[type=file]").set_input_files(file)
        expect(page.locator("#reviews")).to_contain_text("mine.csv has 2 rows")
        page.get_by_role("button", name="Write the report").click()
        expect(page.locator("#analysis")).to_contain_text("Does the day or the month come first")
        page.get_by_label("Order of dates").click()
        page.get_by_role("option", name="Day first").click()
        page.get_by_role("button", name="Write the report").click()
        report = page.frame_locator("#analysis iframe")
        expect(report.locator("h1")).to_have_text("What 2 reviews say")
        report.locator("#themes .link").first.click()
        expect(report.locator("article")).to_contain_text(MARKUP)
        assert page.evaluate("window.ran") is None
    app.close()
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and file.read_bytes()]
