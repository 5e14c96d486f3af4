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


@pytest.mark.parametrize("name", ["Params (M)", "Overall", "#Params", "Size [MB]", "Year", "Total"])
def test_what_is_no_dataset_is_left_out_by_name(table, caplog, name):
    wide = table(f"accuracy,{name},x,y", "a,95,81.25,70", "b,22,60,55.5")
    assert values(wide) == EXPECTED
    assert values(table("dataset,a,b", "x,81.25,60", "y,70,55.5", f"{name},151,115")) == EXPECTED
    assert caplog.text.count(name) == 2


@pytest.mark.parametrize(
    "header", ["error_rate,x,y", "MAE,x,y", "method,x loss,y loss", "WER ↓,x,y"]
)
def test_errors_are_not_ranked_as_accuracy(table, header):
    with pytest.raises(AbsahubError, match="better when lower"):
        rank([table(header, "good,0.10,0.12", "bad,0.40,0.45")])


@pytest.mark.parametrize(
    ("top", "side"), [("lstm,mine", "cafes hotels"), ("a,mine", "fold1 fold2")]
)
def test_methods_along_the_top(table, cli, top, side):
    file = table(f"accuracy,{top}", *(f"{name},0.6,0.8" for name in side.split()))
    status, _, errors = cli("rank", file)
    assert status == 2 and "--methods-in columns" in errors
    assert "mine" in cli("rank", file, "--methods-in", "columns")[1]
    assert rank([file], methods_in="columns").methods[0] == "mine"


def test_two_spellings_of_a_method_are_pointed_out(table, caplog):
    load_scores([table("method,x,y", "mine,0.5,", "MINE,,0.6", "lstm,0.4,0.4")])
    assert "'MINE' and 'mine' are read as different methods" in caplog.text


def test_a_repeated_dataset_is_refused(table):
    with pytest.raises(AbsahubError, match="several columns are named 'x'"):
        rank([table("method,x,x", "a,0.5,0.6")])


def test_many_methods_meet_stated_limits(table, cli, tmp_path):
    def report(count):
        file = table("accuracy,x,y", *(f"m{n},{n / 2000},0.5" for n in range(count)))
        return cli("rank", file, "--output-dir", tmp_path / "out")

    status, _, errors = report(1001)
    assert status == 2 and "the limit is 1,000" in errors
    status, _, errors = report(101)
    assert status == 0 and "the limit for a figure is 100" in errors
    assert "m100" in (tmp_path / "out/report.html").read_text()


def test_an_encoding_applies_to_tables_but_not_to_the_papers(tmp_path, cli):
    file = tmp_path / "own.csv"
    file.write_bytes("accuracy,rest14,lap14\nмоя модель,99,99".encode("utf-16-le"))
    assert "моя модель" in cli("rank", "paper", file, "--complete-only", "--encoding=utf-16-le")[1]


def test_a_tilde_is_the_home_folder(table, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert cli("rank", table("accuracy,x", "a,0.5"), "--output-dir=~/out")[0] == 0
    assert (tmp_path / "home/out/report.html").exists() and not (tmp_path / "~").exists()
