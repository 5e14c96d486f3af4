import json
from html import escape
from types import SimpleNamespace

import pytest
from pytest import approx

import absahub
from absahub.diagnosis import diagnose, write_diagnosis
from absahub.diagnosis.opinions import OpinionParts, align
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.store.results import Hardware, RunResult, read_result, write_result

LONG = "The soup " + "really " * 28 + "shone"
MARKUP = "The <b>view</b> is there"
TRAIN = "text,aspect,label\n" + "".join(
    f"Soup number {n},Soup,{label}\n" for n, label in enumerate(["positive", "negative", "neutral"])
)
TEST = f"""text,aspect,label
Good soup but rude staff,soup,positive
Good soup but rude staff,staff,negative
The bread isn't fresh,bread,negative
{MARKUP},view,neutral
Nice wine and cake,wine,positive
Nice wine and cake,cake,positive
{LONG},soup,positive
"""


@pytest.fixture
def cafe(tmp_path):
    folder = tmp_path / "cafe"
    folder.mkdir()
    for split, text in [("train", TRAIN), ("dev", TRAIN.replace("number", "no")), ("test", TEST)]:
        (folder / f"{split}.csv").write_text(text)
    return folder


@pytest.fixture
def scored(tmp_path):
    """Write the result that the task's own scorer gives to what `answer` makes of each sentence."""

    def write(method, dataset, answer, kind="aspect", test_only=False, **fields):
        data = Data.load(dataset, kind, None, test_only=test_only)
        test, labels = data.splits["test"], data.labels
        config = SimpleNamespace(num_labels=len(labels), label_names=labels, features=[])
        result = RunResult(
            task=data.task.name,
            method=method,
            dataset=data.name,
            seed=1,
            labels=labels,
            seconds_per_epoch=None if test_only else 1,
            data_fingerprint=data.fingerprint(),
            test_fingerprint=data.fingerprint("test"),
            versions={},
            hardware=Hardware(device="cpu", processes=1, threads=1, precision="fp32"),
            **vars(data.task.score(test, list(map(answer, test)), config)),
            **{"settings": {}} | fields,
        )
        write_result(result, tmp_path / method)
        return tmp_path / method

    return write


def always_positive(sentence):
    return [{"label": 2} for _ in sentence["aspects"]]


def test_slices_and_confusion_worked_by_hand(cli, cafe, scored):
    run = scored("sunny", cafe, always_positive)
    content = json.loads(cli("errors", run, "--dataset", cafe, "--json")[1])
    assert {name: (s["count"], s["accuracy"]) for name, s in content["slices"].items()} == {
        "all": (7, 4 / 7),
        "single": (3, 1 / 3),
        "uniform": (2, 1),
        "mixed": (2, 0.5),
        "neutral": (1, 0),
        "negation": (1, 0),
        "short": (6, 0.5),
        "medium": (0, None),
        "long": (1, 1),
        "seen": (2, 1),
        "unseen": (5, 0.4),
    }
    assert content["confusion_matrix"] == [[0, 0, 2], [0, 0, 1], [0, 0, 4]]
    assert "one label in 1 of the 1 mixed" in content["notes"][0]


def test_two_runs_and_their_page(cli, cafe, scored, tmp_path):
    right = scored("m", cafe, lambda s: s["aspects"], name="<i>")
    runs = right, scored("sunny", cafe, always_positive)
    status, out, _ = cli("errors", *runs, "--dataset", cafe, "--output-dir", tmp_path / "out")
    assert (status, "+42.86" in out, "A: <i>" in out) == (0, True, True)
    whole = json.loads((tmp_path / "out/errors.json").read_text())["slices"]["all"]
    assert (whole["accuracy"], whole["accuracy_b"], whole["p"]) == approx((1, 4 / 7, 2 / 2**3))
    page = (tmp_path / "out/errors.html").read_text(encoding="utf-8")
    assert escape(MARKUP).replace("view", "<mark>view</mark>") in page
    assert "<i>" not in page and "Nice" not in page
    assert page.count('"wrong": ["only B"]') == 3


def test_without_the_texts_the_labels_still_tell_something(cli, cafe, scored, tmp_path):
    run = scored("sunny", cafe, always_positive)
    _, out, err = cli("errors", run, "--json", "--output-dir", tmp_path / "out")
    slices = json.loads(out)["slices"]
    assert (slices["mixed"]["accuracy"], "negation" in slices) == (0.5, False)
    assert "--dataset" in err


def test_an_unsplit_file_is_read_as_the_run_read_it(scored, tmp_path):
    file = tmp_path / "all.csv"
    rows = (f"Soup {n},Soup,{('negative', 'neutral', 'positive')[n % 3]}\n" for n in range(60))
    file.write_text("text,aspect,label\n" + "".join(rows))
    whole = scored("scored", file, always_positive, test_only=True)
    part = scored("trained", file, always_positive)
    counts = [len(diagnose(run, dataset=file).slices["all"].members) for run in (whole, part)]
    assert counts[0] == 60 > counts[1] == len(read_result(part).predictions)


