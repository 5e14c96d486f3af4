"""Training data from users' files, folders and the Hub."""

import csv
import hashlib
import io
import json
import os
import subprocess
import sys
import unicodedata

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset
from hypothesis import given
from hypothesis import strategies as st

from absahub.dataset_scripts import (
    corpus_name,
    dropped_counts,
    label_names,
    load_corpus,
    load_test_set,
)
from absahub.errors import AbsahubError

ROWS = [
    (f"Visit {n}: the café was fine, the bill wasn’t.", aspect, label)
    for n in range(20)
    for aspect, label in (("café", "positive"), ("bill", "negative"))
]
FRAME = pd.DataFrame(ROWS, columns=["text", "aspect", "label"])
CSV = FRAME.to_csv(index=False)
THREE_LINE = "".join(
    f"{text.replace(term, '$T$')}\n{term}\n{1 if label == 'positive' else -1}\n"
    for text, term, label in ROWS
)


def xml(element, key):
    def sentence(text):
        aspects = "".join(
            f'<{element} {key}="{term}" polarity="{label}" from="{text.index(term)}" '
            f'to="{text.index(term) + len(term)}"/>'
            for own, term, label in ROWS
            if own == text
        )
        return f"<sentence><text>{text}</text><all>{aspects}</all></sentence>"

    return f"<sentences>{''.join(map(sentence, FRAME.text.unique()))}</sentences>"


def triples(*splits):
    return sorted(
        (row["text"], row["text"][a["start"] : a["end"]], label_names(split)[a["label"]])
        for split in splits
        for row in split.to_list()
        for a in row["aspects"]
    )


def spans(path, **options):
    split = load_test_set(path, **options)
    names = label_names(split)
    return [(a["start"], a["end"], names[a["label"]]) for row in split for a in row["aspects"]]


FILES = {
    "a.csv": (CSV,),
    "a.tsv": (FRAME.to_csv(index=False, sep="\t"), "utf-16"),
    "a.json": (FRAME.to_json(orient="records"),),
    "a.jsonl": (FRAME.to_json(orient="records", lines=True),),
    "reversed.csv": (FRAME[::-1].to_csv(index=False),),
    "excel.csv": (
        "Our reviews\r\n\r\n"
        + FRAME.assign(label=FRAME.label.str.upper() + " ").to_csv(
            index=False, sep=";", header=["Sentence", "Aspect Term ", "POLARITY"]
        ),
        "cp1252",
    ),
    "a.xml": (xml("aspectTerm", "term"),),
    "a.xml.gold": (xml("Opinion", "target"), "utf-16"),
    "declared.xml": (
        '<?xml version="1.0" encoding="cp1250"?>' + xml("Opinion", "target"),
        "cp1250",
    ),
    "a.raw": (THREE_LINE,),
    "a.txt": (THREE_LINE.replace("\n", "\r\n\r\n"), "utf-8-sig"),
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "a.parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_splits(write, tmp_path, name):
    FILES[name](tmp_path / name) if callable(FILES[name]) else write(name, *FILES[name])
    dataset, clean = load_corpus(str(tmp_path / name)), load_corpus(write("clean.csv", CSV))
    assert triples(*dataset.values()) == sorted(ROWS)
    assert dataset.num_rows == {"train": 16, "validation": 2, "test": 2}
    assert all(triples(dataset[split]) == triples(clean[split]) for split in clean)


def test_a_changed_file_gives_new_rows(write):
    before = load_corpus(write("a.csv", CSV))["train"].map(lambda row: row)
    after = load_corpus(write("a.csv", CSV.replace("fine", "nice")))["train"].map(lambda row: row)
    assert "fine" in before[0]["text"] and "nice" in after[0]["text"]


@pytest.mark.parametrize("task", ["tagging", "structured"])
def test_our_own_records_read_back(tmp_path, task):
    dataset = load_corpus("sample-cafes", task)
    for split, rows in dataset.items():
        rows.to_parquet(tmp_path / "parquet/data" / f"{split}-00000-of-00001.parquet")
        rows.to_json(tmp_path / "json" / f"{split}.jsonl")
    for folder in ("parquet", "json"):
        for split, rows in load_corpus(tmp_path / folder, task).items():
            assert rows.to_list() == dataset[split].to_list()
    assert load_corpus(tmp_path / "parquet", task)["test"].features == dataset["test"].features


def test_a_flat_class_label_keeps_its_names_and_order(tmp_path):
    flat = Dataset.from_pandas(FRAME).cast_column(
        "label", ClassLabel(names=["positive", "negative"])
    )
    flat.to_parquet(tmp_path / "a.parquet")
    dataset = load_corpus(tmp_path / "a.parquet")
    assert label_names(dataset) == ["positive", "negative"]
    assert triples(*dataset.values()) == sorted(ROWS)


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (["Love it", "love  it.", "Love it", "conflict", "Meh"], ["conflict", "Love it", "Meh"]),
        (["10", "2", "2.0", "-1"], ["-1", "2", "10"]),
    ],
)
def test_labels_come_from_the_data(write, written, names):
    rows = "".join(f"tea {n},tea,{label}\n" for n, label in enumerate(written))
    assert label_names(load_test_set(write("a.csv", "text,aspect,label\n" + rows))) == names


