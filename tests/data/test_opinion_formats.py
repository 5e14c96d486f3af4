"""Users' files of triplets, quads, ARTS and TSA, and how datasets are converted and pooled."""

import json

import pytest

import absahub
from absahub.dataset_scripts import (
    CORPORA,
    corpus_name,
    dropped_counts,
    label_names,
    load_corpus,
    load_test_set,
    open_rows,
    write_semeval_json,
)
from absahub.dataset_scripts.corpora.declared import BENCHMARK_CORPORA
from absahub.dataset_scripts.loading import load_for_model
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.ranking.sources import loading
from absahub.store.results import read_result
from absahub.tasks import get_task

TEXT = "The pea soup was far too cold #"
MEMD = {
    "aspect": {"from": 1, "to": 3},
    "opinion": {"from": 4, "to": 7},
    "category": "Food#Heat",
    "sentiment": "NEG",
}
FILES = {  # each with its task and its category
    "aste.txt": (f"{TEXT}####[([1, 2], [4, 5, 6], 'NEG')]", "triplet", None),
    "dmaste.txt": (f"{TEXT}####[([1, 2], [4, 6], 'NEG')]####Home", "triplet", None),
    "asqp.txt": (f"{TEXT}####[['pea soup', 'a b', 'negative', 'far too cold']]", "quad", "a b"),
    "acos.tsv": (f"{TEXT}\t1,3 FOOD#HEAT 0 4,7", "quad", "FOOD#HEAT"),
    "excel.tsv": (f'{TEXT}\t"1,3 FOOD#HEAT 0 4,7"\t', "quad", "FOOD#HEAT"),
    "memd.json": (json.dumps([{"raw_words": TEXT, "quadruples": [MEMD]}]), "quad", "Food#Heat"),
}


def words(sentence):
    def said(spans):
        return " ".join(sentence["text"][span["start"] : span["end"]] for span in spans)

    return [(said(o["target"]), said(o["expression"]), o["polarity"]) for o in sentence["opinions"]]


def arts(**polarities):
    instance = {"sentence": TEXT, "term": "pea soup", "from": 4, "to": 12}
    instances = {k: instance | {"id": k[0], "polarity": p} for k, p in polarities.items()}
    return json.dumps(
        instances | {"c_adv1": instance | {"from": 5, "polarity": "neutral"}}, indent=2
    )


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_loaded_streamed_and_scored(write, tmp_path, name):
    content, task, category = FILES[name]
    path = write(name, f"\r\n{content}\r\n", "utf-8-sig")
    found, dataset, _ = load_for_model(path, "structured", test_only=True)
    [sentence] = dataset["test"].to_list()
    assert (found.name, sentence["opinions"][0].get("category")) == (task, category)
    assert (sentence["text"], words(sentence)) == (TEXT, [("pea soup", "far too cold", "negative")])
    assert [(row.values["text"], row.values["aspect"]) for row in open_rows(path)] == [
        (TEXT, "pea soup")
    ]
    write_semeval_json([sentence], tmp_path / "ours.json")
    dataset["test"].to_parquet(tmp_path / "ours.parquet")
    for copy in (tmp_path / "ours.json", tmp_path / "ours.parquet"):
        assert load_test_set(copy).to_list() == [sentence]
        assert absahub.score(path, copy)[f"{task}_f1"] == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Good soup####[([5], [0], 'POS')]", "line 1: .*word 5.*has 2 words"),
        ("a.txt", "Good soup####[([1], [0], 'YES')]", "line 1: the polarity is 'YES'"),
        ("a.txt", "Good soup####[([1], [0], 'POS')]\nTea", "line 2: .*not #### and a list"),
        ("a.txt", "Good soup####([1], [0]", "line 1: .*not #### and a list"),
        ("a.txt", "Good soup####[['soup', 'positive', 'Good']]", "line 1: .*is not a quad"),
        ("a.tsv", "Good soup\t1,2 FOOD 3 0,1", "line 1: the polarity is '3'"),
        ("a.json", '[{"raw_words": "Good", "quadruples": [{}]}]', "row 1: .*is not a quad"),
        ("a.json", '{"a": {"sentence": "Good", "term": "x"}}', "instance a: .*offsets from and to"),
    ],
)
def test_faults_are_named(write, name, content, message):
    with pytest.raises(AbsahubError, match=message):
        load_test_set(write(name, content))


def test_asqp_strings_are_placed_nearest_or_kept_for_the_metric_alone(write):
    text = "teapot tea was weak , yet the second tea was grand"
    quads = [["tea", "x", "positive", "grand"], ["cake", "x", "negative", "weak"]]
    gold = write("gold.txt", f"{text}####{quads}")
    [sentence] = load_test_set(gold).to_list()
    assert [o["target"] for o in sentence["opinions"]] == [[{"start": 37, "end": 40}]]
    quads[1][0] = "scone"
    scores = absahub.score(gold, write("ours.txt", f"{text}####{quads + quads[1:]}"))
    assert (scores["quad_precision"], scores["quad_recall"]) == (1 / 3, 1 / 2)

    from absahub.metrics.structured_module import StructuredSentiment

    module = StructuredSentiment()
    scores = module.compute(references=[sentence], predictions=[sentence["opinions"]])
    assert (scores["quad_precision"], scores["quad_recall"]) == (1, 1 / 2)


