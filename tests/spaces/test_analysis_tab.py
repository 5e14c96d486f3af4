import gc
import re
import shutil
import tempfile
from base64 import b64encode

import gradio as gr
import pytest
from huggingface_hub import get_session
from playwright.sync_api import expect, sync_playwright

from absahub.spaces import analysis_tab
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.serving import launch

MARKUP = "<img src=x onerror=window.ran=1> ${1+1} {{x}}"
REVIEWS = f"""Review,Shop,Date
The soup was cold and the waiter was rude. {MARKUP} SECRET,North,3/4/2024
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
def test_a_file_is_refused_with_its_cause(name, content, message):
    assert message in analysis_tab.receive(f"{b64encode(content.encode()).decode()}:{name}")[0]


def test_pros_and_cons_are_chosen_as_the_text():
    content = b64encode(b"Shop,Pros,Cons\nNorth,Lovely cake,Parking\n").decode()
    assert analysis_tab.receive(f"{content}:a.csv")[1]["value"] == ["Pros", "Cons"]


# The browser writes the file, so that any copy of it in this process is the server's.
CHOOSE = """(input, content) => {
  const files = new DataTransfer();
  files.items.add(new File([content.replace("SECRET", `zq${111 * 1111}qz`)], "mine.csv"));
  input.files = files.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}"""
SECRET = re.compile(r"zq\d{6}qz|UmV2aWV3LF[N]ob3AsRGF0")  # or the file's header in base64


def copies_in_memory():
    gc.collect()
    pending, seen, found = gc.get_objects(), set(), []
    while pending:
        for item in gc.get_referents(pending.pop()):
            if type(item) in (str, bytes):
                text = item if type(item) is str else item.decode("latin-1")
                if id(item) not in seen and SECRET.search(text):
                    found.append(len(text))
                    seen.add(id(item))
            elif type(item) in (dict, tuple) and not gc.is_tracked(item):
                pending.append(item)
    return found


def test_from_upload_to_report_of_which_the_server_keeps_nothing(tmp_path, monkeypatch):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with gr.Blocks(analytics_enabled=False) as app:
        analysis_tab.build(OfferedModels(["ready-small"], trust_remote_code=False))
    url = launch(app.queue(), server_name="127.0.0.1")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": REVIEWS.encode()}
        page.locator("input[type=file]").set_input_files(file | {"buffer": b"x" * 300_000})
        expect(page.get_by_role("alert").first).to_contain_text("mine.csv has 300,000 bytes")
        with page.expect_request("**/queue/data*") as stream:
            page.locator("input[type=file]").evaluate(CHOOSE, REVIEWS)
        session = stream.value.url.partition("?")[2]
        expect(page.locator("#reviews")).to_contain_text("mine.csv has 2 rows")
        page.get_by_role("button", name="Write the report").click()
        expect(page.locator("#analysis")).to_contain_text("Does the day or the month come first")
        page.get_by_label("Order of dates").click()
        page.get_by_role("option", name="Day first").click()
        page.get_by_role("button", name="Write the report").click()
        report = page.frame_locator("#analysis iframe")
        expect(report.locator("h1")).to_have_text("What 2 reviews say")
        report.locator("#themes .link").first.click()
        expect(report.locator("article")).to_contain_text("${1+1} {{x}}")
        expect(report.locator("img[src=x]")).to_have_count(0)
        assert page.evaluate("window.ran") is None
        expect(report.locator("article")).to_contain_text(SECRET)
    assert get_session().get(f"{url}gradio_api/deep_link?{session}").json() == ""
    assert [file for file in tmp_path.rglob("*") if file.is_file() and file.read_bytes()] == []
    del page, report, stream, playwright
    assert copies_in_memory() == []
    app.close()
