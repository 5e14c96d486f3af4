"""The corpora that have an id, against counts made independently from their files."""

import json
import logging
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest

from absahub.dataset_scripts import CORPORA, dropped_counts, label_names, load_corpus
from absahub.dataset_scripts.corpora.reading import read_corpus
from absahub.errors import AbsahubError

load = cache(load_corpus)

ASPECTS = {  # positive, negative, neutral: in train with validation, and in test
    "rest14": ((2164, 805, 633), (728, 196, 196)),
    "lap14": ((987, 866, 460), (341, 128, 169)),
    "rest15": ((902, 252, 34), (319, 179, 27)),
    "rest16": ((1220, 433, 61), (460, 113, 28)),
    "twitter": ((1561, 1560, 3127), (173, 173, 346)),
    "sentihood": ((1641 + 413, 560 + 139, 0), (823, 290, 0)),
    "mitchell": ((632, 244, 2065), (75, 31, 241)),
    "mams": ((3380 + 403, 2764 + 325, 5042 + 604), (400, 329, 607)),
}
OPINIONS = {  # sentences/holders/targets/expressions in each split
    "norec": "8634/898/6778/8448 1531/120/1152/1432 1272/110/993/1235",
    "multibooked_eu": "1063/205/1277/1679 152/33/152/203 305/58/331/437",
    "multibooked_ca": "1174/169/1705/1989 167/15/211/258 335/53/434/523",
    "opener_en": "1744/266/2679/2884 249/49/371/400 499/98/793/865",
    "opener_es": "1438/176/2748/3042 206/23/363/387 410/56/849/957",
    "mpqa": "5873/1425/1481/1706 2063/406/494/570 2112/434/462/518",
    "darmstadt_unis": "2253/63/806/806 232/9/98/98 318/12/130/130",
}


def count_labels(dataset, *splits):
    names = label_names(dataset)
    rows = [row for split in splits for row in dataset[split]["aspects"][:]]
    counts = Counter(names[aspect["label"]] for row in rows for aspect in row)
    return counts["positive"], counts["negative"], counts["neutral"]


@pytest.mark.parametrize("name", ASPECTS)
def test_aspect_counts(corpora, name):
    dataset = load(name)
    assert list(dataset) == ["train", "validation", "test"]
    counts = count_labels(dataset, "train", "validation"), count_labels(dataset, "test")
    assert counts == ASPECTS[name]
    neutral = [] if name == "sentihood" else ["neutral"]
    assert label_names(dataset) == ["negative", *neutral, "positive"]
    rows = [row for split in dataset.values() for row in split.to_list()]
    assert all(len(set(split["id"][:])) == len(split) for split in dataset.values())
    for row in rows:
        spans = [(aspect["start"], aspect["end"]) for aspect in row["aspects"]]
        assert spans and spans == sorted(set(spans))
        assert all(row["text"][a:b].strip() and b <= len(row["text"]) for a, b in spans)
        assert "$T$" not in row["text"] and "-LRB-" not in row["text"]


@pytest.mark.parametrize("name", OPINIONS)
def test_opinion_counts(corpora, name):
    def counts(split):
        opinions = [opinion for row in split["opinions"][:] for opinion in row]
        filled = [sum(bool(o[r]) for o in opinions) for r in ("holder", "target", "expression")]
        return "/".join(map(str, [len(split), *filled]))

    dataset = load_corpus(name)
    assert " ".join(map(counts, dataset.values())) == OPINIONS[name]
    assert ("neutral" in label_names(dataset)) == (name in ("mpqa", "darmstadt_unis"))


WHOLE_OPINIONS = {  # texts/opinions in each split
    "aste_rest14": "1266/2338 310/577 492/994",
    "aste_lap14": "906/1460 219/346 328/543",
    "aste_rest15": "605/1013 148/249 322/485",
    "aste_rest16": "857/1394 210/339 326/514",
    "asqp_rest15": "834/1354 209/347 537/795",
    "asqp_rest16": "1264/1989 316/507 544/799",
    "acos_rest": "1530/2484 171/261 583/916",
    "acos_laptop": "2934/4172 326/440 816/1161",
    "dmaste_electronics": "1395/5292 200/706 399/1545",
    "dmaste_beauty": "535/2221 77/308 154/637",
    "dmaste_fashion": "851/3241 121/522 245/948",
    "dmaste_home": "1050/3852 152/519 301/1087",
    "dmaste_book": "159/533 325/1068",
    "memd_books": "2092/3184 292/424 583/899",
    "memd_clothing": "1674/2445 233/335 466/636",
    "memd_hotel": "2481/4210 349/602 696/1205",
    "memd_laptop": "2863/4055 405/560 818/1075",
    "memd_restaurant": "3622/6027 510/805 1020/1664",
}
MORE_ASPECTS = {  # texts and aspects in all splits, before any is left out
    "tsa_md": (761 + 191, 1212 + 311),
    "rest16_es": (2070 + 881, 2720 + 1072),
    "rest16_fr": (1733 + 694, 2530 + 954),
    "rest16_nl": (1722 + 575, 1860 + 613),
    "rest16_ru": (3655 + 1209, 4089 + 1300),
    "rest16_tr": (1232 + 144, 1535 + 159 - 1),  # one offset is -1, and its sentence is left out
}