def test_an_acos_line_with_no_quad_is_reported(write, caplog):
    path = write("a.tsv", "Our export\nGood soup\t1,2 FOOD 2 0,1")
    assert list(map(len, load_test_set(path)["opinions"])) == [0, 1]
    assert "line 1: no tab and quad" in caplog.text


def test_quads_are_trained_on_and_predict_agrees_with_the_result(write, tiny_encoder, tmp_path):
    lines = ["good soup\t1,2 FOOD 2 0,1", "the staff was rude\t1,2 SERVICE 0 3,4"]
    for split in ("train", "dev", "test"):
        gold = write(f"data/{split}.tsv", "\n".join(lines * (8 if split == "train" else 1)))
    settings = {"encoder": str(tiny_encoder), "epochs": 25, "learning_rate": 0.01}
    result = absahub.train("opinion-slots", gold.parent, tmp_path / "run", settings=settings)
    assert (result.task, result.leaked_test_texts) == ("quad", 2)
    assert [[o["category"] for o in row] for row in result.predictions] == [["FOOD"], ["SERVICE"]]
    absahub.predict(tmp_path / "run", gold, tmp_path / "ours.json")
    assert absahub.score(gold, tmp_path / "ours.json")["quad_f1"] == result.metrics["quad_f1"] == 1


def test_a_file_that_marks_implicit_expressions_is_believed(write):
    path = write("a.txt", "No waiter came####[['waiter', 'service', 'negative', 'NULL']]")
    assert load_test_set(path)[0]["unlabelled"] == ["holder"]
    assert "sf1" not in absahub.score(path, path)


def test_a_tsa_file_is_aspects_or_opinions(write):
    target = {"location": {"begin": 4, "end": 12}, "sentiment": "negative"}
    path = write("a.json", json.dumps([{"text": TEXT, "targets": [target]}]))
    assert load_test_set(path)[0]["aspects"] == [{"start": 4, "end": 12, "label": 0}]
    sentence = load_test_set(path, "triplet")[0]
    assert words(sentence) == [("pea soup", "", "negative")] and len(sentence["unlabelled"]) == 4
    assert absahub.score(path, write("b.txt", FILES["aste.txt"][0]))["triplet_f1"] == 1


def test_an_arts_file_is_evaluated_predicted_on_and_scored(write, checkpoint, tmp_path):
    gold = write("gold.json", arts(a="negative", a_adv1="positive", b="neutral", b_adv3="neutral"))
    ours = write("ours.json", arts(a="negative", a_adv1="negative", b="neutral", b_adv3="neutral"))
    assert absahub.score(gold, ours) == {
        "accuracy": 3 / 4,
        "ars": 1 / 2,
        "accuracy_original": 1,
        "accuracy_revtgt": 0,
        "accuracy_adddiff": 1,
    }
    absahub.predict(checkpoint, gold, tmp_path / "labels.csv")
    evaluated = absahub.evaluate(checkpoint, gold).metrics
    assert absahub.score(gold, tmp_path / "labels.csv").items() <= evaluated.items()


@pytest.mark.parametrize(("name", "file"), [("arts_rest14", "rest"), ("arts_lap14", "laptop")])
def test_ars_of_the_nine_published_models(corpora, name, file):
    import pandas

    path = corpora / CORPORA[name].files[0].repo / f"output/{file}_results.csv"
    dataset = load_test_set(name)
    table = pandas.read_csv(path, index_col="id")
    table = table.rename(lambda id: id.replace("_adv4", "_adv3")).loc[dataset["id"][:]]
    labels, sentences = label_names(dataset), dataset.to_list()
    config = type("Config", (), {"num_labels": 3, "label_names": labels})
    assert len(table.columns[3:]) == 9
    for model in table.columns[3:]:
        decoded = [[{"label": labels.index(label)}] for label in table[model]]
        metrics = get_task("aspect").score(sentences, decoded, config).metrics
        right = table[model] == table["gold_label"]
        units = right.groupby(right.index.str.replace(r"_adv\d", "", regex=True))
        assert metrics["ars"] == pytest.approx(units.all().mean())
        for number, kind in enumerate(("revtgt", "revnon", "adddiff"), 1):
            own = right[right.index.str.endswith(f"_adv{number}")]
            assert metrics[f"accuracy_{kind}"] == pytest.approx(own.mean())


@pytest.mark.parametrize(("name", "model"), [("arts_lap14", "aspect"), ("dmaste_book", "tagging")])
def test_a_corpus_with_no_train_split_is_only_for_evaluating(corpora, name, model):
    assert list(load_for_model(name, model, test_only=True)[1]) == ["test"]
    with pytest.raises(AbsahubError, match=r"no train split.*absahub evaluate"):
        load_for_model(name, model)


