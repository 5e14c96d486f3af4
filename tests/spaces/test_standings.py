"""What the Leaderboard and Compare tabs claim, on small tables that can be checked by hand."""

import base64
import csv
import html
import re

import pytest

from absahub.catalogue import describe_methods
from absahub.ranking import compare, load_scores
from absahub.ranking.report.tables import scores_table
from absahub.ranking.sources.loading import SHIPPED
from absahub.spaces import papers
from absahub.spaces.boards import BOTH, OTHER_ENCODERS, OURS, Boards, read_upload
from absahub.spaces.compare_tab import comparison, standing
from absahub.spaces.leaderboard_tab import View
from absahub.spaces.leaderboard_tab import page as board_page
from absahub.spaces.standings import rank_on
from absahub.spaces.uploads import UploadedFile
from absahub.store.results import read_result, write_result

TIME = "seconds_per_epoch"


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


@pytest.fixture
def boards(tmp_path):
    def of(*rows, header="method,dataset,macro_f1,time,hardware"):
        (tmp_path / "board.csv").write_text("\n".join([header, *rows]))
        return Boards([tmp_path / "board.csv"], {})

    return of


def board(boards, metric, source=OURS, task="aspect", beside=False):
    return board_page(boards, View(source, task, metric, beside=beside))[0]


def test_a_test_across_corpora_does_not_depend_on_the_metric_on_show(boards):
    rows = [f"a,d{n},0.7{n},1,cpu\nb,d{n},0.5,2,{'cpu' if n else 'gpu'}" for n in range(7)]
    cells = boards(*rows).cells(OURS, "aspect")
    for metric in ("macro_f1", TIME):
        page = words_of(comparison(cells, "a", "b", metric))
        # Seven wins of seven have the chance 2 / 128, and six of six 2 / 64.
        assert "Macro-F1 (%) +23.00 7 0 0 0.0156 a" in page
        assert "Time per epoch (s) -1.00 6 0 0 0.0312 a" in page
        assert "Times on d0 are left out" in page


def test_time_is_ranked_without_a_method_from_another_machine(boards):
    rows = [f"a,{d},0.7,3,cpu\nb,{d},0.6,2,cpu\nc,{d},0.9,1,gpu" for d in "xy"]
    page = words_of(board(boards(*rows), TIME))
    assert "That leaves out c." in page and "Timed on cpu, without c." in page
    assert "1 b † – 2.00 1.00 1 2.00 2.00 2 a † – 3.00 2.00 1 3.00 3.00" in page
    assert page.startswith("Of 2 methods on 2 datasets, b has the best mean rank on time per epoch")


def test_time_is_ranked_on_the_most_used_machine_if_none_timed_most_methods(boards):
    machines = {"a": "cpu", "b": "cpu", "c": "gpu", "d": "tpu"}
    rows = [f"{name},{d},0.7,3,{machine}" for name, machine in machines.items() for d in "xy"]
    page = words_of(board(boards(*rows), TIME))
    assert "That leaves out c and d." in page
    assert not re.search("missing|winner|wins|macro-F1", page, re.IGNORECASE)


def test_a_method_that_leads_wherever_it_ran_is_named_and_shown(boards):
    rows = [f"a,{d},0.7,,\nb,{d},0.6,," for d in "wxyz"]
    page = words_of(
        board(boards(*rows, "strong,x,0.9,,", "strong,y,0.8,,", "a,v,0.3,,"), "macro_f1")
    )
    assert "strong ran on too few datasets to be ranked, but on macro-F1 it leads" in page
    assert "v x y a – 30.00 – – strong – – 90.00 80.00 The best ranked score – 70.00 70.00" in page


def test_sentihoods_macro_f1_never_meets_the_papers(boards):
    mine = boards("lstm,lap14,0.61,,", "lstm,rest14,0.62,,", "lstm,sentihood,0.91,,")
    both, beside = board(mine, "macro_f1", BOTH), board(mine, "macro_f1", beside=True)
    pair = comparison(mine.cells(BOTH, "aspect"), "lstm (board.csv)", "gat-bert", "macro_f1")
    assert all("another scale" in page for page in (both, beside, pair))
    assert "91.00" not in words_of(both + pair)
    assert re.search(
        r"71.33 1.00 1 61.00 paper \S+ 62.00 paper \S+ 91.00 (?!paper)", words_of(beside)
    )

    sheet = base64.b64decode(re.search(r'text/csv;base64,([^"]*)', beside)[1]).decode()
    (row,) = csv.DictReader(sheet.splitlines())
    assert (bool(row["lap14 (paper)"]), row["sentihood (paper)"]) == (True, "")


