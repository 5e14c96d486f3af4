"""No command writes over a file that it reads."""

import os
import shutil

import pytest

import absahub
from absahub import AbsahubError
from absahub.ranking import build_cells, load_scores, rank, rank_cells, write_report

SCORES = "method,dataset,accuracy\na,x,70\nb,x,60\n"
REVIEWS = "text,aspect,label\n" + "".join(
    f"The tea {n} is good,tea,positive\nThe cake {n} is bad,cake,negative\n" for n in range(20)
)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("way", [".", "linked", "new/..", "symbolic", "hard"])
def test_rank_keeps_its_table_however_the_folder_leads_to_it(cli, here, way):
    (here / "scores.csv").write_text(SCORES)
    (here / "linked").symlink_to(here)
    for folder, link in {"symbolic": os.symlink, "hard": os.link}.items():
        (here / folder).mkdir()
        link(here / "scores.csv", here / folder / "scores.csv")
    before = contents(here)
    status, printed, errors = cli("rank", "scores.csv", "--output-dir", way)
    assert (status, printed, contents(here)) == (2, "", before)
    assert "is the input file" in errors


def test_a_report_keeps_a_table_that_was_read_but_not_ranked(here):
    (here / "ours.csv").write_text(SCORES)
    (here / "scores.csv").write_text("method,dataset,sf1\nc,y,30\n")
    sources = ["ours.csv", "scores.csv"]
    for ranking in (rank(sources), rank_cells(build_cells(load_scores(sources))[:1])):
        with pytest.raises(AbsahubError, match="is the input file"):
            write_report(ranking, here)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "evaluate run --dataset sample-cafes --output-dir run --overwrite",
        "train --from-checkpoint run --dataset sample-cafes --output-dir run --overwrite",
        "train --model lstm --vectors run --dataset sample-cafes --output-dir run --overwrite",
        "train --model lstm --dataset run/.training/a.csv --output-dir run --overwrite",
        "predict run a.csv --output run/config.json --overwrite",
        "predict run a.csv --output new/../a.csv --overwrite",
        "analyze run summary.csv --aspects tea --output-dir . --overwrite",
        "benchmark --models lstm --datasets a.csv,a.csv.runs/a.csv/lstm/seed-1/failure.txt "
        "--output-dir a.csv.runs",
    ],
)
def test_even_overwrite_spares_what_is_read(cli, here, checkpoint, command):
    shutil.copytree(checkpoint, here / "run")
    failure = "a.csv.runs/a.csv/lstm/seed-1/failure.txt"
    for name in ("a.csv", "summary.csv", "run/.training/a.csv", failure):
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(REVIEWS)
    before = contents(here)
    status, _, errors = cli(*command.split())
    assert (status, "the input file" in errors, contents(here)) == (2, True, before)


@pytest.mark.slow
def test_a_sweeps_report_keeps_its_data(cli, here, tiny_encoder):
    (here / "report").mkdir()
    (here / "report/scores.csv").write_text(REVIEWS)
    sweep = ["--models", "context-avg", "--datasets", "report/scores.csv", "--epochs", 1]
    status, _, errors = cli("benchmark", *sweep, "--vectors", tiny_encoder, "--output-dir", ".")
    assert (status, "is the input file" in errors) == (2, True)
    assert (here / "report/scores.csv").read_text() == REVIEWS


@pytest.mark.slow
def test_push_copies_only_into_an_empty_folder(here, checkpoint):
    shutil.copytree(checkpoint, here / "run")
    with pytest.raises(AbsahubError, match="not an empty folder"):
        absahub.push("run", "owner/model", dry_run=True, output_dir="new/../run")


@pytest.mark.slow
def test_earlier_predictions_beside_a_checkpoint_may_be_replaced(here, checkpoint):
    shutil.copytree(checkpoint, here / "run")
    (here / "a.csv").write_text(REVIEWS)
    (here / "run/found.csv").write_text("old")
    assert absahub.predict("run", "a.csv", "run/found.csv", overwrite=True) == {"ok": 40}
