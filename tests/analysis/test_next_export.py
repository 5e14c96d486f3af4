"""The same command on a newer export, and on several."""

import pandas as pd
import pytest
from processes import ROOT, python
from table_model import OPINIONS, THEMES, table

import absahub
from absahub import AbsahubError
from absahub.analysis import engine
from absahub.analysis.inputs.export import ColumnOptions, read_export
from absahub.analysis.inputs.matching import match_reviews
from absahub.inference import chunks
from absahub.store.jobs import JobFolder

SENTENCES = list(OPINIONS)


def export(numbers):
    """Review n is the same in every export. It is long if n is even."""
    texts = [SENTENCES[n % 8] + f" That was our visit number {n}." * (n % 2 == 0) for n in numbers]
    days = [f"2024-{n // 20 + 1:02}-{n % 20 + 1:02}" for n in numbers]
    return pd.DataFrame({"id": [f"r{n}" for n in numbers], "day": days, "text": texts})


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr(engine, "write_charts", lambda *_: None)


@pytest.fixture
def save(tmp_path):
    def save(frame, name="reviews.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.fixture
def run(read, tmp_path):
    def run(*files, **options):
        read.clear()
        return absahub.analyze("ready-small", list(files), tmp_path / "out", date="day", **options)

    return run


@pytest.mark.parametrize("options", [{}, {"themes": 3}, {"overwrite": True}])
def test_only_new_and_edited_reviews_are_read_and_the_themes_stay(run, read, save, options):
    first = run(save(export(range(40))), **options)
    newer = export(range(60, 3, -1))
    newer.loc[newer["id"] == "r30", "text"] = "Far too expensive. Rude waiter."
    second = run(save(newer), **options)
    new = {*export(range(40, 61, 2))["text"], "Far too expensive. Rude waiter."}
    assert sorted(read) == sorted(new)
    assert second.tables["themes"].equals(first.tables["themes"])
    fresh = absahub.analyze(
        "ready-small", save(newer), date="day", themes=second.report.with_name("themes.csv")
    )
    assert second.tables["trends"].equals(fresh.tables["trends"])
    assert "number 2." not in second.report.read_text("utf-8")


def test_unrelated_reviews_are_refused_before_a_model_loads(run, save, monkeypatch):
    page = run(save(export(range(40))), themes=THEMES).report
    before, other = page.read_bytes(), save(export(range(100, 140)).drop(columns="id"))
    with monkeypatch.context() as patch:
        patch.delattr("absahub.inference.pipelines.load_predictor")
        with pytest.raises(AbsahubError, match=r"reviews\.csv shares no review.*--overwrite"):
            run(other)
        with pytest.raises(AbsahubError, match="differs in its checkpoint"):
            absahub.analyze("ready", save(export(range(41)), "more.csv"), page.parent)
    assert page.read_bytes() == before
    assert list(run(other, overwrite=True).tables["themes"]["theme"]) != list(THEMES)


def test_a_retrained_ready_model_reads_again(run, read, save):
    manifest = (
        run(file := save(export(range(8))), themes=THEMES).report.parent / "stored/manifest.json"
    )
    manifest.write_text(manifest.read_text().replace('"checkpoint": "', '"checkpoint": "0'))
    assert list(run(file).tables["themes"]["theme"]) == list(THEMES)
    assert len(read) == 8


def test_a_rerun_does_not_import_torch(run, save):
    folder = run(file := save(export(range(20))), themes=THEMES).report.parent
    program = (
        "import sys, table_model, absahub.analysis.reviews\n"
        "absahub.analysis.reviews.ReadyReader = table_model.TableReader\n"
        "analysis = absahub.analyze('ready-small', *sys.argv[1:], group_by='day')\n"
        "print(analysis.statuses, 'torch' in sys.modules)"
    )
    done = python("-c", program, file, folder, cwd=ROOT / "tests")
    assert done.stdout == "{'ok': 20} False\n", done.stderr


def test_stopped_work_serves_a_newer_export(run, read, save, monkeypatch):
    def record(self, outcomes, record=JobFolder.record):
        record(self, outcomes)
        raise KeyboardInterrupt

    monkeypatch.setattr(chunks, "CHUNK_ROWS", 4)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JobFolder, "record", record)
        run(save(export(range(0, 20, 2))), themes=THEMES)
    assert run(save(export(range(22, -1, -2))), themes=THEMES).statuses == {"ok": 12}
    assert read == list(export(range(22, 7, -2))["text"])


def test_overlapping_files_count_a_review_once(read, cli, save, tmp_path):
    earlier, later = export(range(30)), export(range(20, 50)).rename(columns=str.title)
    later.loc[0, "Text"] = "Far too expensive."
    files, out = [save(earlier, "a.csv"), save(later, "b.csv")], tmp_path / "out"
    assert cli("analyze", "ready-small", *files, "--output-dir", out, "--themes", 3)[0] == 0
    assert set(table(out, "summary-by-theme")["reviews"]) == {50}
    lines = table(out, "review-themes").set_index("id")
    assert lines.index.is_unique
    assert lines.loc["r20", ["row", "file", "quote"]].tolist() == [32, "b.csv", later["Text"][0]]
    status, _, errors = cli(
        "analyze", files[0], save(later[["Text"]]), "--output-dir", out, "--date", "day"
    )
    assert (status, "reviews.csv has no column 'day'" in errors) == (2, True)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda frame: frame, (19, 1, 0)),
        (lambda frame: frame.drop(columns="id"), (19, 0, 1)),
        (lambda frame: frame.assign(id=range(len(frame))), (19, 0, 1)),
        (lambda frame: frame.drop(columns="id").assign(votes=len(frame)), (19, 0, 1)),
    ],
    ids=["ids", "no ids", "row numbers", "a changing column"],
)
def test_a_review_is_known_again(save, change, expected):
    newer = export(range(55, 19, -1))
    newer.loc[newer["id"] == "r30", "text"] = "Changed my mind."
    files = save(change(export(range(40))), "a.csv"), save(change(newer), "b.csv")
    old, new = (read_export([file], ColumnOptions()).hashes for file in files)
    assert tuple(map(len, match_reviews(old, new))) == expected


def test_whole_numbers_may_gain_a_point(save):
    frame = export(range(20)).assign(id=range(20))
    files = [save(frame, "a.csv"), save(frame.astype({"id": float}), "b.csv")]
    assert read_export(files, ColumnOptions()).overlap == 20


def test_short_answers_in_two_files_are_one_only_where_the_files_overlap(save):
    def count(first, second):
        frames = (pd.concat([export(n)[["text"]], short]) for n in (first, second))
        return len(read_export(list(map(save, frames, ["a.csv", "b.csv"])), ColumnOptions()).rows)

    short = pd.DataFrame({"text": ["Good"] * 3})
    assert count(range(0, 20, 2), range(20, 40, 2)) == 26
    assert count(range(0, 20, 2), range(0, 40, 2)) == 23
