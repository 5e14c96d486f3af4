"""The polarity of a category: from files, through training, to predictions."""

import json
from collections import Counter

import pytest

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import dropped_counts, label_names, load_corpus, load_test_set
from absahub.spaces.model_tabs import classify
from absahub.spaces.offered_models import OfferedModels

# Each text has both labels, so only the category can tell them apart.
ROWS = [
    (f"{food} soup and {staff} staff {n}", category, label)
    for food, staff, labels in (
        ("good", "rude", ("positive", "negative")),
        ("great", "slow", ("positive", "negative")),
    )
    for n in range(10)
    for category, label in zip(("SOUP#GREAT_VIEW", "staff"), labels, strict=True)
]
XML = """<sentences><sentence id="1"><text>Good, but dear.</text><aspectCategories>
<aspectCategory category="price" polarity="negative"/>
<aspectCategory category="food" polarity="positive"/>
<aspectCategory category="place" polarity="conflict"/>
</aspectCategories></sentence></sentences>"""
READ = [
    {"start": 0, "end": 15, "label": 1, "category": "food"},
    {"start": 0, "end": 15, "label": 0, "category": "price"},
]


def write(file, content):
    file.write_text(content, encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    lines = ["text,category,label", *map(",".join, ROWS)]
    return write(tmp_path_factory.mktemp("categories") / "rows.csv", "\n".join(lines))


@pytest.fixture(scope="module")
def model(data, tiny_encoder):
    settings = {"encoder": tiny_encoder, "learning_rate": 0.01, "batch_size": 4, "epochs": 5}
    absahub.train("bert-spc", data, data.parent / "model", settings=settings)
    return data.parent / "model"


@pytest.mark.parametrize(
    ("name", "train", "test", "conflicts"),
    [  # positive, negative and neutral, counted in the files with grep
        ("rest14_categories", (2179 - 2, 839, 500), (657, 222, 94), 52),  # two are repeats
        ("mams_categories", (1929 + 241, 2084 + 259, 3077 + 388), (245, 263, 393), 0),
    ],
)
def test_corpus_counts(corpora, name, train, test, conflicts):
    corpus = load_corpus(name)

    def counts(*splits):
        rows = [row for split in splits for row in corpus[split].to_list()]
        assert all(
            (a["start"], a["end"]) == (0, len(r["text"])) for r in rows for a in r["aspects"]
        )
        found = Counter(label_names(corpus)[a["label"]] for row in rows for a in row["aspects"])
        return found["positive"], found["negative"], found["neutral"]

    assert (counts("train", "validation"), counts("test")) == (train, test)
    assert dropped_counts(corpus)["test"].get("aspects labelled conflict", 0) == conflicts


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.xml", XML, None),
        (
            "a.csv",
            "Review;Aspect Category;Polarity\nGood, but dear.; price ;negative\n"
            "Good, but dear.;food;positive\nGood, but dear.;FOOD;positive",
            None,
        ),
        (
            "a.tsv",
            "text\taspect\tlabel\nGood, but dear.\tfood\tpositive\n"
            "Good, but dear.\tprice\tnegative",
            {"category": "aspect"},
        ),
    ],
)
def test_files_give_the_same_records_and_ours_read_back(name, content, columns, tmp_path):
    rows = load_test_set(write(tmp_path / name, content), columns=columns)
    rows.to_parquet(tmp_path / "ours.parquet")
    assert rows["aspects"][:] == load_test_set(tmp_path / "ours.parquet")["aspects"][:] == [READ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,category,aspect,label\nGood soup,Tins,soup,positive"),
        ("a.csv", "text,category,start,end,label\nGood soup,Tins,5,9,positive"),
        (
            "a.jsonl",
            '{"text": "Good soup", "category": "Tins", "aspects": '
            '[{"start": 5, "end": 9, "category": "food", "label": "positive"}]}',
        ),
    ],
)
def test_a_category_beside_an_aspect_term_is_left_alone(name, content, tmp_path):
    [aspects] = load_test_set(write(tmp_path / name, content))["aspects"][:]
    assert aspects == [{"start": 5, "end": 9, "label": 0}]


@pytest.mark.parametrize(
    ("row", "fault"),
    [(",positive", "category is blank"), ("#,positive", "has no word"), ("food,", "no label")],
)
def test_a_faulty_row_is_named(row, fault, tmp_path):
    with pytest.raises(AbsahubError, match=f"row 2: .*{fault}"):
        load_test_set(write(tmp_path / "a.csv", f"text,category,label\nGood,{row}"))


