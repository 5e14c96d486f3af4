"""What is left out of a ranking, and what must then be said."""

import csv

import pytest

from absahub.errors import AbsahubError
from absahub.ranking import build_cells, load_scores, rank
from absahub.ranking.report.exports import to_csv, to_latex, to_markdown
from absahub.ranking.report.tables import scores_table
from absahub.ranking.statistics.comparison import compare_cells

HEADER = "method,dataset,macro_f1,accuracy"
# The paper's gat-bert has a macro-F1 of 75.00, 78.69 and 59.80 on these.
MINE = ["mine,lap14,0.74,0.5", "mine,rest14,0.77,0.5", "mine,sentihood,0.91,0.5"]


def test_sentihoods_macro_f1_is_not_set_beside_the_papers(table, paper):
    sources = ["paper", table(HEADER, *MINE)]
    ranking = rank(sources, methods=["mine", "gat-bert"], complete_only=True)
    f1 = ranking.metrics["macro_f1"]
    assert (f1.mean_ranks, f1.means["mine"]) == ({"gat-bert": 1, "mine": 2}, 0.755)
    assert "sentihood" not in scores_table(ranking, "macro_f1").header
    assert "sentihood" in scores_table(ranking, "accuracy").header
    assert any("another scale" in warning for warning in ranking.warnings)
    assert ("sentihood", "macro_f1") not in {(lead.dataset, lead.metric) for lead in ranking.leads}
    assert "91.00" not in to_markdown(ranking) + to_latex(ranking)
    assert "sentihood" in paper.columns("macro_f1")

    cells = build_cells(load_scores(sources))
    assert list(compare_cells(cells, "mine", "gat-bert")["sentihood"]) == ["accuracy"]
    assert "macro_f1" in compare_cells(cells, "lstm", "gat-bert")["sentihood"]


def test_sentihood_with_little_else(table):
    alone = rank(["paper", table(HEADER, MINE[2])], datasets=["sentihood"])
    assert alone.scores == ["accuracy"]
    assert rank(["paper", table(HEADER, *MINE[1:])], complete_only=True).datasets == ["rest14"]
    with pytest.raises(AbsahubError, match="another scale"):
        rank(["paper", table("macro_f1,sentihood", "mine,0.9")], datasets=["sentihood"])


def test_an_unranked_method_is_named_only_if_it_leads_wherever_it_ran(table):
    whole = [f"{method},{score},{score},{score},{score}" for method, score in ("a7", "b6", "c5")]
    file = table("accuracy,w,x,y,z", *whole, "strong,9,8,,", "patchy,9,6,,")
    ranking = rank([file], complete_only=True)
    assert ranking.methods == ["a", "b", "c"]
    assert ranking.verdict[0].startswith("strong ran on too few datasets")
    assert ranking.verdict[0].endswith("9.00 to 7.00 on w and 8.00 to 7.00 on x.")
    assert "patchy" not in str(ranking.verdict)


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("Restaurant14", "rest14"),
        ("SemEval-2016 Restaurants", "rest16"),
        ("15res", "rest15"),
        ("Laptops", "lap14"),
        ("twiter", "twitter"),
        ("rest17", None),
        ("hotels", None),
    ],
)
def test_a_misnamed_dataset_gets_the_nearest_id(table, name, nearest):
    with pytest.raises(AbsahubError) as caught:
        rank(["paper", table(HEADER, f"mine,{name},0.7,0.8")])
    hint = f"{name!r}. Did you mean {nearest!r}?"
    assert hint in str(caught.value) if nearest else "Did you mean" not in str(caught.value)


def test_a_row_names_only_the_stand_ins_that_it_ran_with():
    ranking = rank([f"leaderboard/rest14/{method}" for method in ("rgat-bert", "lstm")])
    notes = {row["method"]: row["note"] for row in csv.DictReader(to_csv(ranking).splitlines())}
    assert notes["rgat-bert"].endswith(": en_core_web_lg for the papers' parsers.")
    assert notes["lstm"].endswith(": en_core_web_lg for GloVe.")