def test_folders(write, tmp_path):
    write("own/Reviews_Train.csv", CSV)
    write("own/dev.tsv", "text\taspect\tlabel\nSo-so tea\ttea\tneutral\n")
    dataset = load_corpus(tmp_path / "own")
    assert dataset.num_rows == {"train": 18, "validation": 1, "test": 2}
    assert label_names(dataset) == ["negative", "neutral", "positive"]
    assert load_test_set(tmp_path / "own").to_list() == dataset["test"].to_list()
    write("own/train_old.csv", CSV)
    with pytest.raises(AbsahubError, match="could both be the train split"):
        load_corpus(tmp_path / "own")


def test_a_split_column_is_honoured(write):
    frame = FRAME.assign(split=["train"] * 20 + ["Dev"] * 8 + ["test"] * 12)
    dataset = load_corpus(write("a.csv", frame.to_csv(index=False)))
    assert dataset.num_rows == {"train": 10, "validation": 4, "test": 6}


def test_columns_can_be_named_or_ruled_out(write):
    path = write("a.csv", "Satz,Ding,Note,start\nGuter Tee,tee,gut,2024-01-02\n")
    columns = {"text": "satz", "aspect": "Ding", "label": "Note", "start": ""}
    assert spans(path, columns=columns) == [(6, 9, "gut")]
    with pytest.raises(AbsahubError, match=r"no column 'Text'.*Satz, Ding"):
        load_corpus(path, columns={"text": "Text"})


def test_an_aspect_that_occurs_twice(write, caplog):
    header, text = "text,aspect,label,start\n", "Tea good but iced tea bad"
    assert spans(write("a.csv", f"{header}{text},tea,bad,18.0\n")) == [(18, 21, "bad")]
    assert not caplog.text
    assert spans(write("a.csv", f"{header}{text},tea,good,\n")) == [(0, 3, "good")]
    assert "row 2: the aspect occurs more than once" in caplog.text
    both = write("a.csv", f"{header}{text},tea,good,\n{text},tea,bad,\n")
    assert spans(both) == [(0, 3, "good"), (18, 21, "bad")]


@pytest.mark.parametrize("start", ["", "NA", "2"])
def test_accents_may_be_typed_either_way(write, start):
    text = unicodedata.normalize("NFD", "A café here")
    assert spans(write("a.csv", f"text,aspect,label,start\n{text},Café ,ok,{start}\n")) == [
        (2, 7, "ok")
    ]


def test_offsets_survive_the_decomposition_of_accents(write):
    composed = "text,aspect,label,from,to\nUn été au café,café,ok,10,14\n"
    assert spans(write("a.csv", unicodedata.normalize("NFD", composed))) == [(12, 17, "ok")]


def test_what_each_view_leaves_out(write):
    extra = "We left,,\nAwful,NULL,negative\nOdd tea,tea,positive\nOdd tea,tea,negative\n"
    path = write("a.csv", CSV + extra + CSV.splitlines()[1])
    for task, sentences, left_out in (("aspect", 20, 3), ("tagging", 22, 1)):
        dataset = load_corpus(path, task)
        assert sum(dataset.num_rows.values()) == sentences
        assert pd.DataFrame(dropped_counts(dataset)).sum(axis=1).to_dict() == {
            "implicit (NULL) targets": 1,
            "repeats of a span": 2,
            "spans whose labels disagree": 1,
            "sentences with no usable aspect": left_out,
        }


