"""`absahub evaluate` on other people's classifiers and predictions."""

import csv
import json
import shutil

import pytest
import torch
import transformers
from processes import ROOT

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import load_test_set
from absahub.ranking import compare, rank
from absahub.store.results import write_result

CAFES = "sample-cafes"
LABELS = ["negative", "neutral", "positive"]
STARS = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]


@pytest.fixture(scope="module")
def rows():
    """Each test aspect: its text, its words and its label."""
    return [
        (s["text"], s["text"][a["start"] : a["end"]], LABELS[a["label"]])
        for s in load_test_set(CAFES)
        for a in s["aspects"]
    ]


@pytest.fixture
def classifier(tiny_encoder, rows, tmp_path):
    """Save a stock BERT classifier. Given `odds`, it answers them whatever it reads."""

    def save(labels, odds=None):
        torch.manual_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            tiny_encoder, id2label=dict(enumerate(labels))
        )
        if odds:
            model.classifier.weight.data.zero_()
            model.classifier.bias.data = torch.tensor(odds).log()
        else:  # or a random head would always give one answer
            tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
            texts = tokenizer([row[0] for row in rows], padding=True, return_tensors="pt")
            model.classifier.bias.data -= model(**texts).logits.detach().mean(0)
        folder = shutil.copytree(tiny_encoder, tmp_path / "theirs")
        model.save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def answers(tmp_path):
    def write(header, rows, name="answers.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])
        return tmp_path / name

    return write


def answered(result):
    return [result.labels[label] for labels in result.predictions for label in labels]


def test_a_classifier_answers_as_in_the_stock_pipeline(classifier, rows):
    folder = classifier(["Positive", "NEGATIVE", "neutral"])
    stock = transformers.pipeline("text-classification", str(folder))
    inputs = {
        "pair": [{"text": text, "text_pair": aspect} for text, aspect, _ in rows],
        "sentence": [text for text, _, _ in rows],
    }
    expected = {reads: [a["label"].lower() for a in stock(inputs[reads])] for reads in inputs}
    assert expected["pair"] != expected["sentence"]
    for reads, labels in ((None, expected["pair"]), ("sentence", expected["sentence"])):
        result = absahub.evaluate(folder, CAFES, reads=reads)
        right = sum(label == row[2] for label, row in zip(labels, rows, strict=True))
        assert answered(result) == labels
        assert result.metrics["accuracy"] == pytest.approx(right / len(rows))


@pytest.mark.parametrize(
    ("meanings", "answer"),
    [
        ("negative negative neutral positive positive", "negative"),  # 0.25 + 0.2 beats 0.35
        ("negative neutral neutral positive positive", "neutral"),
        ("- - - positive negative", "positive"),
    ],
)
def test_labels_that_mean_the_same_are_added(classifier, meanings, answer):
    folder = classifier(STARS, [0.25, 0.2, 0.35, 0.15, 0.05])
    labels = dict(zip(STARS, (word.strip("-") for word in meanings.split()), strict=True))
    assert set(answered(absahub.evaluate(folder, CAFES, labels=labels))) == {answer}


def test_a_classifier_reads_long_texts_and_categories(classifier, answers, caplog):
    data = answers("text category label", [("soup " * 300, "FOOD#QUALITY", "negative")])
    result = absahub.evaluate(classifier(["negative", "x"], [0.9, 0.1]), data, labels={"x": ""})
    assert result.metrics["accuracy"] == 1
    assert "cut to the model's limit of 126" in caplog.text


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["LABEL_0", "LABEL_1"], [], "--label 'label_0=negative'"),
        (LABELS, ["--label", "neutrel=positive"], "Did you mean 'neutral'"),
        (LABELS, ["--label", "neutral=fine"], "a label that sample-cafes lacks"),
        (LABELS, ["--reads", "both"], "pair, sentence"),
        (["score"], [], "no classes"),
    ],
)
def test_a_classifier_that_does_not_fit(cli, classifier, labels, options, message):
    status, _, errors = cli("evaluate", classifier(labels), "--dataset", CAFES, *options)
    assert (status, message in errors) == (2, True), errors


