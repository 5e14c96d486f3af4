"""The metrics, against the official scorer and worked cases, by each way of reaching them."""

import json

import pytest
from opinions import opinion, sentence

import absahub
from absahub.dataset_scripts import read_semeval_json, write_semeval_json
from absahub.metrics.structured_module import StructuredSentiment

TEXT = "the pool was very nice indeed"
GOLD = sentence(TEXT, opinion([], [0, 1], [3, 4]))
PREDICTED = sentence(TEXT, opinion([], [1], [3, 4, 5]), opinion([], [0, 1], [3, 4], "negative"))
WORKED = {
    "sf1": 8 / 13,
    "sf1_precision": 4 / 9,
    "sf1_recall": 1,  # the opinion with the wrong polarity supplies the best cover
    "nsf1": 34 / 35,
    "nsf1_precision": 17 / 18,
    "nsf1_recall": 1,
    "holder_f1": 0,
    "target_f1": 1,
    "expression_f1": 4 / 5,
    "targeted_f1": 0,
    "uf1": 4 / 5,  # all 4 gold edges are among the 6 predicted
    "lf1": 2 / 5,  # the two expression edges have become negative
}
ORACLES = [
    "multibooked_ca-irregular",
    "multibooked_ca-mostly-empty",
    "opener_en-boundaries",
    "opener_en-tuples",
]


@pytest.fixture
def files(tmp_path):
    write_semeval_json([GOLD], tmp_path / "gold.json")
    write_semeval_json([PREDICTED], tmp_path / "predicted.json")
    return tmp_path / "gold.json", tmp_path / "predicted.json"


@pytest.mark.parametrize("case", ORACLES)
def test_the_official_scorers_results(oracles, cli, case):
    folder = oracles / "ssa" / case
    expected = json.loads((folder / "expected.json").read_text())
    status, out, _ = cli("score", folder / "gold.json", folder / "pred.json", "--json")
    gold = read_semeval_json(folder / "gold.json")
    found = {s["id"]: s["opinions"] for s in read_semeval_json(folder / "pred.json")}
    by_module = StructuredSentiment(keep_in_memory=True).compute(
        references=gold, predictions=[found[s["id"]] for s in gold]
    )
    assert status == 0
    for scores in (json.loads(out), by_module):
        for name in ("sf1", "precision", "recall", "nsf1", "nsf1_precision", "nsf1_recall"):
            ours = scores[name if "sf1" in name else f"sf1_{name}"]
            assert ours == pytest.approx(expected[name], abs=1e-9)
        for role, value in expected["token_f1"].items():
            assert scores[f"{role}_f1"] == pytest.approx(value, abs=1e-5)


def test_a_worked_case(files):
    assert absahub.score([GOLD], [PREDICTED]) == absahub.score(*files) == pytest.approx(WORKED)


def test_the_evaluate_module_takes_a_pipelines_output():
    found = json.loads(json.dumps(PREDICTED["opinions"]))
    for one in found:
        one["score"], one["target"][0]["text"] = 0.9, "pool"
    module = StructuredSentiment(keep_in_memory=True)
    assert module.compute(references=[GOLD], predictions=[found]) == pytest.approx(WORKED)
    module.add(reference=GOLD, prediction=found)
    assert module.compute(encoding="head-final")["uf1"] == pytest.approx(2 / 3)


def test_the_table_names_the_encoding(cli, files):
    _, out, _ = cli("score", *files, "--encoding", "head-final")
    rows = [line.split() for line in out.splitlines()]
    assert ["sf1", "61.54%"] in rows and ["uf1", "66.67%", "head-final"] in rows


def test_targeted_f1_needs_the_exact_target_and_its_polarity():
    found = [opinion([], [0, 1], [5]), opinion([], [1], [3, 4]), opinion([], [], [3, 4])]
    assert absahub.score([GOLD], [sentence(TEXT, *found)])["targeted_f1"] == pytest.approx(2 / 3)


def test_nothing_against_nothing_scores_zero():
    assert set(absahub.score([sentence(TEXT)], [sentence(TEXT)]).values()) == {0}


def test_prose_is_scored_by_words_on_request():
    def prose(end):
        spans = {"target": [{"start": 5, "end": 9}], "expression": [{"start": 0, "end": end}]}
        found = {"holder": [], **spans, "polarity": "negative"}
        return [{"text": "Cold soup, alas", "opinions": [found]}]

    assert absahub.score(prose(4), prose(10), tokens="words")["expression_f1"] == 0.5
    assert absahub.score(prose(4), prose(10))["expression_f1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([PREDICTED | {"id": "2"}], "Only the gold sentences include sentence '1'"),
        ([PREDICTED, PREDICTED | {"id": "2"}], "Only the predicted sentences include sentence '2'"),
        ([PREDICTED, PREDICTED], "predicted sentences repeat sentence '1'"),
    ],
)
def test_sentences_that_do_not_pair_are_refused(cli, files, predicted, message):
    write_semeval_json(predicted, files[1])
    status, out, err = cli("score", *files)
    assert (status, out) == (2, "") and message in err


def test_doubtful_input_is_scored_with_a_warning(cli, files):
    misspelt = sentence(TEXT, opinion([], [1], [3], "pos"))
    write_semeval_json([misspelt | {"text": "A" + TEXT}], files[1])
    status, _, err = cli("score", *files)
    assert status == 0 and "texts differ in sentence '1'" in err and "--tokens words" in err
    assert "predicted polarity 'pos'" in err


@pytest.mark.parametrize(
    ("predicted", "options", "message"),
    [
        ([PREDICTED], {"encoding": "head-last"}, "head-final"),
        ([PREDICTED["opinions"]], {}, "text.* and .*opinions"),
    ],
)
def test_a_wrong_call_says_what_is_right(predicted, options, message):
    with pytest.raises(absahub.AbsahubError, match=message):
        absahub.score([GOLD], predicted, **options)
