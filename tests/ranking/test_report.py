import csv
import io
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

from absahub.ranking import build_cells, rank, rank_cells, write_report
from absahub.ranking.report import figures
from absahub.ranking.report.exports import to_csv, to_latex, to_markdown, to_paper_latex
from absahub.ranking.report.files import to_html
from absahub.ranking.report.tables import paper_tables, scores_table
from absahub.ranking.sources.scores import Score

NAMES = ["<b>", "a_b%", "=1+1", r"$\oops{$", "[x]|*y*", "#&~^", "naïve 模型", '--"q"']


def ranking_of(scores, times, names=None, datasets=None, **options):
    names = names or [f"m{row}" for row in range(len(scores))]
    datasets = datasets or [f"d{column}" for column in range(len(scores[0]))]
    rows = [
        Score("aspect", names[i], datasets[j], values, "table", "row", "cpu")
        for i, j in product(range(len(names)), range(len(datasets)))
        for values in [{"accuracy": scores[i][j], "seconds_per_epoch": times[i]}]
    ]
    return rank_cells(build_cells(rows), **options)


@pytest.fixture(scope="module")
def awkward():
    scores = np.random.default_rng(0).uniform(0.4, 0.9, (len(NAMES), 3)).tolist()
    return ranking_of(scores, range(1, 9), NAMES, ["<i>", "@d_1", "$x^$"], against="<b>")


def assert_legible(figure, names):
    figure.draw_without_rendering()
    (axes,) = figure.axes
    texts = [*figure.texts, *axes.texts, axes.xaxis.label, axes.yaxis.label]
    texts += axes.get_legend().findobj(Text) if axes.get_legend() else []
    for axis in filter(lambda axis: axis.get_visible(), (axes.xaxis, axes.yaxis)):
        low, high = sorted(axis.get_view_interval())
        texts += [
            label
            for tick in axis.get_major_ticks()
            for label in (tick.label1, tick.label2)
            if low <= tick.get_loc() <= high and label.get_visible()
        ]
    boxes = [(t.get_text(), t.get_window_extent().extents.tolist()) for t in texts if t.get_text()]
    assert all(any(name in text for text, _ in boxes) for name in names)
    width, height = figure.bbox.size
    for text, (left, bottom, right, top) in boxes:
        assert 0 <= left < right <= width and 0 <= bottom < top <= height, text
    for (one, a), (other, b) in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (one, other)


@pytest.mark.parametrize(
    ("draw", "metric"),
    [
        (figures.critical_difference_figure, "accuracy"),
        (figures.trade_off_figure, "accuracy"),
        (figures.trade_off_figure, "macro_f1"),
        (figures.heat_map_figure, "macro_f1"),
    ],
)
def test_no_label_overlaps_or_is_cut_off(paper, draw, metric):
    assert_legible(draw(paper, metric), paper.methods)


def test_long_names_on_one_spot():
    names = [f"bert-spc (encoder=paraphrase-multilingual-{n})" for n in range(12)]
    ranking = ranking_of([[0.5, 0.5]] * 12, [1] * 12, names)
    assert_legible(figures.trade_off_figure(ranking, "accuracy"), names)
    assert_legible(figures.critical_difference_figure(ranking, "accuracy"), names)


@settings(max_examples=12)
@given(st.sampled_from([2, 4, 8]), st.sampled_from([0, 0.02, 0.1]), st.integers(0, 99))
def test_figure_table_and_sentences_agree(methods, step, seed):
    noise = np.random.default_rng(seed).uniform(0, 0.1, (methods, 7))
    scores = (noise + step * np.arange(methods)[:, None]).round(2).tolist()
    ranking = ranking_of(scores, range(1, methods + 1))
    rows = scores_table(ranking, "accuracy").rows
    in_table = {row[1].text: row[4].text for row in rows}
    marked = [row[1].text for row in rows if "†" in row[1].mark]

    (axes,) = figures.critical_difference_figure(ranking, "accuracy").axes
    labels = [sorted(text.get_text().split(), reverse=True) for text in axes.texts[:methods]]
    assert dict(labels) == in_table
    bars = [line.get_xdata() for line in axes.lines if line.get_linewidth() > 2]
    first = [bar for bar in bars if f"{bar[0]:.2f}" == in_table[marked[0]]]
    joined = [f"{x:.2f}" for x in first[0]] if first else [in_table[marked[0]]]
    assert joined == [in_table[name] for name in marked]

    sentence, *_, last = ranking.verdict
    if "do not differ" in sentence:
        assert len(marked) == methods
    else:
        unnamed = re.search(r"tell (\d+) others", sentence)
        named = re.findall(r"\bm\d", sentence)
        assert named == marked[: len(named)]
        assert len(named) + (int(unnamed[1]) if unnamed else 0) == len(marked)
    assert last.startswith(f"{ranking.winner} wins" if ranking.winner else "There is no winner")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_is_whole_and_names_stay_text(awkward, tmp_path):
    page = Page(write_report(awkward, tmp_path).read_text(encoding="utf-8"))
    assert not {"b", "i", "link"} & set(page.tags)
    assert set(NAMES) < set(page.texts)
    assert page.tags.count("img") == 4
    assert all(link.startswith(("data:", "#")) for link in page.links)
    pdfs = list(tmp_path.glob("figures/*.pdf"))
    assert len(pdfs) == len(list(tmp_path.glob("figures/*.svg"))) == 4
    assert all(pdf.read_bytes().startswith(b"%PDF") for pdf in pdfs)


