"""The task of themes: its data in every form, its metric, and a reader from training to ranking."""

import json
import shutil

import pandas as pd
import pytest
from datasets import Dataset
from sklearn.metrics import f1_score

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import dropped_counts, load_corpus, load_test_set
from absahub.metrics.themes import summary
from absahub.text.clauses import split_clauses, theme_wording

TEXTS = ["Dear, but kind people.", "We came on Monday.", "Slow, then quick."]
LABELS = [
    [("price", "negative"), ("staff", "positive")],
    [],
    [("speed", "negative"), ("speed", "positive")],
]


def pairs(labels):
    return [[(one["theme"], one["polarity"]) for one in own] for own in labels]


def records(labels):
    return [[{"theme": theme, "polarity": polarity} for theme, polarity in own] for own in labels]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("themes", ["price: complaint; staff: Praise", "", "speed: both"]),
        ("labels", ["['price.-1', 'staff.1']", "['staff.0']", "['speed.-1', 'speed.1']"]),
        ("labels", ["['price#neg' 'staff#pos']", "[]", "['speed (mixed)']"]),
        ("Categories", [json.dumps(own) for own in LABELS]),
        ("themes", [json.dumps(own) for own in records(LABELS)]),
    ],
)
def test_lists_of_labels_in_a_csv(tmp_path, column, cells):
    pd.DataFrame({"Review": TEXTS, column: cells}).to_csv(file := tmp_path / "a.csv", index=False)
    data = load_test_set(file)
    assert pairs(data["themes"]) == LABELS
    assert list(data["asked"]) == [["price", "speed", "staff"]] * 3


def test_lists_in_parquet_and_in_oats_lines(tmp_path):
    asked = [["price", "staff"], ["price"], ["speed"]]
    table = Dataset.from_dict({"text": TEXTS, "themes": records(LABELS), "asked": asked})
    table.to_parquet(tmp_path / "a.parquet")
    lines = (f"{text}####{list(map(list, own))}\n" for text, own in zip(TEXTS, LABELS, strict=True))
    (tmp_path / "a.txt").write_text("".join(lines))
    stored, oats = (load_test_set(tmp_path / name) for name in ("a.parquet", "a.txt"))
    assert pairs(stored["themes"]) == pairs(oats["themes"]) == LABELS
    assert list(stored["asked"]) == asked


@pytest.mark.parametrize(
    ("cell", "message"),
    [("['price']", "no theme with a polarity"), ("['price: dear']", "the polarity 'dear'")],
)
def test_a_label_without_a_polarity_is_refused(tmp_path, cell, message):
    pd.DataFrame({"text": ["Dear."], "labels": [cell]}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(AbsahubError, match=f"row 2.*{message}"):
        load_test_set(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("corpus", "sizes", "themes"),
    [
        ("cebab", [11728 - 5, 1673, 1689], 4),  # five have no majority on any theme
        ("oats_hotels", [1196, 150, 150], 34),
        ("oats_food", [1434, 179, 180], 10),
    ],
)
def test_the_corpora_have_their_published_sizes(corpora, corpus, sizes, themes):
    data = load_corpus(corpus)
    assert [len(split) for split in data.values()] == sizes
    assert len({theme for asked in data["train"]["asked"] for theme in asked}) == themes


def test_fabsa_is_whole_and_no_text_is_in_two_splits(corpora):
    data = load_corpus("fabsa")
    texts = [set(split["text"]) for split in data.values()]
    assert (sum(map(len, data.values())), sum(map(len, texts))) == (10574, 10133)
    kept = sum(len(own) for split in data.values() for own in split["themes"])
    neutral = sum(sum(counts.values()) for counts in dropped_counts(data).values())
    assert kept + neutral == 18668


def test_the_metric_is_micro_f1_of_pairs():
    found = [[("price", "negative"), ("staff", "negative")], [("price", "positive")], LABELS[2]]
    every = sorted({pair for own in (*LABELS, *found) for pair in own})
    gold, given = ([[pair in own for pair in every] for own in side] for side in (LABELS, found))
    scores = summary(records(LABELS), records(found))
    assert scores["theme_f1"] == pytest.approx(f1_score(gold, given, average="micro"))
    assert (scores["complaint_precision"], scores["complaint_recall"]) == (2 / 3, 1)


def test_clauses_and_wordings():
    clauses = [
        "Fast, well-made",
        "and very neat,",
        "but the lid broke.",
        "Ok.",
        "Dear",
        "but good.",
        "Low fees,",
        "slow app",
    ]
    text = " ".join(clauses)
    assert [text[span["start"] : span["end"]] for span in split_clauses(text)] == clauses
    assert theme_wording("FOOD#STYLE_OPTIONS", []) == "FOOD STYLE OPTIONS"
    assert theme_wording("price", ["price", "fees", "dear"]) == "price: fees; dear"


def test_a_reader_is_trained_ranked_and_used(cli, tmp_path):
    said = {"negative": ["bad", "cold", "slow"], "positive": ["good", "great", "nice"]}
    lines = [
        (f"The {theme} was {word} on day {day}.", f"{theme}: {polarity}")
        for theme in ("soup", "service")
        for polarity, words in said.items()
        for word in words
        for day in range(8)
    ]
    file, runs = tmp_path / "mine.csv", tmp_path / "runs"
    pd.DataFrame(lines, columns=["text", "themes"]).to_csv(file, index=False)
    options = [
        "--encoder",
        "google/bert_uncased_L-2_H-128_A-2",
        "--epochs",
        4,
        "--set",
        "min_updates=60",
        "--set",
        "learning_rate=1e-3",
    ]
    status, _, errors = cli(
        "benchmark", "--models", "theme-reader", "--datasets", file, *options,
        "--keep-checkpoints", "--output-dir", runs,
    )  # fmt: skip
    assert status == 0, errors
    (run,) = runs.glob("*/theme-reader/seed-1")
    assert absahub.read_result(run).metrics["theme_f1"] > 0.9
    shutil.copytree(run, other := run.parent.with_name("theme-reader+copy") / run.name)
    result = json.loads((run / "result.json").read_text()) | {"name": "copy"}
    (other / "result.json").write_text(json.dumps(result))
    status, printed, errors = cli("rank", runs)
    assert (status, "theme f1" in printed.lower()) == (0, True), errors
    assert absahub.evaluate(run, file).metrics["theme_f1"] > 0.9

    (found,) = absahub.pipeline(run)("The soup was cold on day 3.")
    assert [found[key] for key in ("theme", "polarity", "start", "end")] == [
        "soup",
        "negative",
        0,
        27,
    ]
    assert cli("predict", run, file, "--output", tmp_path / "out.jsonl")[0] == 0
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert pairs([first["themes"]]) == [[("soup", "negative")]]
    assert 'found["theme"]' in (run / "README.md").read_text()
    for refused in (["errors", run], ["analyze", run, file, "--output-dir", tmp_path / "a"]):
        status, _, errors = cli(*refused)
        assert (status, "themes" in errors) == (2, True)
