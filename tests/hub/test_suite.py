"""A suite, from its file to a published winner that loads by the id which the results give."""

import json
from pathlib import Path

import pytest
from hub_stand_in import OWNER
from processes import link_distributions, python

import absahub
from absahub.ranking import rank
from absahub.store.remote import fetch_results

SUITE = """
[groups]
samples = ["sample-cafes", "sample-hotels"]

[[sweep]]
models = ["td-lstm", "context-avg"]
datasets = ["samples"]
seeds = [1, 2]
cpu_epochs = { sample-hotels = 1 }

[[sweep]]
ablation = "no-dropout"
models = ["td-lstm"]
datasets = ["sample-cafes"]
settings = { dropout = 0 }
"""
RESULTS = f"{OWNER}/absahub-results-cpu"
REQUEST = {"text": "Sharp lens, flimsy tripod.", "aspects": ["lens"]}


@pytest.fixture
def suite(tmp_path, monkeypatch, tiny_settings):
    monkeypatch.chdir(tmp_path)
    Path("suite.toml").write_text(SUITE)
    return ["benchmark", "--suite", "suite.toml", "--vectors", tiny_settings["vectors"]]


def test_a_suite_is_run_published_and_resumed(cli, hub, suite, tmp_path):
    command = [*suite, "--set", "hidden_size=8", "--set", "patience=1", "--push-to-hub", OWNER]
    listed = [line.split() for line in cli(*command, "--dry-run")[1].splitlines()]
    assert (hub.requests, Path("runs").exists()) == ([], False)
    for shard in ("2/2", "1/2"):
        status, _, errors = cli(*command, "--shard", shard)
        assert status == 0, errors

    stored = {file: file.read_bytes() for file in Path("runs").rglob("result.json")}
    assert {str(file.parent) for file in stored} == {run for kind, run in listed if kind == "run"}
    repos = {(kind, name) for kind, name in listed if kind != "run"}
    [collected] = hub.collections.values()
    assert repos == set(hub.repos) == set(collected)
    assert (len(stored), len(collected)) == (9, 1 + 2 + 2 + 4)  # Space, results, corpora, models
    space = json.loads(hub.repos["space", f"{OWNER}/absahub-cpu"].files["space.json"])
    assert space["results"] == [RESULTS]

    assert cli(*command)[0] == 0
    assert all(file.read_bytes() == content for file, content in stored.items())
    assert len(collected) == 9

    ranking = rank([RESULTS])
    assert set(ranking.methods) == {"td-lstm", "context-avg"}
    ranks = ranking.metrics["accuracy"].mean_ranks
    cell = Path("sample-cafes", min(ranks, key=ranks.get))
    seeds = [absahub.read_result(run) for run in sorted((fetch_results(RESULTS) / cell).iterdir())]
    best = max(seeds, key=lambda seed: seed.validation_metrics["accuracy"])
    assert [seed for seed in seeds if seed.checkpoint] == [best]

    link_distributions(tmp_path / "bare", "torch", "transformers")
    code = (
        "import json, sys; sys.path.append('bare'); from transformers import pipeline\n"
        f"read = pipeline(model={best.checkpoint!r}, trust_remote_code=True)\n"
        f"print(json.dumps(read({REQUEST!r})))"
    )
    [published] = json.loads(python("-I", "-S", "-c", code).stdout)
    [local] = absahub.pipeline(Path("runs", cell, f"seed-{best.seed}"))(REQUEST)
    assert published["scores"] == pytest.approx(local["scores"], abs=1e-5)


def test_the_leaderboard_lists_its_runs_and_repositories(cli):
    options = ["--preset", "paper", "--seeds", "4", "--push-to-hub", "me", "--dry-run"]
    lines = cli("benchmark", "--suite", "leaderboard", *options)[1].splitlines()
    runs = [line for line in lines if line.startswith("run ")]
    assert {run.rpartition("/")[2] for run in runs} == {"seed-4"}
    assert len(runs) == len(set(runs)) == 35 * 8 + 12 + 3 * 5 + 7 + 3 + 8 + 5
    wanted = {"model me/absahub-asgcn-rest14", "model me/absahub-ready", "space me/absahub"}
    assert wanted | {"dataset me/absahub-mams"} <= set(lines)
    assert "dataset me/absahub-rest14" not in lines  # its terms do not allow it


def test_a_dataset_that_cannot_be_read_stops_no_other(cli, suite):
    Path("suite.toml").write_text(SUITE.replace('"sample-cafes", "s', '"missing.csv", "s'))
    status, _, errors = cli(*suite, "--models", "context-avg", "--seeds", "1")
    assert (status, "Failed: runs/missing" in errors) == (1, True)
    assert Path("runs/sample-hotels/context-avg/seed-1/model.safetensors").exists()


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("seeds =", "seed =", [], "at sweep.0.seed"),
        ("[groups]", "[groups", [], "is not TOML"),
        ('ablation = "no-dropout"', "", [], "two sets of settings"),
        ("", "", ["--models", "td-lsmt"], "Did you mean 'td-lstm'"),
        ("", "", ["--push-to-hub", "me/mine"], "Give only"),
    ],
)
def test_a_mistake_is_named(cli, suite, old, new, options, message):
    Path("suite.toml").write_text(SUITE.replace(old, new))
    status, _, errors = cli(*suite, *options)
    assert (status, message in errors) == (2, True), errors


def test_a_seed_that_is_added_later_competes_with_the_earlier_ones(hub, suite, tiny_settings):
    options = {"models": ["context-avg"], "datasets": ["sample-cafes"], "settings": tiny_settings}
    runs = absahub.run_suite("suite.toml", **options).results.values()
    best, worst = sorted(runs, key=lambda run: -run.validation_metrics["accuracy"])
    assert best.validation_metrics["accuracy"] > worst.validation_metrics["accuracy"]
    absahub.run_suite("suite.toml", seeds=[worst.seed], push_to_hub=OWNER, **options)
    files = hub.repos["model", f"{OWNER}/absahub-context-avg-sample-cafes-cpu"].files
    assert json.loads(files["result.json"])["seed"] == best.seed
