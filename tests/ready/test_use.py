"""A ready model wherever a checkpoint stands."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from processes import ROOT
from transformers import AutoModel

import absahub
from absahub.dataset_scripts import CORPORA, load_test_set
from absahub.hub.markdown import split_card
from absahub.inference.pipelines import ModelOptions, Predictor
from absahub.inference.processes import make_accelerator
from absahub.modeling import load_model
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.ready import ADAPTER_FILE, READY_MODELS
from absahub.spaces.model_tabs import classify, find_opinions
from absahub.spaces.offered_models import OfferedModels

SMALL = "ready-small"
MIXED = "The pasta was wonderful, but the waiter was rude."


@pytest.fixture(scope="module")
def read():
    return absahub.pipeline(SMALL, runtime="torch")  # 16 bits would blur the comparisons


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return absahub.export(SMALL, tmp_path_factory.mktemp("exported"))


def gist(opinions):
    return [([span["text"] for span in o["target"]], o["polarity"]) for o in opinions]


def test_they_fit_in_30_megabytes_and_name_their_corpora():
    sizes = [f.stat().st_size for model in READY_MODELS.values() for f in model.folder.iterdir()]
    assert sum(sizes) < 30e6
    for model in READY_MODELS.values():
        assert (model.folder / ADAPTER_FILE).is_file()
        data = (model.folder / "README.md").read_text().split("## Training data")[1]
        used = [corpus for id, corpus in CORPORA.items() if f"| `{id}` |" in data]
        assert len(used) > 10
        for corpus in used:
            assert f"{corpus.credit} | {corpus.terms}" in data
            assert "SemEval" not in corpus.terms and "Pontiki" not in corpus.credit


@pytest.mark.parametrize("corpus", ["rest14", "lap14", "dmaste_book", "arts_rest14", "rest16_es"])
def test_no_reported_test_text_was_trained_on(corpus, corpora):
    texts = load_test_set(corpus)["text"][:]
    for model in READY_MODELS.values():
        assert TrainingTexts.load(model.folder).count_among(texts) == 0


def test_a_review_of_any_length_is_read_alike_in_any_batch(read):
    long = "We went on a Tuesday. " * 400 + MIXED
    alone, (_, together, far) = read(MIXED), read(["Fine.", MIXED, long])
    assert gist(alone) == gist(far) == [(["pasta"], "positive"), (["waiter"], "negative")]
    assert [o["score"] for o in together] == pytest.approx([o["score"] for o in alone], abs=1e-4)
    assert far[0]["target"][0]["start"] == long.index("pasta")
    [named] = read({"text": long, "aspects": ["waiter"]})
    assert (named["label"], named["start"]) == ("negative", long.index("waiter"))


def test_an_export_is_whole_and_keeps_its_answers_and_card(read, exported, tmp_path):
    model = AutoModel.from_pretrained(exported)
    alike = [o | {"score": pytest.approx(o["score"], abs=1e-5)} for o in read(MIXED)]
    assert model.pipeline_class(model, device="cpu")(MIXED) == alike
    assert not any(str(Path.home()) in f.read_text() for f in exported.glob("*.json"))
    absahub.push(exported, "owner/mine", dry_run=True, output_dir=tmp_path)
    metadata, body = split_card((tmp_path / "README.md").read_text())
    assert metadata["base_model"] == READY_MODELS[SMALL].encoder
    assert 'checkpoint = "owner/mine"' in body and "accuracy on `rest14`" in body
    with pytest.raises(absahub.AbsahubError, match="--overwrite"):
        absahub.export(SMALL, exported)


def test_a_local_checkpoint_of_the_same_name_comes_first(checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / SMALL).mkdir()
    assert load_model(SMALL).method.id == "opinion-slots"
    shutil.copytree(checkpoint, tmp_path / SMALL, dirs_exist_ok=True)
    assert load_model(SMALL).method.id == "atae-lstm"


def test_offline_with_no_cache_it_says_what_to_fetch(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "absahub", "predict", ROOT / "examples/reviews.csv"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 2
    assert "hf download FacebookAI/roberta-base" in done.stderr
    assert READY_MODELS["ready"].revision in done.stderr


def test_another_language_gets_one_warning(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("absahub"), "propagate", True)
    read = absahub.pipeline(SMALL)
    for text in (
        MIXED,
        "ok",
        "gr8 biryani 👍",
        "@helpdesk pls dm me re acct 4471",
        "The café was fine!",
    ):
        read(text)
    assert not caplog.text
    for _ in range(2):
        read("La sopa estaba fría y nadie vino a atendernos.")
    assert caplog.text.count("ready-multilingual") == 1


def test_the_multilingual_model_reads_other_languages():
    texts = ["La comida es excelente.", "Der Service war schrecklich.", "Очень вкусный суп."]
    found = absahub.pipeline("ready-multilingual")(texts)
    polarities = [{opinion["polarity"] for opinion in opinions} for opinions in found]
    assert polarities == [{"positive"}, {"negative"}, {"positive"}]


def test_predict_finds_opinions_or_labels_the_aspects_of_a_column(cli, tmp_path):
    def predicted(content):
        (tmp_path / "in.csv").write_text(content)
        status, output, errors = cli("predict", SMALL, tmp_path / "in.csv")
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    [row] = predicted(f'text,target\n"{MIXED}",sales')
    assert (row["target"], gist(row["opinions"])[1]) == ("sales", (["waiter"], "negative"))
    rows = predicted(f'text,aspect\n"{MIXED}",pasta\n"{MIXED}",waiter')
    assert [row["label"] for row in rows] == ["positive", "negative"]


def test_it_adapts_to_a_few_labels_and_keeps_what_it_knew(tmp_path, read):
    """To this shop, "sick" is praise."""
    things = [
        "deck",
        "wheels",
        "grip",
        "paint",
        "box",
        "design",
        "colour",
        "bearings",
        "trucks",
        "shape",
        "print",
        "finish",
    ]
    rows = [
        f"The {thing} {verb} sick.,{thing},positive" for thing in things for verb in ("is", "looks")
    ]
    rows += [f"The {thing} is awful.,{thing},negative" for thing in things]
    (tmp_path / "mine.csv").write_text("\n".join(["text,aspect,label", *rows]))
    question = {"text": "The helmet is sick.", "aspects": ["helmet"]}
    result = absahub.train(None, tmp_path / "mine.csv", tmp_path / "run", from_checkpoint=SMALL)
    adapted = absahub.pipeline(tmp_path / "run")
    labels = [model(question)[0]["label"] for model in (read, adapted)]
    assert (labels, result.metrics["accuracy"]) == (["negative", "positive"], 1)
    assert gist(adapted(MIXED)) == gist(read(MIXED))


def test_it_gains_the_categories_of_the_data_that_it_adapts_to(tmp_path):
    lines = [f"dish {n} was great\t0,1 FOOD#QUALITY 2 3,4" for n in range(15)]
    lines += [f"waiter {n} was rude\t0,1 SERVICE#GENERAL 0 3,4" for n in range(15)]
    (tmp_path / "quads.tsv").write_text("\n".join(lines))
    settings = {"epochs": 2, "batch_size": 2, "head_learning_rate": 2e-3}
    result = absahub.train(
        None, tmp_path / "quads.tsv", tmp_path / "run", from_checkpoint=SMALL, settings=settings
    )
    assert result.settings["min_updates"] == 0  # since `epochs` was given
    [opinion] = absahub.pipeline(tmp_path / "run")("waiter 99 was rude")
    assert opinion["category"] == "SERVICE#GENERAL"

    # A new category, which sorts first and shares a word, leaves the others' scores as they were.
    model, text = load_model(tmp_path / "run"), {"text": "waiter 99 was rude"}
    before = model(**model.processor(text)).logits[..., 3:].unflatten(-1, (2, -1))
    drinks = {"text": "x", "opinions": [opinion | {"category": "DRINKS#QUALITY"}]}
    wider = model.extended_for([drinks]).eval()
    after = wider(**wider.processor(text)).logits[..., 3:].unflatten(-1, (2, -1))
    assert wider.config.categories == ["DRINKS#QUALITY", "FOOD#QUALITY", "SERVICE#GENERAL"]
    torch.testing.assert_close(after[..., 1:], before)


def test_it_gives_holders_once_its_data_has_them(tmp_path):
    def record(name):
        text, n = f"{name} loves the soup", len(name)
        spans = {"holder": (0, n), "target": (n + 11, n + 15), "expression": (n + 1, n + 6)}
        roles = {role: [{"start": start, "end": end}] for role, (start, end) in spans.items()}
        return json.dumps({"text": text, "opinions": [roles | {"polarity": "positive"}]})

    names = [f"{first}{last}" for first in ("An", "Be", "Ca", "Do") for last in "lmnrstv"]
    (tmp_path / "held.jsonl").write_text("\n".join(map(record, names)))
    settings = {"epochs": 3, "batch_size": 2, "head_learning_rate": 2e-3}
    absahub.train(
        None, tmp_path / "held.jsonl", tmp_path / "run", from_checkpoint=SMALL, settings=settings
    )
    read = absahub.pipeline(tmp_path / "run")
    assert (load_model(SMALL).config.finds_holders, read.model.config.finds_holders) == (
        False,
        True,
    )
    assert [span["text"] for span in read("Eva loves the soup")[0]["holder"]] == ["Eva"]


def test_the_space_has_a_model_for_every_tab():
    bare = OfferedModels([], trust_remote_code=False)
    assert [bare.names(kind) for kind in ("aspect", "tagging", "structured")] == [["ready"]] * 3
    offered = OfferedModels([SMALL], trust_remote_code=False)
    page = classify(offered, MIXED, "", [SMALL], SMALL)
    assert '<h4>waiter <span class="pill" data-tone="negative">' in page
    assert "<small>target</small> <i>implicit</i>" in find_opinions(offered, "Loved it!", SMALL)


def test_loading_a_model_does_not_end_a_job_that_is_running(checkpoint):
    running = make_accelerator("cpu")
    Predictor(checkpoint, ModelOptions())
    assert (running.process_index, running.num_processes) == (0, 1)