@pytest.mark.parametrize("name", WHOLE_OPINIONS)
def test_triplet_and_quad_counts(corpora, name):
    splits = [split.to_list() for split in load_corpus(name).values()]
    counts = [f"{len(rows)}/{sum(len(row['opinions']) for row in rows)}" for rows in splits]
    assert " ".join(counts) == WHOLE_OPINIONS[name]
    for row in (row for rows in splits for row in rows):
        for role in ("target", "expression"):
            if f"implicit_{role}" in row["unlabelled"]:
                assert all(opinion[role] for opinion in row["opinions"])


@pytest.mark.parametrize("name", MORE_ASPECTS)
def test_every_aspect_is_kept_or_counted(corpora, name):
    examples = [e for split in read_corpus(CORPORA[name]).splits.values() for e in split]
    aspects = sum(len(e.aspects) + len(e.dropped) for e in examples)
    assert (len(examples), aspects) == MORE_ASPECTS[name]
    assert all(e.text[a:b].strip() for e in examples for a, b, _ in e.aspects)


@pytest.mark.parametrize(
    ("name", "instances", "units"), [("arts_rest14", 3530, 1120), ("arts_lap14", 1877, 638)]
)
def test_arts_counts(corpora, name, instances, units):
    dataset = load_corpus(name)
    assert dataset.num_rows == {"test": instances - 3}
    assert dropped_counts(dataset) == {"test": {"instances whose offsets miss their term": 3}}
    assert len(set(dataset["test"]["unit"][:])) == units


def test_published_validation_splits_are_kept(corpora):
    assert count_labels(load("mams"), "validation") == (403, 325, 604)
    assert count_labels(load("sentihood"), "validation") == (413, 139, 0)


@pytest.mark.parametrize("name", ["rest14", "lap14", "rest15", "rest16", "twitter", "mitchell"])
def test_a_stratified_tenth_is_held_out(corpora, name):
    dataset = load(name)
    train, validation = dataset["train"]["text"][:], dataset["validation"]["text"][:]
    assert not set(train) & set(validation)
    assert len(validation) / (len(train) + len(validation)) == pytest.approx(0.1, abs=0.003)
    for held, whole in zip(count_labels(dataset, "validation"), ASPECTS[name][0], strict=True):
        assert held == pytest.approx(whole / 10, rel=0.1, abs=2)


def test_drops_are_counted_and_logged(corpora, caplog):
    with caplog.at_level(logging.INFO, "absahub"):
        test = dropped_counts(load_corpus("rest15"))["test"]
    assert (test["implicit (NULL) targets"], test["spans whose labels disagree"]) == (248, 17)
    assert f"implicit (NULL) targets ({375 + 248})" in caplog.text
    assert dropped_counts(load("rest14"))["test"]["aspects labelled conflict"] == 14


def test_tagging_adds_only_sentences_without_aspects(corpora):
    aspect, tagging = load("rest14"), load("rest14", "tagging")
    for split in aspect:
        assert [r for r in tagging[split].to_list() if r["aspects"]] == aspect[split].to_list()
    assert len(tagging["test"]) == 800 - 6  # six have conflict aspects and no others


@pytest.mark.parametrize("name", ["rest14", "lap14", "rest16"])
def test_a_corpus_file_read_by_its_path_gives_the_same(corpora, tmp_path, name):
    for file in CORPORA[name].files:
        (tmp_path / f"{file.split}.xml").symlink_to(corpora / file.repo / file.path)
    for split, rows in load_corpus(tmp_path).items():
        assert rows.to_list() == load(name)[split].to_list()


def test_pins_agree_with_the_mirror_manifest(corpora):
    manifest = json.loads((corpora / "manifest.json").read_text())
    known = {(m["corpus"], m["repo"], m["commit"], m["path"], m["bytes"]) for m in manifest}
    pins = {(c.id, f.repo, f.commit, f.path, f.size) for c in CORPORA.values() for f in c.files}
    pins = {(id.replace("rest14_categories", "rest14"), *file) for id, *file in pins}
    assert len(pins) == 117 and pins <= known


@pytest.mark.parametrize("name", [name for name in CORPORA if name.startswith("sample-")])
def test_the_sample_has_the_same_splits_in_every_view(name):
    aspect, tagging, whole = (load_corpus(name, task) for task in (None, "tagging", "structured"))
    for split in whole:
        assert set(aspect[split]["id"]) <= set(tagging[split]["id"]) <= set(whole[split]["id"])
        opinions = {row["id"]: row["opinions"] for row in whole[split]}
        for row in aspect[split]:
            targets = {
                (s["start"], o["polarity"]) for o in opinions[row["id"]] for s in o["target"]
            }
            names = label_names(aspect)
            assert {(a["start"], names[a["label"]]) for a in row["aspects"]} <= targets
        assert all(count_labels(aspect, split))


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("rest41", None, "Did you mean 'rest1"),
        ("twitter", "structured", "not for the structured task.*norec"),
        ("twitter", "tagging", "not for the tagging task"),
        ("rest14", "tags", "Unknown task"),
    ],
)
def test_mistakes(monkeypatch, tmp_path, name, task, message):
    monkeypatch.setenv("ABSAHUB_CORPORA", str(tmp_path))
    with pytest.raises(AbsahubError, match=message):
        load_corpus(name, task)


def test_importing_is_light():
    heavy = "{'datasets', 'torch', 'pyarrow', 'requests', 'absahub.modeling'}"
    code = f"import sys, absahub.dataset_scripts; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