def test_the_kinds_of_arts(scored, tmp_path):
    labels = {"1": "positive", "1_adv1": "negative", "1_adv2": "positive", "1_adv3": "neutral"}
    rows = {
        id: {"sentence": f"Soup {id}", "term": "Soup", "from": 0, "to": 4, "id": "1"}
        | {"polarity": label}
        for id, label in labels.items()
    }
    (file := tmp_path / "arts.json").write_text(json.dumps(rows))
    settings = {"trained_on": "sample-cafes"}
    run = scored("sunny", file, always_positive, test_only=True, settings=settings)
    slices = diagnose(run, dataset=file).slices
    kinds = ("original", "revtgt", "revnon", "adddiff")
    assert [slices[kind].accuracies for kind in kinds] == [(1,), (0,), (1,), (0,)]
    assert "sample-cafes" in slices["unseen"].meaning


def test_what_is_refused(cafe, scored):
    run = scored("sunny", cafe, always_positive)
    tagger = scored("tagger", cafe, lambda s: s["aspects"], "tagging")
    other = scored("other", "sample-cafes", always_positive)
    for arguments, message in [
        ([cafe / "test.csv"], "is not a run"),
        ([run.parent], "holds 3 runs"),
        ([run, tagger], "same task"),
        ([run, other], "different data"),
        ([tagger], "holds no gold spans"),
    ]:
        with pytest.raises(AbsahubError, match=message):
            diagnose(*arguments)
    (cafe / "test.csv").write_text(TEST.replace("rude", "slow"))
    with pytest.raises(AbsahubError, match="are not those that sunny was scored on"):
        diagnose(run, dataset=cafe)


def opinion(target, expression, polarity="positive", category=None, holder=""):
    return OpinionParts(tuple(holder), tuple(target), tuple(expression), polarity, category)


@pytest.mark.parametrize(
    ("said", "kinds"),
    [
        ([("ab", "c")], ["correct", "missed"]),
        ([("ab", "c", "negative", "food")], ["polarity", "missed"]),
        ([("ab", "c", "positive", "food")], ["category", "missed"]),
        ([("a", "cd")], ["boundary", "missed"]),
        ([("ab", "c", "positive", None, "h")], ["holder", "missed"]),
        ([("", "c"), ("x", "")], ["implicit", "implicit"]),
        ([("ab", "y"), ("x", "c")], ["pairing", "pairing"]),
        ([("ab", "c"), ("x", "y"), ("ab", "y")], ["correct", "correct", "pairing"]),
        ([("q", "c"), ("x", "r")], ["target", "expression"]),
        ([("", "q")], ["missed", "missed", "spurious"]),
        ([("a", "c"), ("ab", "c")], ["correct", "missed", "spurious"]),
    ],
)
def test_kinds_of_error(said, kinds):
    gold = [opinion("ab", "c"), opinion("x", "y")]
    assert [kind for *_, kind in align(gold, [opinion(*one) for one in said])] == kinds


def spoiled(sentence):
    """The first is right, the second has the wrong polarity, and the rest are missed."""
    if "aspects" in sentence:
        given = sentence["aspects"]
        return given[:1] + [one | {"label": (one["label"] + 1) % 3} for one in given[1:2]]
    given, opposite = sentence["opinions"], {"negative": "positive"}
    return given[:1] + [
        one | {"polarity": opposite.get(one["polarity"], "negative")} for one in given[1:2]
    ]


@pytest.mark.parametrize(
    ("task", "name", "line"),
    [
        (
            "triplet",
            "test.txt",
            "good soup , rude staff , no view####"
            "[([1], [0], 'POS'), ([4], [3], 'NEG'), ([7], [6], 'NEG')]",
        ),
        (
            "quad",
            "test.txt",
            "good soup , rude staff , never again####"
            "[['soup', 'food quality', 'positive', 'good'], "
            "['staff', 'service general', 'negative', 'rude'], "
            "['NULL', 'restaurant general', 'negative', 'never again']]",
        ),
        (
            "tagging",
            "test.csv",
            "text,aspect,label\nx y z,x,positive\nx y z,y,negative\nx y z,z,neutral",
        ),
    ],
)
def test_opinion_tasks_agree_with_their_metric(scored, tmp_path, task, name, line):
    (file := tmp_path / name).write_text(line + "\n")
    run = scored("m", file, spoiled, task if task == "tagging" else "structured", test_only=True)
    found = diagnose(run, dataset=file)
    kinds = {kind: count for kind, count in found.runs[0].kinds.items() if count}
    assert (found.task, kinds) == (task, {"correct": 1, "polarity": 1, "missed": 1})
    assert read_result(run).f1_counts == [(1, 2, 1, 3)]
    assert "missed</small>" in write_diagnosis(found, tmp_path / "out").read_text(encoding="utf-8")


def test_two_methods_with_one_name_are_told_apart(checkpoint, tmp_path):
    for method in ("ian", "lstm"):
        named = absahub.read_result(checkpoint).model_copy(update={"method": method, "name": "big"})
        write_result(named, tmp_path / method)
    found = diagnose(tmp_path / "ian", tmp_path / "lstm")
    assert [run.method for run in found.runs] == ["ian (big)", "lstm (big)"]