def test_opinions_become_aspects(write):
    lines = [
        "a b c d####[([0], [1], 'POS'), ([0], [2], 'POS'), ([3], [1], 'NEG'), ([3], [2], 'POS')]",
        "e f####[([-1], [1], 'NEG')]",
        "g h####[([1], [0], 'NEG')]",
    ]
    path = write("a.txt", "\n".join(lines))
    first, last = [{"start": 0, "end": 1, "label": 1}], [{"start": 2, "end": 3, "label": 0}]
    assert load_test_set(path, "aspect")["aspects"][:] == [first, last]
    assert load_test_set(path, "tagging")["aspects"][:] == [first, [], last]


def test_pooling_keeps_what_each_marks_and_trains_on_nothing_held_out(write, tmp_path):
    for split, text in (
        ("train", "Good soup\nIt 's  TEA !"),
        ("dev", "Hot pie"),
        ("test", "A bun"),
    ):
        quads = "\n".join(f"{line}\t1,2 FOOD 2 0,1" for line in text.split("\n"))
        write(f"quads/{split}.tsv", quads)
    for split, text in (("train", "Good tea"), ("dev", "Bad tea"), ("test", "It's tea!")):
        write(f"a, b/{split}.csv", f"text,aspect,label\n{text},tea,neutral")
    assert corpus_name(str(tmp_path / "a, b")) == "a, b"
    task, data, _ = load_for_model([tmp_path / "quads", tmp_path / "a, b"], "structured")
    assert (task.name, data.num_rows) == ("triplet", {"train": 2, "validation": 2, "test": 2})
    kinds = {row["text"]: len(row["unlabelled"]) for row in data["train"]}
    assert kinds == {"Good soup": 1, "Good tea": 4}
    assert list(dropped_counts(data)["train"].values()) == [1]
    cafes, hotels = (load_corpus(f"sample-{name}")["test"] for name in ("cafes", "hotels"))
    both = load_corpus("sample-cafes, sample-hotels")["test"]
    assert both["aspects"][:] == cafes["aspects"][:] + hotels["aspects"][:]


def test_the_shipped_results_still_name_the_same_data(corpora):
    shipped = sorted(loading.SHIPPED["leaderboard"].glob("*/*/seed-1/result.json"))
    one_each = {file.parts[-4]: file for file in shipped if file.parts[-4] in BENCHMARK_CORPORA}
    assert len(one_each) > 10 and len(BENCHMARK_CORPORA) == 15
    for result in map(read_result, one_each.values()):
        data = Data.load(result.dataset, get_task(result.task).model.name, None)
        assert data.fingerprint() == result.data_fingerprint


def test_lines_with_a_conflict_are_left_out_and_counted(tmp_path):
    lines = [f"Soup {n} .####[['Soup', 'food', 'positive', 'NULL']]" for n in range(20)]
    lines.append("Odd soup .####[['soup', 'food', 'conflict', 'Odd']]")
    (file := tmp_path / "asqp.txt").write_text("\n".join(lines))
    for task in ("quad", "tagging"):
        corpus = load_corpus(file, task)
        assert (sum(map(len, corpus.values())), label_names(corpus)) == (20, ["positive"])
        assert [counts for counts in dropped_counts(corpus).values() if counts] == [
            {"sentences with an opinion labelled conflict": 1}
        ]


def test_opinions_as_strings_with_fields_of_any_name(tmp_path):
    quad = {"what": "pea soup", "opinion": "far too cold", "sentiment": "NEG", "topic": "a b"}
    (file := tmp_path / "strings.jsonl").write_text(json.dumps({"body": TEXT, "quads": [quad]}))
    (asqp := tmp_path / "asqp.txt").write_text(FILES["asqp.txt"][0])
    columns = {"opinions": "quads", "target": "what", "category": "topic"}
    [ours], [theirs] = load_test_set(file, "quad", columns=columns), load_test_set(asqp)
    assert (ours["opinions"], ours["quoted"]) == (theirs["opinions"], theirs["quoted"])
    with pytest.raises(AbsahubError, match=r"fields are: opinion, .*--column target=NAME"):
        load_test_set(file, columns={"opinions": "quads"})


@pytest.mark.parametrize(
    ("opinions", "warning"),
    [
        ("[([0], [1], 'POS')]", None),
        ("[]", "test split 75% of the sentences have no label, against 0% in training"),
        ("[([0], [1], 'NEG')]", "test split 75% of the labels are 'negative', against 0%"),
    ],
)
def test_splits_that_differ_grossly_get_a_warning(tmp_path, caplog, opinions, warning):
    usual = [f"Soup good {n}####[([0], [1], 'POS')]" for n in range(60)]
    (tmp_path / "train.txt").write_text("\n".join(usual[:50]))
    unusual = [f"Tea odd {n}####{opinions}" for n in range(30)]
    (tmp_path / "test.txt").write_text("\n".join(usual[50:] + unusual))
    load_corpus(tmp_path)
    assert warning in caplog.text if warning else "against" not in caplog.text
