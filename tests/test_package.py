"""The package as a newcomer meets it: its wheel, its start-up and its lists."""

import json
import shutil
import subprocess
import zipfile

import pytest
from processes import ROOT, python

import absahub

FOLDERS = {
    "absahub": "",
    "modeling": "absahub/",
    "dataset_scripts": "absahub/",
    "spaces": "absahub/",
}


def test_the_wheel_holds_every_source_file_and_only_our_package(tmp_path):
    listing = subprocess.run(
        ["git", "ls-files", *FOLDERS], cwd=ROOT, capture_output=True, text=True
    )
    if listing.returncode:
        pytest.skip("this is not a git checkout")
    files = [name for name in listing.stdout.splitlines() if not (ROOT / name).is_symlink()]
    for name in (*files, "pyproject.toml", "README.md"):  # as in a clone without symbolic links
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    python("-m", "build", "--no-isolation", cwd=tmp_path)  # the wheel is built from the sdist

    [wheel] = tmp_path.glob("dist/*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {FOLDERS[name.split("/")[0]] + name for name in files}


def test_help_imports_no_heavy_library():
    traced = python("-X", "importtime", "-c", "from absahub.cli import main; main()", "--help")
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "datasets", "numpy", "pandas", "gradio"}
    assert all(command in traced.stdout for command in ("train", "benchmark", "rank", "predict"))


def test_importing_touches_no_network():
    code = (
        "import sys\n"
        "used = []\n"
        "network = ('socket.connect', 'socket.getaddrinfo', 'socket.gethostbyname')\n"
        "sys.addaudithook(lambda event, _: event in network and used.append(event))\n"
        "import absahub, absahub.modeling, absahub.ranking\n"
        "for name in absahub.__all__: getattr(absahub, name)\n"
        "print(used)"
    )
    assert python("-c", code).stdout == "[]\n"


def test_the_lists_name_what_can_be_trained(cli):
    models, datasets = (
        json.loads(cli("list", what, "--json")[1]) for what in ("models", "datasets")
    )
    classifiers = [model for model in models if model["task"] == "aspect"]
    later = {"capsnet-bert", "rgat-bert", "lcf-bert", "lsa", "dualgcn"}
    paper = {cell["method"] for cell in json.loads(cli("rank", "paper", "--json")[1])["cells"]}
    assert {model["id"] for model in classifiers} == paper | later | {"aspect-span"}
    sees = [model["sees"] for model in classifiers if model["id"] in paper]
    assert [sees.count(kind) for kind in ("blind", "words", "position")] == [10, 11, 14]
    assert len([corpus for corpus in datasets if not corpus["id"].startswith("sample-")]) == 47
    assert "multibooked_eu" in cli("list", "datasets")[1]


def test_an_unknown_name_is_no_attribute():
    assert not hasattr(absahub, "trian")
