import json
import shutil

import pytest
import transformers
from hub_stand_in import Fault, Repo
from huggingface_hub import DatasetCard
from processes import python

import absahub
from absahub.dataset_scripts import CORPORA, load_corpus
from absahub.errors import AbsahubError
from absahub.ranking import rank
from absahub.store.results import write_result


def rows(data):
    return {name: split.to_list() for name, split in data.items()}


def test_plain_load_dataset_reads_a_pushed_corpus(hub, cli):
    assert cli("push", "sample-cafes", "owner/cafes")[0] == 0
    card = DatasetCard(hub.repos["dataset", "owner/cafes"].files["README.md"].decode())
    script = f"""{card.text.split("```python")[1].split("```")[0]}
import json, sys
assert "absahub" not in sys.modules
views = data, load_dataset("owner/cafes", "structured")
print(json.dumps([{{name: split.to_list() for name, split in view.items()}} for view in views]))
print(json.dumps(data["test"].features["aspects"].feature["label"].names))"""
    *_, views, labels = map(str.strip, python("-c", script).stdout.splitlines())
    assert json.loads(views) == [rows(load_corpus("sample-cafes", t)) for t in (None, "structured")]
    assert json.loads(labels) == ["negative", "neutral", "positive"]
    assert "model-labelled" in card.text


@pytest.mark.parametrize("task", ["aspect", "tagging", "structured"])
def test_a_pushed_corpus_can_be_trained_on(hub, task):
    absahub.push("sample-cafes", "owner/cafes")
    name = "owner/cafes" if task == "aspect" else f"owner/cafes/{task}"
    assert rows(load_corpus(name, task)) == rows(load_corpus("sample-cafes", task))


@pytest.mark.parametrize("corpus", [c.id for c in CORPORA.values() if not c.redistributable])
def test_a_corpus_that_may_not_be_shared_is_never_pushed_publicly(hub, cli, corpus):
    for options in ([], ["--license", "mit"], ["--dry-run"], ["--kind", "corpus"]):
        status, _, err = cli("push", corpus, "owner/data", *options)
        assert (status, hub.requests) == (2, [])
        assert "never pushed publicly" in err


def test_such_a_corpus_goes_only_to_a_private_repository(hub, corpora, tmp_path):
    hub.repos["dataset", "owner/public"] = public = Repo()
    with pytest.raises(AbsahubError, match="exists and is public"):
        absahub.push("rest15", "owner/public", private=True)
    assert not public.files
    assert not hub.large_files
    absahub.push("rest15", "owner/data", private=True)
    assert hub.repos["dataset", "owner/data"].private
    assert b"keep this repository private" in hub.repos["dataset", "owner/data"].files["README.md"]

    published = next(corpora.rglob(CORPORA["rest15"].files[0].path.rpartition("/")[2]))
    with pytest.raises(AbsahubError, match="never pushed publicly"):
        absahub.push(shutil.copy(published, tmp_path / "mine.xml"), "owner/mine", license="mit")


def test_ones_own_data_needs_its_terms_stated(hub, cli, tmp_path):
    lines = [f"Dish {n} had {kind} soup,soup,{kind}" for n in range(30) for kind in ("bad", "good")]
    (tmp_path / "mine.csv").write_text("\n".join(["words,aspect,label", *lines]))
    command = ("push", "mine.csv", "owner/data", "--column", "text=words")
    assert "--license cc-by-4.0" in cli(*command)[2]
    assert cli(*command, "--license", "cc0-1.0")[0] == 0
    card = DatasetCard(hub.repos["dataset", "owner/data"].files["README.md"].decode())
    assert card.data.license == "cc0-1.0"
    assert sum(load_corpus("owner/data").num_rows.values()) == 60


@pytest.fixture
def results(run, tmp_path):
    """Two methods on one dataset, one of them with its checkpoint."""
    other = absahub.read_result(run).model_copy(update={"method": "other"})
    write_result(other, tmp_path / "runs/sample-cafes/other/seed-1")
    shutil.move(run, tmp_path / "runs/sample-cafes/atae-lstm/seed-1")
    return tmp_path / "runs"


def test_pushed_results_rank_and_compare_by_id(hub, results, cli):
    pushed = absahub.push(results, "owner/runs")
    runs = [f"sample-cafes/{method}/seed-1" for method in ("atae-lstm", "other")]
    assert list(pushed.files) == ["README.md", *(f"{run}/result.json" for run in runs)]
    assert b"2 methods on 1 dataset" in hub.repos["dataset", "owner/runs"].files["README.md"]

    here, there = rank([results]), rank(["owner/runs"])
    assert there.metrics == here.metrics
    assert there.cells[0].sources == ("owner/runs",)
    status, out, _ = cli("compare", *(f"owner/runs/{run}" for run in runs), "--json")
    assert (status, json.loads(out)["metrics"]["accuracy"]["difference"]) == (0, 0)
    assert f"such as owner/runs/{runs[0]}." in cli("compare", "owner/runs", results)[2]


def test_a_later_push_adds_to_the_results_and_is_seen(hub, results):
    for count, method in enumerate(["atae-lstm", "other"], 1):
        absahub.push(results / "sample-cafes" / method / "seed-1", "owner/runs", kind="results")
        assert len(rank(["owner/runs"]).methods) == count


def test_results_that_cannot_be_fetched(hub, results, cli, monkeypatch, waits):
    absahub.push(results, "owner/runs", private=True)
    assert "none were found" in cli("rank", "owner/runs/absent")[2]
    assert "none were found" in cli("rank", "owner/absent")[2]
    absahub.push(results, "owner/unseen", private=True)
    hub.fault = Fault("/api/datasets/", 500)
    assert "500" in cli("rank", "owner/unseen")[2]
    hub.fault = None
    monkeypatch.delenv("HF_TOKEN")
    status, _, err = cli("rank", "owner/unseen")
    assert status == 2
    assert "hf auth login" in err


def test_a_mistyped_path_is_not_looked_for_on_the_hub(hub, results, cli):
    for source in ("runs/absent", "runs/absent/deeper", "absent/scores.csv"):
        assert "There is no file or folder" in cli("rank", source)[2]
    assert not hub.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "no file or folder 'absent' to push"),
        (["runs", "--license", "mit"], "--license is for a corpus"),
        (["runs", "--kind", "space"], "push 'space' with --results runs"),
        (["runs", "--kind", "checkpoint"], "not an absahub checkpoint"),
        (["sample-cafes", "--license", "mit"], "keeps its own terms"),
    ],
)
def test_mistakes(hub, results, cli, arguments, message):
    status, _, err = cli("push", arguments[0], "owner/thing", *arguments[1:])
    assert (status, hub.repos) == (2, {})
    assert message in err


def test_a_hub_classifier_is_scored_under_its_id(hub, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "theirs")
    labels = {0: "negative", 1: "positive"}
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    load(folder, id2label=labels).save_pretrained(folder)
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    hub.repos["model", "someone/classifier"] = Repo(files=files)
    result = absahub.evaluate("someone/classifier", "sample-cafes")
    assert result.method == "someone/classifier"
    assert result.predictions == absahub.evaluate(folder, "sample-cafes").predictions
