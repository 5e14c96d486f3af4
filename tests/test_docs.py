"""The docs, against the code that they describe."""

import json
import pkgutil
import re
import runpy

import pytest
import typer
import yaml
from processes import ROOT, python

import absahub
from absahub.catalogue import describe_methods
from absahub.cli import app
from absahub.training.settings import Recipe

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]


def read(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def catalogue_rows():
    return [
        f"| `{m['id']}` | {m['summary']} | {m['sees']} | {', '.join(m['needs'])} | {m['paper']} |"
        for m in sorted(describe_methods(), key=lambda m: (m["family"], m["id"]))
        if m["task"] == "aspect"
    ]


def test_the_catalogue_is_the_registry():
    section = read("methods.md").split("## Catalogue")[1].split("\n## ")[0]
    assert [line for line in section.splitlines() if line.startswith("| `")] == catalogue_rows()


def test_the_findings_tables_are_those_of_the_shipped_results():
    code = "from benchmarks.findings import *; print(with_tables(PAGE.read_text(), *rankings()))"
    assert python("-c", code, cwd=ROOT, PYTHONUTF8=1).stdout == read("leaderboard.md") + "\n"


def test_every_training_setting_is_explained():
    assert [name for name in Recipe.model_fields if f"`{name}`" not in read("training.md")] == []


@pytest.mark.parametrize("name", ["nearby_words.py", "mean_of_pair.py", "marked_aspect.py"])
def test_the_plugin_shown_is_the_one_that_is_tested(name):
    example = (ROOT / "examples" / name).read_text()
    assert example[example.index("from torch") :] in read("own-method.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_names_shown_exist(page):
    text = page.read_text(encoding="utf-8")
    names = set(re.findall(r"(?<![\w/.\"-])absahub(?:\.[A-Za-z_]+)+", text))
    for module, imported in re.findall(r"from (absahub[\w.]*) import (\([^)]+\)|.+)", text):
        names |= {f"{module}.{name}" for name in re.findall(r"\w+", imported)}
    for name in names:
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_options_shown_exist(page):
    commands = typer.main.get_command(app).commands
    commands |= {"train.py": commands["train"], "evaluate_all.py": commands["benchmark"]}
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    shown = rf"(?:absahub|python|launch) ({'|'.join(commands)})\b([^`#\n]*)"
    for name, rest in re.findall(shown, text):
        known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r"(?<!\S)--[\w-]+", rest)) <= known | {"--help"}, f"{name}{rest}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_api_reference_is_that_of_the_docstrings():
    assert runpy.run_path(str(ROOT / "docs/api.py"))["page"]() == read("api.md"), "Run `make docs`."


def test_the_citation_and_the_changelog_are_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == absahub.__version__
    assert f"## {absahub.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "examples/quick-start.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    found = [(o["target"][0]["text"], o["polarity"]) for o in names["opinions"]]
    assert found == [("soup", "negative"), ("staff", "positive")]
    assert set(names["ranking"].methods) == {"context-avg", "td-lstm"}
    assert (tmp_path / "runs/quick-start/findings/report.html").exists()
    assert (tmp_path / "runs/quick-start/report/report.html").exists()
