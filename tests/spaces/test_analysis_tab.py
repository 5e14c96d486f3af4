import gc
import io
import re
import shutil
import tempfile
from base64 import b64decode, b64encode
from zipfile import ZipFile

import gradio as gr
import pytest
from huggingface_hub import get_session
from playwright.sync_api import expect, sync_playwright

from absahub import AbsahubError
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
        ("a.csv", "id,stars\n1,5\n", ">a.csv has no column of text"),
        ("a.csv", "id,Q2\n1,Too slow\n", "no text column was recognised"),
    ],
    ids=["long", "packed", "empty", "numbers", "unnamed"],
)
def test_a_file_is_refused_with_its_cause(name, content, message):
    assert message in analysis_tab.receive(f"{b64encode(content.encode()).decode()}:{name}")[0]


def test_pros_and_cons_are_chosen_as_the_text():
    content = b64encode(b"Shop,Pros,Cons\nNorth,Lovely cake,Parking\n").decode()
    assert analysis_tab.receive(f"{content}:a.csv")[1]["value"] == ["Pros", "Cons"]


def test_a_rerun_reads_nothing_and_its_folder_resumes(cli, tmp_path, monkeypatch):
    offered, steps = OfferedModels(["ready-small"], trust_remote_code=False), []

    def run(content, **controls):
        steps.clear()
        picked = f"{b64encode(content.encode()).decode()}:a.csv"
        request = analysis_tab.Request(picked, "ready-small", ["text"], **controls)
        write = analysis_tab._write_findings
        page, themes = analysis_tab.report(offered, write, lambda _, s: steps.append(s), request)
        return ",".join(re.search(r'signature="(\w+)" href=".*?,(.*?)"', page).groups()), themes

    monkeypatch.setattr("absahub.analysis.engine.write_charts", lambda *_: None)
    content = "text\n" + "".join(f"The soup was cold on day {n}.\n" for n in range(40))
    kept, _ = run(content, themes="Kitchen: soup")
    assert steps[-3:] == ["32 of 40 reviews read", "40 of 40 reviews read", "Finding causes"]
    kept, themes = run(content, kept=kept, themes="Food:soup;cake\nPrice")
    assert (themes, "32 of 40 reviews read" in steps) == ("Food: soup; cake\nPrice: Price", False)
    run(f"{content}Rude waiter.\n", kept=kept, themes=themes)
    assert "32 of 41 reviews read" in steps  # that folder was another file's
    with pytest.raises(AbsahubError, match=r"^“Themes”: the theme has no name"):
        run(content, kept=kept, themes=": soup")
    with pytest.raises(AbsahubError, match="Give “Date” a column of dates"):
        run(content, date="text")

    ZipFile(io.BytesIO(b64decode(kept.partition(",")[2]))).extractall(tmp_path)
    (tmp_path / "a.csv").write_text(content)
    monkeypatch.delattr("absahub.analysis.extraction.read_reviews")
    arguments = "ready-small", tmp_path / "a.csv", "--output-dir", tmp_path / "findings"
    status, printed, errors = cli("analyze", *arguments)
    assert (status, "about Food" in printed) == (0, True), errors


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
        expect(page.locator("#analysis-status")).to_contain_text("under “Order of dates”.")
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
        themes = page.get_by_label("Themes")
        expect(themes).not_to_be_empty()
        themes.fill("any: soup")
        page.get_by_role("button", name="Write the report").click()
        expect(page.locator("#analysis-status")).to_contain_text("“Themes” has a theme 'any'")
        expect(report.locator("h1")).to_have_text("What 2 reviews say")
        themes.fill("Kitchen: soup; cake")
        page.get_by_role("button", name="Check reviews").click()
        expect(report.locator("#review")).to_be_focused()
        page.keyboard.press("Enter")
        expect(report.locator("#progress")).to_contain_text("1 checked in all")
        with page.expect_request("**/queue/join*") as rerun:
            page.get_by_role("button", name="Write the report").click()
        assert len(rerun.value.post_data_json["data"][8]) > 10_000  # the folder goes with it
        expect(report.locator("#themes .link").first).to_have_text("Kitchen")
        expect(report.locator("#progress")).to_be_empty()
        page.get_by_role("button", name="Check reviews").click()
        expect(report.locator("#progress")).to_contain_text("1 checked in all")
        page.locator("input[type=file]").set_input_files(file | {"buffer": b"text\nFine."})
        expect(page.locator("#analysis iframe")).to_have_count(0)
        expect(themes).to_be_empty()
        expect(page.get_by_label("Order of dates")).to_have_value("As the dates show")
    assert get_session().get(f"{url}gradio_api/deep_link?{session}").json() == ""
    assert [file for file in tmp_path.rglob("*") if file.is_file() and file.read_bytes()] == []
    del page, report, stream, playwright, themes, rerun
    assert copies_in_memory() == []
    app.close()
