"""Test texts that were trained on are counted, and several corpora are pooled without any."""

import csv
import json
import re
import shutil

import pytest

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import load_corpus, load_test_set
from absahub.modeling import load_model
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.store.checkpoints import TRAINING_TEXTS_FILE


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """Three training texts of sample-cafes, as another corpus might have them, and two others."""
    seen = load_corpus("sample-cafes")["train"]["text"][:3]
    texts = [re.sub(r"(\W)", r" \1 ", text.upper()) for text in seen] + ["New soup", "New tea"]
    path = tmp_path_factory.mktemp("leaky") / "leaky.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(text, text.split()[0], "positive") for text in texts]
        csv.writer(file).writerows([("text", "aspect", "label"), *rows])
    return path


@pytest.fixture
def old(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "old")
    (folder / TRAINING_TEXTS_FILE).unlink()
    return folder


def test_evaluate_counts_warns_and_records(checkpoint, leaky, tmp_path, caplog):
    assert absahub.read_result(checkpoint).leaked_test_texts == 0
    absahub.evaluate(checkpoint, leaky, tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["leaked_test_texts"] == 3
    assert "trained on 3 of the 5 test texts" in caplog.text
    stored = json.loads((checkpoint / TRAINING_TEXTS_FILE).read_text())["hashes"]
    assert all(re.fullmatch("[0-9a-f]{12}", hash) for hash in stored)


def test_hashes_are_carried_through_saving_and_further_training(checkpoint, leaky, tmp_path):
    load_model(checkpoint).save_pretrained(tmp_path / "copy")
    options = {"from_checkpoint": tmp_path / "copy", "new_head": True, "settings": {"epochs": 1}}
    absahub.train(None, ["sample-hotels", "sample-cameras"], tmp_path / "next", **options)
    assert absahub.read_result(tmp_path / "next").dataset == "sample-hotels,sample-cameras"
    assert absahub.evaluate(tmp_path / "next", leaky).leaked_test_texts == 3
    hotels = load_corpus("sample-hotels")["train"]["text"][:]
    assert TrainingTexts.load(tmp_path / "next").count_among(hotels) == len(hotels)


def test_an_old_checkpoint_falls_back_on_the_corpus_that_its_result_names(old, leaky, caplog):
    assert absahub.evaluate(old, leaky).leaked_test_texts == 3
    result = json.loads((old / "result.json").read_text())
    (old / "result.json").write_text(json.dumps(result | {"data_fingerprint": "a namesake's"}))
    assert absahub.evaluate(old, leaky).leaked_test_texts is None
    assert "is unknown" in caplog.text


def test_an_unknown_past_stays_unknown_after_further_training(old, tmp_path):
    (old / "result.json").unlink()
    options = {"from_checkpoint": old, "settings": {"epochs": 1}}
    absahub.train(None, "sample-hotels", tmp_path / "next", **options)
    assert absahub.evaluate(tmp_path / "next", "sample-cafes").leaked_test_texts is None


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format_version": 2}', "newer|[Uu]pgrade"), ('{"format_version": 1, "ha', "damaged")],
)
def test_a_newer_or_damaged_file_is_refused(old, content, message):
    (old / TRAINING_TEXTS_FILE).write_text(content)
    with pytest.raises(AbsahubError, match=message):
        load_model(old)


@pytest.mark.parametrize(
    ("tested", "trained"), [("aste_rest15", "acos_rest"), ("acos_laptop", "memd_laptop")]
)
def test_texts_match_across_corpora_as_in_the_mirror(corpora, tested, trained):
    with (corpora / "overlap.csv").open() as file:
        [row] = [r for r in csv.reader(file) if r[:3] == [tested, trained, "train"]]
    seen = TrainingTexts.of(load_corpus(trained)["train"]["text"][:])
    # The mirror's table leaves out short texts, which reviewers also write independently.
    texts = {re.sub("[^a-z0-9]", "", text.lower()): text for text in load_test_set(tested)["text"]}
    long = [text for letters, text in texts.items() if len(letters) > 20]
    assert (seen.count_among(long), len(long)) == (int(row[3]), int(row[4]))


def test_a_graph_parser_refuses_aspects(leaky, tmp_path):
    with pytest.raises(AbsahubError, match="marks no expressions, and biaffine needs them"):
        absahub.train("biaffine", ["sample-cafes", leaky], tmp_path)
