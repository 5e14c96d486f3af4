"""Every command of docs/experiments.md, with tiny stand-ins for what it would download."""

import json
import re
import shlex
import shutil
from pathlib import Path
from statistics import fmean, stdev

from processes import ROOT
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import absahub
from absahub.modeling import registry

PAGE = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")


def commands():
    blocks = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    return [shlex.split(line) for line in "".join(blocks).replace("\\\n", "").splitlines()]


def accuracy_of(folder):
    scores = [100 * absahub.read_result(run).metrics["accuracy"] for run in Path(folder).iterdir()]
    return rf"{fmean(scores):.2f} $\pm$ {stdev(scores):.2f}"


def row(file, start):
    return next(
        line for line in Path(file).read_text().splitlines()[::-1] if line.startswith(start)
    )


def test_the_page_leads_from_a_plugin_to_the_tables(cli, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    shutil.copytree(ROOT / "examples", "examples")
    labels = dict(enumerate(["negative", "neutral", "positive"]))
    rival = AutoModelForSequenceClassification.from_pretrained(tiny_encoder, id2label=labels)
    for part in (rival, AutoTokenizer.from_pretrained(tiny_encoder)):
        part.save_pretrained("OWNER/CLASSIFIER")

    for program, *arguments in commands():
        vectors = ["--vectors", tiny_encoder] * (arguments[0] == "search")
        status, _, errors = cli(*arguments, *vectors)
        assert (program, status) == ("absahub", 0), errors
        assert "--test-on" not in arguments or "Epoch" not in errors

    files = re.findall(r"^\| `(.*?)` \|", PAGE, re.MULTILINE)
    assert files and [file for file in files if not Path(file).exists()] == []
    best = json.loads(Path("search/ours/best.json").read_text())["settings"]
    ablated = absahub.read_result("runs/sample-hotels/nearby-words+no-fade/seed-2").settings
    assert (ablated["fade"], ablated["learning_rate"]) == (0, best["learning_rate"])
    for table, start, runs in [
        ("paper/main", "no fade &", "runs/sample-hotels/nearby-words+no-fade"),
        ("runs/report", "sample-cafes & td-lstm", "runs/sample-hotels/td-lstm+from-sample-cafes"),
        ("few-shot/report", "sample-cafes & td-lstm", "few-shot/sample-cafes/td-lstm+32-shots"),
    ]:
        assert accuracy_of(runs) in row(f"{table}/paper-table.tex", start)