HEADER = "text,aspect,label,start\nGood tea,tea,good,5\n"
MISTAKES = {
    "offset.csv": (HEADER + "Bad tea,tea,bad,3\n", "row 3: the offsets 3:6 select ' te'"),
    "negative.csv": (HEADER + "Bad tea,tea,bad,-3\n", "row 3: the offset '-3' must be a whole"),
    "absent.csv": (HEADER + "Bad steak,tea,bad,\n", "row 3: the aspect 'tea' is not in"),
    "unlabelled.csv": (HEADER + "Bad tea,tea,,\n", "row 3: the aspect has no label"),
    "blank.csv": (HEADER + " ,tea,bad,\n", "row 3: the text is blank"),
    "long.csv": (HEADER + "a" * 200_001 + ",a,bad,\n", "row 3: A text has 200,001"),
    "many.jsonl": (json.dumps({"text": "a", "aspects": [*range(1001)]}), "1,001 aspects"),
    "one-label.csv": (HEADER, "needs two or more"),
    "few.csv": (HEADER + "Bad tea,tea,bad,\n", "too few labelled sentences"),
    "no-rows.csv": ("text,aspect,label\n", "has no rows"),
    "no-label.csv": ("text,aspect\nTea,tea\n", "no label column. Its columns are: text, aspect"),
    "two-texts.csv": ("review,sentence,aspect\na,b,c\n", "could both be the text"),
    "nested.jsonl": ('{"text": "Tea", "aspects": [{"label": "a"}]}', "row 1: .*start and end"),
    "cut.raw": ("Good $T$\ntea\n1\nBad $T$\ntea\n", "line 4: expected three lines"),
    "label.raw": ("Good $T$\ntea\n2\n", "line 1: the label is 2"),
    "entities.xml": ('<!DOCTYPE s [<!ENTITY a "b"><!ENTITY c "&a;&a;">]><s>&c;</s>', "entities"),
    "deep.xml": ("<a>" * 10_000, "nests elements"),
    "broken.xml": ("<sentences>\n<sentence>", "not well-formed.*line 2"),
    "other.xml": ("<reviews/>", "no <sentence>"),
    "offset.xml": (xml("aspectTerm", "term").replace('"13"', '"12"'), "sentence 1: the offsets"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_names_the_file_and_the_cause(write, name):
    content, cause = MISTAKES[name]
    with pytest.raises(AbsahubError, match=f"{name}.*{cause}"):
        load_corpus(write(name, content))


def test_results_never_hold_a_local_path(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("home/shop/a.csv", CSV).parents[2])
    names = ["rest14", "owner/reviews", "home/shop", "home/shop/", tmp_path / "home/shop/a.csv"]
    assert [*map(corpus_name, names)] == ["rest14", "owner/reviews", "shop", "shop", "a.csv"]
    assert corpus_name(".") == tmp_path.name


_ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=20)


@given(_ANY_TEXT, st.text(st.characters(categories=["L"]), min_size=1, max_size=8), _ANY_TEXT)
def test_offsets_slice_any_text_to_its_aspect(tmp_path_factory, before, aspect, after):
    text = f"{before} {aspect} {after}"
    file = io.StringIO()
    csv.writer(file).writerows(
        [("text", "aspect", "start", "label"), (text, aspect, len(before) + 1, "a")]
    )
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(file.getvalue().encode())
    assert triples(load_test_set(path)) == [(text, aspect, "a")]


def test_a_hub_dataset_from_a_loopback_stand_in(serve, tmp_path):
    commit, body = "a" * 40, CSV.encode()
    blob = hashlib.sha1(body).hexdigest()
    paths = ["data/train.csv", "extra/train.csv"]

    def answer(path):
        if "/shop/reviews" not in path:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        if "/resolve/" in path:
            return 200, {"X-Repo-Commit": commit, "ETag": f'"{blob}"'}, body
        tree = [{"type": "file", "path": name, "size": len(body), "oid": blob} for name in paths]
        content = tree if "/tree/" in path else {"id": "shop/reviews", "sha": commit}
        return 200, {}, json.dumps(content).encode()

    code = (
        "from absahub.dataset_scripts import load_test_set\n"
        "for name in 'shop/reviews/extra', 'shop/reviews', 'shop/absent':\n"
        "    print(len(load_test_set(name)))"
    )
    hub = {"HF_ENDPOINT": serve(answer), "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "0"}
    own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    run = subprocess.run(
        [sys.executable, "-c", code], env=own | hub, capture_output=True, text=True
    )
    assert run.stdout.split() == ["20", "20"], run.stderr
    assert "'shop/absent' is not a file or folder here, and could not be fetched" in run.stderr