def test_a_classifier_that_is_not_whole(classifier, tiny_encoder):
    with pytest.raises(AbsahubError, match="no trained classifier"):
        absahub.evaluate(tiny_encoder, CAFES)
    folder = classifier(LABELS)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(AbsahubError, match="tokenizer"):
        absahub.evaluate(folder, CAFES)
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(AbsahubError, match="Cannot load"):
        absahub.evaluate(folder, CAFES)


def test_rivals_rank_and_compare_with_a_run(cli, checkpoint, classifier, answers, rows, tmp_path):
    runs, command = tmp_path / "runs", ("evaluate", "--dataset", CAFES, "--output-dir")
    always = classifier(LABELS, [0.1, 0.1, 0.8])
    assert cli(*command, runs / "theirs", always, "--name", "theirs")[0] == 0
    for seed in (1, 2):
        wrong = [(text, aspect, "Mixed.") for text, aspect, _ in rows[: 2 * seed]]
        file = answers("text aspect prediction", wrong + rows[2 * seed :])
        options = ("--name", "llm", "--seed", seed, "--label", "mixed=neutral")
        assert cli(*command, runs / f"llm-{seed}", "--predictions", file, *options)[0] == 0

    ranking = rank([runs, checkpoint])
    accuracy = {cell.variant: cell.means["accuracy"] for cell in ranking.cells}
    misses = [sum(row[2] != "neutral" for row in rows[:count]) for count in (2, 4)]
    assert accuracy.keys() == {"theirs", "llm", "atae-lstm"}
    assert {cell.dataset for cell in ranking.cells} == {CAFES}
    assert accuracy["llm"] == pytest.approx(1 - sum(misses) / 2 / len(rows))
    assert accuracy["theirs"] == pytest.approx(sum(r[2] == "positive" for r in rows) / len(rows))
    assert compare(runs / "llm-1", checkpoint, resamples=100).metrics["accuracy"].difference > 0
    slices = json.loads(cli("errors", runs / "llm-1", "--json")[1])["slices"]
    assert slices["neutral"]["accuracy"] == 1
    assert rows[0][0] not in (runs / "llm-1/result.json").read_text()


def test_the_documented_questions_answered_by_predict_earn_the_runs_scores(
    cli, checkpoint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    code = (ROOT / "docs/rivals.md").read_text().split("```python")[1].split("```")[0]
    exec(code.replace("rest14", CAFES), {})
    assert cli("predict", checkpoint, "questions.csv", "--output", "answers.csv")[0] == 0
    result = absahub.evaluate_predictions("answers.csv", CAFES, name="again")
    run = absahub.read_result(checkpoint)
    assert (result.metrics, result.predictions) == (run.metrics, run.predictions)


def swapped(rows):
    """Two aspects of one sentence change places."""
    at = next(i for i in range(len(rows)) if rows[i][0] == rows[i + 1][0])
    return [*rows[:at], rows[at + 1], rows[at], *rows[at + 2 :]]


@pytest.mark.parametrize(
    ("header", "change", "message"),
    [
        ("text aspect label", lambda rows: rows[::-1], "example 1 has the text"),
        ("sentence term label", swapped, "has the aspect"),
        ("text aspect label", lambda rows: [("Zzz", *rows[0][1:]), *rows[1:]], "text 'Zzz'"),
        ("gold prediction", lambda rows: sorted((r[2], r[2]) for r in rows), "gold label"),
        ("text aspect label", lambda rows: rows[1:], r"has \d+ labels"),
    ],
)
def test_predictions_out_of_order_are_refused(answers, checkpoint, rows, header, change, message):
    file = answers(header, change(rows))
    with pytest.raises(AbsahubError, match=message):
        absahub.evaluate_predictions(file, CAFES, name="x")
    with pytest.raises(AbsahubError, match=message):
        compare(checkpoint, file)


def test_compare_checks_the_order_without_the_test_set(answers, checkpoint, rows, tmp_path):
    own = absahub.read_result(checkpoint).model_copy(update={"dataset": "mine.csv"})
    write_result(own, tmp_path / "own")
    right = answers("text aspect label", rows, "right.csv")
    reverse = answers("text aspect label", rows[::-1])
    assert compare(right, tmp_path / "own", resamples=100).metrics["accuracy"].a == 1
    with pytest.raises(AbsahubError, match="they are of one sentence"):
        compare(reverse, tmp_path / "own")
    with pytest.raises(AbsahubError, match="example 1 has the text"):
        compare(right, reverse, gold=right)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text, _: " ".join(text.upper().replace(".", " .").split()),
        lambda text, aspect: text.replace(aspect, "$T$", 1),
        lambda text, _: len(text),  # an id
    ],
)
def test_texts_may_be_respelt(answers, rows, respell):
    file = answers("sentence label", [(respell(text, aspect), y) for text, aspect, y in rows])
    assert absahub.evaluate_predictions(file, CAFES, name="x").metrics["accuracy"] == 1