def test_the_model_reads_the_category_in_plain_words_and_learns_from_it(model, caplog):
    assert absahub.read_result(model).metrics["accuracy"] == 1
    pipeline = absahub.pipeline(model)
    assert pipeline.processor.categories == ["SOUP#GREAT_VIEW", "staff"]
    batch = pipeline.processor({"text": "Good", "aspects": [{"category": "SOUP#GREAT_VIEW"}]})
    tokens = pipeline.processor.tokenizer.decode(batch["pair_ids"][0, 0])
    assert tokens == "[CLS] good [SEP] soup great view [SEP]"

    found = pipeline({"text": ROWS[0][0], "categories": ["Staff", "soup great view", " "]})
    assert [(f["category"], f["label"], f["status"]) for f in found] == [
        ("Staff", "negative", "ok"),
        ("soup great view", "positive", "ok"),
        (" ", None, "not_found"),
    ]
    assert "not trained on" not in caplog.text
    [long] = pipeline({"text": "good " * 500, "categories": ["wine"]})
    assert long["window"]["start"] == 0 and "not trained on the category 'wine'" in caplog.text
    assert '"categories": ["SOUP#GREAT_VIEW", "staff"]' in (model / "README.md").read_text()


def test_predict_takes_a_column_a_list_or_xml(model, tmp_path):
    def predicted(name, content):
        output = tmp_path / f"{name}.out.jsonl"
        absahub.predict(model, write(tmp_path / name, content), output)
        return [json.loads(line) for line in output.read_text().splitlines()]

    text = ROWS[0][0]
    flat = predicted("a.csv", f"text,aspect,category\n{text},soup,staff\n{text},soup,")
    assert [(row["aspect"], row["category"], row["label"], row["status"]) for row in flat] == [
        ("soup", "staff", "negative", "ok"),
        ("soup", None, None, "not_found"),
    ]
    nested = predicted("a.jsonl", json.dumps({"text": text, "categories": [ROWS[0][1], "staff"]}))
    assert [row["label"] for row in nested] == ["positive", "negative"]
    assert [row["category"] for row in predicted("a.xml", XML)] == ["price", "food", "place"]
    with pytest.raises(AbsahubError, match="--column category=NAME"):
        predicted("b.csv", "text,aspect\nGood,food")


def test_the_space_shows_a_category(model):
    offered = OfferedModels([model], trust_remote_code=False)
    page = classify(offered, ROWS[0][0], "staff", offered.names("aspect"), None)
    assert '<h4>staff <span class="pill" data-tone="negative">' in page


@pytest.mark.parametrize("method", ["atae-lstm", "lcf-bert", "lsa", "rgat-bert"])
def test_a_method_that_cannot_read_one_refuses_before_it_loads_anything(method, data, tmp_path):
    absent = {"vectors": "absent.txt", "encoder": "./absent", "learning_rate": 0.1}
    with pytest.raises(AbsahubError, match=f"{method} cannot learn categories"):
        absahub.train(method, data, tmp_path, settings=absent)


def test_a_sweep_of_every_classifier_takes_those_that_can(data, tiny_encoder, tmp_path):
    sweep = absahub.benchmark(
        None, [data], tmp_path, settings={"encoder": tiny_encoder, "epochs": 1}
    )
    methods = [result.method for result in sweep.results.values()]
    assert (methods, sweep.failures) == (["aen-bert", "bert-spc", "capsnet-bert"], {})


def test_terms_and_categories_are_never_taken_for_each_other(model, checkpoint, data, tmp_path):
    for mistake, message in (
        (lambda: absahub.evaluate(checkpoint, data), "trained on aspect terms"),
        (lambda: absahub.pipeline(model)({"text": "A", "aspects": ["A"]}), "trained on categories"),
        (lambda: absahub.pipeline(checkpoint)({"text": "A", "categories": []}), "on aspects"),
        (lambda: absahub.analyze(model, data, tmp_path, aspects=["soup"]), "trained on categories"),
        (lambda: load_corpus([data, "sample-cafes"]), "mixes aspect terms with categories"),
        (lambda: load_corpus(data, "tagging"), "not for the tagging task"),
    ):
        with pytest.raises(AbsahubError, match=message):
            mistake()
    terms = write(tmp_path / "terms.csv", "text,aspect,label\nGood soup,soup,positive")
    with pytest.raises(AbsahubError, match="trained on categories"):
        absahub.evaluate(model, terms)