def test_the_downloaded_table_is_read_back_as_its_metric(boards, tmp_path):
    page = board(boards("=a,x,0.7,,", "=a,y,0.5,,", "b,x,0.6,,", "b,y,0.4,,"), "macro_f1")
    sheet = base64.b64decode(re.search(r'text/csv;base64,([^"]*)', page)[1]).decode()
    assert sheet.splitlines()[1].startswith("1,'=a,–,60.00,1.00,1,70.00,50.00")
    (tmp_path / "again.csv").write_text(sheet)
    values = [score.values for score in load_scores([tmp_path / "again.csv"])]
    assert values == [{"macro_f1": value} for value in (0.7, 0.5, 0.6, 0.4)]


def test_a_task_with_one_method(boards):
    alone = boards("slots,x,0.6", "slots,y,0.5", header="method,dataset,triplet_f1")
    page = words_of(board(alone, "triplet_f1", task="triplet"))
    assert page.startswith("slots is the only method")
    assert "Seeds x y 1 slots – 55.00 1.00 1 60.00 50.00" in page
    cells = alone.cells(OURS, "triplet")
    assert "slots is the only method" in comparison(cells, "slots", "slots", "triplet_f1")


def test_an_upload_with_an_unknown_corpus(boards):
    ours = boards("a,rest14,0.7,,", "a,lap14,0.6,,", "b,rest14,0.5,,", "b,lap14,0.4,,")

    def page(*rows, metric="macro_f1"):
        scores = read_upload(UploadedFile("mine.csv", "\n".join(rows).encode()))
        cells = ours.with_uploaded(OURS, "aspect", scores)
        return words_of(standing(cells, metric, {}))

    hint = "Unknown corpus 'Restaurant14'. Did you mean 'rest14'?"
    alone = page("macro_f1,Restaurant14", "mine,0.9")
    assert alone == f"{hint} The corpora here are lap14 and rest14."
    partly = page("macro_f1,Restaurant14,lap14", "mine,0.9,0.8")
    assert (hint in partly, "mine is in place 1 on macro-F1" in partly) == (True, True)
    assert "Your table has no macro-F1" in page("accuracy,lap14", "mine,0.8")


def test_a_blank_cell_costs_an_upload_only_that_score(boards):
    ours = boards(*(f"a,{d},0.7,0.7" for d in "xy"), header="method,dataset,macro_f1,accuracy")
    upload = UploadedFile("a.csv", b"method,dataset,macro_f1,accuracy\nmine,x,,0.6\nmine,y,0.5,0.5")
    page = words_of(
        standing(ours.with_uploaded(OURS, "aspect", read_upload(upload)), "accuracy", {})
    )
    assert page.startswith("Of 2 methods on 2 datasets, mine is in place 2 on accuracy.")
    assert "55.00 2.00 1 60.00 50.00" in page


@pytest.mark.parametrize("table", [b"f1,x\nmine,0.7", b"method,dataset,F1\nmine,x,0.7"])
def test_a_bare_f1_is_that_of_the_task_on_show(table):
    for task, metric in [("triplet", "triplet_f1"), ("aspect", "macro_f1")]:
        (score,) = read_upload(UploadedFile("a.csv", table), task)
        assert (score.task, score.values) == (task, {metric: 0.7})


def test_the_shipped_board_opens_on_the_papers_methods_and_encoder(results, tmp_path, monkeypatch):
    run, bert = read_result(results / "mams/ian"), "google-bert/bert-base-uncased"
    for method, encoder in {
        "bert-spc": bert,
        "gat-bert": bert,
        "aspect-span": "org/roberta",
    }.items():
        for dataset in "xy":
            fields = {"method": method, "dataset": dataset, "encoder": encoder, "vectors": None}
            write_result(run.model_copy(update=fields), tmp_path / dataset / method)
    monkeypatch.setitem(SHIPPED, "leaderboard", tmp_path)
    shipped = Boards([], {})

    def ranked(source):
        table = scores_table(rank_on(shipped.cells(source, "aspect"), "accuracy"), "accuracy")
        return {(row[1].text.split()[0], row[2].text) for row in table.rows}

    assert ranked(OURS) == {("bert-spc", "bert-base-uncased"), ("gat-bert", "bert-base-uncased")}
    assert ranked(OTHER_ENCODERS) - ranked(OURS) == {("aspect-span", "roberta")}
    assert 'For aspect-span, see <a href="?results=other-encoders' in board(shipped, "accuracy")


def test_the_least_p_is_that_of_the_command_line(results):
    runs = [results / "mams" / name for name in ("ian", "cnn")]
    assert compare(*runs).metrics["macro_f1"].p == pytest.approx(2 / 10_001)
    page = comparison(Boards(runs, {}).cells(OURS, "aspect"), "ian", "cnn", "macro_f1")
    assert "p = 0.0002" in page


def test_each_title_belongs_to_a_cited_paper():
    cited = {papers.paper_title(method["paper"]) for method in describe_methods()}
    assert set(papers.TITLES.values()) <= cited