def test_predicted_opinions(tmp_path):
    sentences, file = load_test_set(CAFES, "structured").to_list(), tmp_path / "opinions.jsonl"
    total = sum(len(sentence["opinions"]) for sentence in sentences)
    kept = total - len(sentences[0]["opinions"])
    sentences[0]["opinions"] = []
    file.write_text("\n".join(map(json.dumps, sentences)))
    result = absahub.evaluate_predictions(file, CAFES, name="x")
    assert kept < total
    assert result.metrics["sf1"] == pytest.approx(2 * kept / (kept + total))
    file.write_text("\n".join(map(json.dumps, sentences[::-1])))
    with pytest.raises(AbsahubError, match="sentence 1 is"):
        absahub.evaluate_predictions(file, CAFES, name="x")


def test_predicted_strings_that_the_text_lacks_count_as_wrong(tmp_path):
    gold, file = tmp_path / "aste.txt", tmp_path / "strings.jsonl"
    gold.write_text("Cold soup .####[([1], [0], 'NEG')]\nWe sat .####[]\n")
    opinions = [
        {"aspect": t, "opinion": "Cold", "sentiment": "bad"} for t in ("soup", "tea", "jam")
    ]
    rows = [{"text": "Cold soup .", "opinions": opinions}, {"text": "We sat .", "opinions": []}]
    file.write_text("\n".join(map(json.dumps, rows)))
    result = absahub.evaluate_predictions(file, gold, name="x", labels={"bad": "negative"})
    assert (result.metrics["triplet_f1"], result.f1_counts[0]) == (0.5, (1, 3, 1, 1))


def test_predictions_in_asqps_format_among_which_a_conflict_is_wrong(tmp_path):
    gold, file = tmp_path / "gold.txt", tmp_path / "said.txt"
    line = "Cold soup .####[['soup', 'food', 'negative', 'Cold']{}]\n"
    gold.write_text(line.format(""))
    file.write_text(line.format(", ['soup', 'food', 'conflict', 'Cold']"))
    assert absahub.evaluate_predictions(file, gold, name="x").f1_counts[0] == (1, 2, 1, 1)


def test_a_checkpoint_of_ours_can_be_named(checkpoint, tmp_path):
    absahub.evaluate(checkpoint, CAFES, tmp_path, name="ours")
    assert rank([tmp_path]).methods == ["ours"]


def test_mistaken_commands(cli, checkpoint, answers, rows, tmp_path):
    file = answers("text aspect label", [(*rows[0][:2], "unsure"), *rows[1:]])
    (tmp_path / "result.json").write_text("mine")
    for options, message in [
        ([], "Give one thing"),
        ([checkpoint, "--predictions", file], "Give one thing"),
        (["--predictions", file], "needs --name"),
        (["--predictions", file, "--name", "x"], "--label THEIRS=OURS"),
        (
            ["--predictions", file, "--name", " ", "--label", "unsure=neutral"],
            "cannot head a table",
        ),
        (["--predictions", file, "--name", "x", "--reads", "pair"], "runs none"),
        (["--predictions", file, "--name", "x", "--output-dir", tmp_path], "holds a result"),
        ([checkpoint, "--label", "neutral=positive"], "other people's systems"),
    ]:
        status, _, errors = cli("evaluate", "--dataset", CAFES, *options)
        assert (status, message in errors) == (2, True), errors
