import pytest

from absahub.errors import AbsahubError
from absahub.ranking import build_cells, load_scores, rank

EXPECTED = {("a", "x"): 0.8125, ("a", "y"): 0.7, ("b", "x"): 0.6, ("b", "y"): 0.555}
LONG = "method,dataset,accuracy\na,x,0.8125\na,y,0.7\nb,x,0.6\nb,y,0.555"


def values(file, name="accuracy", **options):
    cells = build_cells(load_scores([file], **options))
    return {(cell.variant, cell.dataset): cell.means[name] for cell in cells}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG + "\nb,y,0.555",
        "Model;Corpus;Acc (%)\na;x;81,25\na;y;70\nb;X;60,0\nb;y;55,5",
        "method,dataset,metric,value\na,x,acc,.8125\na,y,acc,.7\nb,x,acc,.6\nb,y,acc,5.55e-1",
        "method,x,y,Average\na,81.25 %,70%,75.6\nb,60 ± 1.5,55.5,57.75",
        'Results\n\n,x,y\na,"0,8125","0,7"\nb,"0,6","0,555"',
        "dataset\ta\tb\nx\t0.8125\t0.6\ny\t0.7\t0.555\nMean\t0.756\t0.578",
        "method,x F1,x acc,y_accuracy,y_macro_f1\na,.1,.8125,.7,.1\nb,.1,.6,.555,.1",
        "method,dataset,score,time\na,x,.8125,9\na,y,.7,9\nb,x,.6,9\nb,y,.555,9",
        "method,family,x,y\na,rnn,.8125,.7\nb,,.6,.555",
        "method,seed,x,y\na,1,.8,.7\na,2,.825,.7\nb,1,.6,.555",
    ],
)
def test_layouts(table, text):
    assert values(table(text)) == EXPECTED


def test_a_table_that_names_no_metric(cli, table):
    file = table("method,x,y", "a,0.8125,0.7", "b,0.6,0.555")
    assert "read as accuracy" in cli("rank", file)[2]
    assert values(file, "macro_f1", metric="Macro-F1") == EXPECTED
    assert list(rank([file], task="structured").metrics) == ["sf1"]


def test_times_are_never_percentages(table):
    file = table("method;dataset;accuracy;time (s)", "a;x;81,5;1.234,5", "b;x;80;0,5")
    assert values(file, "seconds_per_epoch") == {("a", "x"): 1234.5, ("b", "x"): 0.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "\nb,y,0.556", r"b on y has duplicate values.*row 5.*row 6"),
        (LONG.replace("0.7", "70"), r"row 3.*fractions and percentages"),
        (LONG.replace("0.7", "good"), r"row 3.*'good' is not a number"),
        (LONG.replace("0.7", "inf"), "not a number"),
        (LONG.replace("0.7", "0.7.1"), "not a number"),
        (LONG.replace("0.7", "-0.7"), "out of range"),
        (LONG.replace("0.7", "0,7"), "row 3"),
        (LONG.replace("0.7", "NaN"), "1 cell is missing: a on y"),
        (LONG.replace("a,y,0.7\n", ""), "1 cell is missing: a on y"),
        (LONG.replace("a,y", ",y"), "row 3: no method"),
        ('method,dataset,accuracy,time\na,x,0.5,"1,234"', "may be in thousands"),
        ("x,y\n0.5,0.6", "no 'method' column"),
        ("method,accuracy\na,0.5", "no 'dataset' column"),
        ("method,dataset,bleu\na,x,0.5", "holds no scores.*'bleu'"),
        ("method,dataset,accuracy", "holds no scores"),
    ],
)
def test_refusals(table, text, message):
    with pytest.raises(AbsahubError, match=message):
        rank([table(text)])


def test_the_complete_part(table):
    file = table("accuracy,x,y,z", "a,.1,.2,.3", "b,.2,.3,.4", "c,.3,.4,.5", "d,.9,,")
    ranking = rank([file], complete_only=True)
    assert (ranking.methods, ranking.missing) == (["c", "b", "a"], [("d", "y"), ("d", "z")])
    assert "d on y and z. The complete part is ranked, without d." in ranking.warnings[0]
    assert rank([file], complete_only=True, against="d").datasets == ["x"]


def test_own_scores_among_the_papers(table):
    file = table("accuracy,Rest14,Lap14", "mine,99,99", "lstm,70,60", name="mine.csv")
    ranking = rank(["paper", file], complete_only=True)
    assert (ranking.methods[0], ranking.datasets) == ("mine", ["lap14", "rest14"])
    assert {"lstm (paper)", "lstm (mine.csv)"} < set(ranking.methods)
    assert list(ranking.metrics) == ["accuracy"]
    assert "no macro-F1, so it is not ranked" in ranking.warnings[0]
