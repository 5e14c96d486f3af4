"""The shipped results: whole, chosen on validation data, and of today's corpora."""

import itertools
import json
from collections import Counter
from pathlib import Path

import pytest
from processes import ROOT, python
from pytest import approx
from sklearn.metrics import accuracy_score, f1_score

import absahub
from absahub.evaluation.data import Data
from absahub.ranking import rank
from absahub.ranking.sources.loading import SHIPPED, locate
from absahub.store.results import read_result
from absahub.tasks import get_task
from absahub.text.opinion_graphs import TokenOpinion
from absahub.training.suites import read_suite

FILES = sorted(path for path in SHIPPED["leaderboard"].rglob("*") if path.is_file())
SPACY = "spacy:en_core_web_lg"
ROLES = ("holder", "target", "expression")


@pytest.fixture(scope="module")
def runs():
    found = [read_result(file) for file in FILES]
    assert found
    return found


def named(method, name):
    return method if name in (None, method) else f"{method}+{name}"


def classifiers(runs):
    return [run for run in runs if run.task == "aspect"]


def parsers(runs):
    found = [run for run in runs if run.task == "structured"]
    assert found
    return found


def of_exact_match(runs):
    found = [run for run in runs if run.task in ("triplet", "quad")]
    assert found
    return found


def flat(lists):
    return list(itertools.chain.from_iterable(lists))


def test_it_is_small_and_holds_results_alone(runs):
    assert sum(file.stat().st_size for file in FILES) < 12_000_000
    for file, run in zip(FILES, runs, strict=True):
        folder = named(run.method, run.name)
        assert file.parts[-4:] == (run.dataset, folder, f"seed-{run.seed}", "result.json")


def test_the_scores_follow_from_the_predictions(runs):
    for run in classifiers(runs):
        gold, predicted = flat(run.references), flat(run.predictions)
        macro_f1 = f1_score(gold, predicted, labels=sorted(set(gold)), average="macro")
        assert run.metrics["accuracy"] == approx(accuracy_score(gold, predicted))
        assert run.metrics["macro_f1"] == approx(macro_f1)


def test_the_parsers_predict_offsets_alone(runs):
    opinions = flat(flat(run.predictions for run in parsers(runs)))
    assert {key for opinion in opinions for key in opinion} == {*ROLES, "polarity"}
    spans = flat(opinion[role] for opinion in opinions for role in ROLES)
    assert {key for span in spans for key in span} == {"start", "end"}


def test_the_parsers_scores_follow_from_their_offsets(runs, corpora):
    for run in parsers(runs):
        gold = list(Data.load(run.dataset, run.task, None).splits["test"])
        predicted = [s | {"opinions": o} for s, o in zip(gold, run.predictions, strict=True)]
        assert run.metrics == approx(absahub.score(gold, predicted, tokens=run.details["tokens"]))


def test_the_triplets_and_quads_scores_follow_from_their_offsets(runs, corpora):
    for run in of_exact_match(runs):
        gold = Data.load(run.dataset, "structured", None).splits["test"]
        predicted = [
            {"id": s["id"], "text": s["text"], "opinions": opinions}
            for s, opinions in zip(gold, run.predictions, strict=True)
        ]
        metric = f"{run.task}_f1"
        assert run.metrics[metric] == approx(absahub.score(gold, predicted)[metric])
        assert {key for o in flat(run.predictions) for key in o} <= {*ROLES, "polarity", "category"}


def test_each_run_kept_its_best_validation_epoch_and_was_not_cut_short(runs):
    for run in runs:
        scores = [epoch.validation[get_task(run.task).select_on] for epoch in run.history]
        first = run.settings["min_epochs"]
        assert run.best_epoch == first + scores[first - 1 :].index(max(scores[first - 1 :]))
        assert run.validation_metrics == run.history[run.best_epoch - 1].validation
        assert len(scores) == min(run.settings["epochs"], run.best_epoch + run.settings["patience"])


def test_it_ran_on_the_whole_corpora_and_beats_their_majority_class(runs, corpora):
    for dataset, task in {(run.dataset, run.task) for run in runs}:
        data = Data.load(dataset, get_task(task).model.name, None)
        group = [run for run in runs if run.dataset == dataset]
        assert {run.data_fingerprint for run in group} == {data.fingerprint()}
        if task == "aspect":
            counts = Counter(a["label"] for s in data.splits["validation"] for a in s["aspects"])
            majority = max(counts.values()) / counts.total()
            assert [r.method for r in group if r.validation_metrics["accuracy"] <= majority] == []


def test_it_holds_the_runs_that_the_suite_plans():
    planned = {
        run for cell in read_suite("leaderboard").cells("cpu") for run in cell.folders(Path())
    }
    seeds, graphs, ablations = 5 * 8 * 2, 3 * (2 * 3 + 3), 5
    # With opinion-slots, racl, roberta, and triplets and quads.
    assert len(planned) == 35 * 8 + seeds + graphs + ablations + 7 + 3 + 12 + 8
    assert {file.parent.relative_to(SHIPPED["leaderboard"]) for file in FILES} == planned


def test_it_ranks_each_of_the_papers_methods_once_and_on_the_papers_encoder():
    ranking, papers = rank(["leaderboard"]), rank(["paper"]).methods
    names = [*papers, "aspect-span"]
    assert (sorted(ranking.methods), len(ranking.datasets)) == (sorted(names), 8)
    encoders = {c.components["encoder"] for c in ranking.cells if "bert" in c.method}
    assert encoders == {"google-bert/bert-base-uncased"}
    # The rest ran on other processors.
    assert set(ranking.metrics["seconds_per_epoch"].means) == {n for n in names if "bert" not in n}
    assert set(ranking.datasets) - set(ranking.timed_datasets) == {"mams"}


def test_a_methods_id_leads_to_its_only_variant(runs):
    folders = {(r.dataset, r.method, named(r.method, r.name)) for r in classifiers(runs)}
    for dataset, method, folder in folders:
        assert (
            locate(f"leaderboard/{dataset}/{method}") == SHIPPED["leaderboard"] / dataset / folder
        )


def test_the_share_of_mixed_sentences_with_one_label_on_a_worked_case():
    gold, said = [[0, 2], [2, 2], [1, 2, 2], [0], [2, 0]], [[2, 2], [2, 2], [1, 2, 2], [0], [0, 2]]
    code = f"from benchmarks.findings import *; print(one_label_share({gold}, {said}))"
    assert float(python("-c", code, cwd=ROOT).stdout) == approx(1 / 3)


def test_sf1_by_length_on_a_worked_case():
    def opinion(target, expression):
        return TokenOpinion(frozenset(), frozenset(target), frozenset(expression), "positive")

    # A long gold opinion is found with a third of its expression, and a short one is missed.
    gold, said = [[opinion([0], [1, 2, 3]), opinion([7], [8])]], [[opinion([0], [1])]]
    imports = "from benchmarks.parser_findings import *"
    code = f"{imports}; print([sf1_by_length({gold}, {said}, 1, most) for most in (2, 3)])"
    recall = (1 + 1 + 1 / 3) / 3 / 2
    assert json.loads(python("-c", code, cwd=ROOT).stdout) == approx([0, 2 * recall / (1 + recall)])


def test_the_table_by_length_is_that_of_the_shipped_results(corpora):
    code = "from benchmarks.parser_findings import *; print(length_table())"
    page = (ROOT / "docs/leaderboard.md").read_text("utf-8")
    assert f"<!-- length_table -->\n{python('-c', code, cwd=ROOT).stdout}" in page
