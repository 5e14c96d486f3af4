"""The examples that run a model elsewhere, against the pipeline."""

import json
import runpy
import shutil
import sys

import pandas as pd
import pytest
from datasets import Dataset
from processes import ROOT, python

import absahub
from absahub import AbsahubError
from absahub.contract.subject import Subject
from absahub.modeling import get_method

SMALL = "ready-small"
TEXTS = [
    "",
    "We sat at a table.",
    "Loved it",
    "GREAT SOUP 👍",
    "The pasta wasn’t bad, but the café's waiter was unbelievably rude for 1.5 hours.",
]
WITHOUT_TORCH = (
    "import runpy, sys; sys.modules.update(torch=None, transformers=None, absahub=None); "
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
)


def comparable(found, keys=("target", "expression", "polarity")):
    rows = [[{key: o.get(key) for key in keys} for o in row] for row in found]
    return [sorted(json.dumps(o, sort_keys=True, default=list) for o in row) for row in rows]


def check_onnx(checkpoint, texts, folder):
    absahub.export(checkpoint, folder, onnx=True)
    printed = python("-c", WITHOUT_TORCH, ROOT / "examples/onnx_opinions.py", folder, *texts).stdout
    found = [json.loads(line) for line in printed.splitlines()]
    expected = absahub.pipeline(checkpoint, runtime="torch")(texts)
    keys = ("holder", "target", "expression", "polarity", "category")
    assert comparable(found, keys) == comparable(expected, keys)
    ours, theirs = (sorted(o["score"] for row in rows for o in row) for rows in (found, expected))
    assert ours and ours == pytest.approx(theirs, abs=1e-3)


def test_a_ready_model_runs_as_onnx_without_torch(tmp_path):
    check_onnx(SMALL, TEXTS, tmp_path)
    with pytest.raises(AbsahubError, match="--overwrite"):
        absahub.export(SMALL, tmp_path)


def test_onnx_keeps_holders_and_categories(tmp_path):
    subject = Subject(get_method("opinion-slots"), tmp_path, "roberta", layout="paired")
    sentences = [
        s | {"opinions": [o | {"category": o["polarity"].upper()} for o in s["opinions"]]}
        for s in subject.task.SENTENCES
    ]
    model = subject.new_model(sentences=sentences)
    next(step for step in subject.steps(model, sentences) if step == 40)
    model.save_pretrained(tmp_path / "model")
    check_onnx(tmp_path / "model", [s["text"] for s in sentences], tmp_path / "onnx")


def test_another_method_is_refused_as_onnx(cli, tmp_path):
    Subject(get_method("lstm"), tmp_path).new_model().save_pretrained(tmp_path / "model")
    status, _, errors = cli("export", tmp_path / "model", "--onnx", "--output-dir", tmp_path / "o")
    assert (status, "lstm model cannot" in errors, (tmp_path / "o").exists()) == (2, True, False)


def test_datasets_map_adds_the_opinions():
    example = runpy.run_path(ROOT / "examples/datasets_map.py")
    mapped = example["with_opinions"](Dataset.from_dict({"text": [None, *TEXTS]}), SMALL, 2)
    assert comparable(mapped["opinions"]) == comparable(example["load"](SMALL)(["", *TEXTS]))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_spark_adds_the_opinions(tmp_path):
    pytest.importorskip("pyspark")
    pd.DataFrame({"text": [None, *TEXTS]}).to_parquet(tmp_path / "in.parquet")
    python(
        *[ROOT / "examples/spark_opinions.py", tmp_path / "in.parquet", tmp_path / "out", SMALL],
        cwd=tmp_path,
        PYSPARK_PYTHON=sys.executable,
        PYSPARK_SUBMIT_ARGS="--master local[1] --conf spark.ui.enabled=false pyspark-shell",
        SPARK_LOCAL_IP="127.0.0.1",
    )
    found = pd.read_parquet(tmp_path / "out")["opinions"]
    assert comparable(found) == comparable(absahub.pipeline(SMALL)(["", *TEXTS]))