def test_a_report_of_one_run_leaves_no_stale_figure(cli, run, tmp_path):
    stale = tmp_path / "out" / "figures" / "critical-difference-accuracy.svg"
    stale.parent.mkdir(parents=True)
    stale.touch()
    status, _, err = cli("rank", run("a", "x"), "--output-dir", tmp_path / "out")
    assert (status, "report.html" in err, stale.exists()) == (0, True, False)
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written >= {"ranking.json", "report.html", "report.md", "scores.csv", "scores.tex"}


def test_html_shows_intervals(run):
    ranking = rank([run("a", "x")])
    low, high = ranking.cells[0].intervals["accuracy"]
    assert f"{100 * low:.1f}–{100 * high:.1f}" in Page(to_html(ranking, {})).texts


def test_csv_and_markdown_keep_names_as_text(awkward):
    rows = list(csv.DictReader(io.StringIO(to_csv(awkward))))
    assert {"'=1+1", "<b>", "a_b%"} < {row["variant"] for row in rows}
    assert "'@d_1" in {row["dataset"] for row in rows}
    markdown = to_markdown(awkward)
    assert "<b>" not in markdown
    assert r"| \[x\]\|\*y\* † |" in markdown


def test_the_csv_ranks_as_its_source_did(paper, table):
    assert rank([table(to_csv(paper))]).metrics == paper.metrics


def test_latex_compiles(paper, awkward, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tall = ranking_of([[0.5]] * 70, [1] * 70)
    for ranking in (paper, tall, awkward):
        (tmp_path / "scores.tex").write_text(to_latex(ranking), encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "scores.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout
        assert not re.search("Overfull|too large", done.stdout)
    assert r"\textless{}b\textgreater{}" in to_latex(awkward)
    assert r"a\_b\%" in to_latex(awkward)


def test_a_report_is_refused_as_a_source_but_a_renamed_result_is_read(cli, run, tmp_path):
    folder = run("a", "x")
    (tmp_path / "ranking.json").write_text(cli("rank", folder, "--json")[1])
    status, _, err = cli("rank", tmp_path / "ranking.json")
    assert (status, "is a report, not a source" in err, "delete" in err) == (2, True, False)
    assert rank([shutil.copy(folder / "result.json", tmp_path / "kept.json")]).methods == ["a"]


def test_a_trade_off_must_beat_the_faster_ones_by_more_than_noise():
    quick = [0.6 + n / 100 for n in range(8)]
    lucky = [score + (0.02 if n % 2 else -0.01) for n, score in enumerate(quick)]
    ranking = ranking_of(
        [[score + 0.1 for score in quick], lucky, quick], [30, 2, 1], ["a", "b", "c"]
    )
    assert (ranking.candidates, ranking.trade_offs) == (["a", "b", "c"], ["c", "a"])
    assert (
        "are c (63.50 in 1.00 s) and a (73.50 in 30.00 s). This leaves out b," in ranking.verdict[1]
    )


def test_every_structured_metric_is_ranked_and_exported(run):
    names = "holder_f1", "target_f1", "expression_f1", "targeted_f1", "uf1", "lf1", "nsf1"
    for dataset in "xy":
        for method, sf1, others in [("a", 0.9, 0.1), ("b", 0.8, 0.2)]:
            metrics = {"sf1": sf1} | {name: others + n / 100 for n, name in enumerate(names)}
            for seed in range(1 + (dataset == "y")):
                folder = run(method, dataset, task="structured", metrics=metrics, seed=seed)
    ranking = rank([folder.parents[2]])
    assert [ranking.metrics[name].best for name in ("sf1", *names)] == [["a"]] + [["b"]] * 7
    assert (ranking.priority, "UF1" in str(ranking.verdict)) == (
        ["sf1", "seconds_per_epoch"],
        False,
    )
    assert "On UF1, b has" in str(rank([folder.parents[2]], priority=["uf1"]).verdict)
    first = next(csv.DictReader(io.StringIO(to_csv(ranking))))
    assert [float(first[name]) for name in names] == pytest.approx(np.arange(10, 17) / 100)
    latex = to_paper_latex(ranking)
    assert "Holder F1 & Target F1 & Expression F1 & Targeted F1 & UF1 & LF1 & NSF1 & SF1" in latex
    assert r"a & 10.00 & 11.00 & 12.00 & 13.00 & 14.00 & 15.00 & 16.00 & \textbf{90.00}" in latex
    one, two = (table.caption for table in paper_tables(ranking))
    assert one.startswith("One seed.") and "over 2 seeds" in two
    assert "The others have one seed" in scores_table(ranking, "sf1").caption
