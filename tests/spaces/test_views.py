import html
import json
import re
import shutil
import socket
from base64 import b64encode
from tempfile import gettempdir

import gradio as gr
import pytest
from huggingface_hub import get_session
from hypothesis import given
from hypothesis import strategies as st

from absahub import analyze
from absahub.contract.subject import Subject
from absahub.errors import AbsahubError
from absahub.inference import pipelines
from absahub.modeling import get_method
from absahub.ranking.sources.loading import SHIPPED
from absahub.spaces import offered_models
from absahub.spaces.analysis_tab import Request, report
from absahub.spaces.boards import BOTH, OURS, PAPERS, Boards, read_upload
from absahub.spaces.compare_tab import comparison, standing
from absahub.spaces.highlights import Mark, diagrams, runs
from absahub.spaces.leaderboard_tab import View
from absahub.spaces.leaderboard_tab import page as board_page
from absahub.spaces.model_tabs import classify, find_opinions
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.uploads import UploadedFile

LSTM = "lstm · sample-cafes"


def words_of(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


def test_it_opens_on_the_leaderboard_only_if_that_can_be_ranked(results, tmp_path, monkeypatch):
    def opening(leaderboard, given=()):
        monkeypatch.setitem(SHIPPED, "leaderboard", leaderboard)
        return next(iter(Boards(given, {}).scores))

    (tmp_path / "result.json").write_text("{")
    assert opening(results) == OURS
    assert opening(results, ["paper"]) == PAPERS
    assert opening(results, ["leaderboard", "paper"]) == BOTH
    for unfit in (tmp_path / "absent", tmp_path, results / "mams/cnn"):
        assert opening(unfit) == PAPERS


def test_our_figures_stand_beside_the_published_ones(results):
    boards = Boards([results], {})
    row = next(r for r in SHIPPED["paper"].read_text().split() if r.startswith("lstm,lap14,"))
    published = f"{100 * float(row.split(',')[2]):.2f}"
    table, plot, _ = board_page(boards, View(OURS, "aspect", "accuracy", ("lap14",), (), True))
    assert f"2.00 1 70.00 paper {published}" in words_of(table)
    points = json.loads(plot.plot)["data"]["values"]
    assert {(p["method"], p["score"], p["seconds"]) for p in points} == {
        ("ian", 90, 4),
        ("lstm", 70, 2),
        ("cnn", 50, 1),
    }
    both = boards.cells(BOTH, "aspect")
    assert f"lap14 70.00 {published}" in words_of(
        comparison(both, "lstm", "lstm (paper)", "accuracy")
    )
    assert "no comparable time" in comparison(both, "lstm", "lstm (paper)", "seconds_per_epoch")


def test_the_faster_method_is_ahead_on_time(results):
    page = comparison(
        Boards([results], {}).cells(OURS, "aspect"), "cnn", "ian", "seconds_per_epoch"
    )
    assert "cnn is ahead on 3" in page
    assert page.count('class="ahead"') == 3


def test_filters_that_leave_nothing_say_so():
    table, plot, _ = board_page(
        Boards(["paper"], {}), View(PAPERS, "aspect", "accuracy", (), ("x",))
    )
    assert "No result fits" in table
    assert plot is None


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.xlsx", ["PK"], "not a CSV or TSV"),
        ("a.csv", [""], "a.csv"),
        ("a.csv", ["x" * 64_001], "64,001 bytes"),
        ("a.csv", ["method,rest14", *(f"m{n},0.5" for n in range(21))], "21 methods"),
        ("a.csv", ["method,dataset,acc", *(f"m,d{n},0.5" for n in range(31))], "31 datasets"),
        ("a.csv", ["method,seed,d", *(f"m,{n},0.5" for n in range(1001))], "1,001 rows"),
        ("a.csv", ["method" + "".join(f",d{n}" for n in range(64)), "m" + ",1" * 64], "65 columns"),
        ("a.csv", ["method,rest14", "m" * 81 + ",0.5"], "81 characters"),
    ],
)
def test_uploads_are_bounded_and_errors_tell_no_path(name, lines, message):
    with pytest.raises(AbsahubError, match=message) as caught:
        read_upload(UploadedFile(name, "\n".join(lines).encode()))
    assert gettempdir() not in str(caught.value)


def test_an_upload_leaves_the_shared_results_and_their_intervals_alone(results):
    boards = Boards([results], {})
    before = list(boards.cells(OURS, "aspect"))
    upload = UploadedFile("a.csv", b"accuracy;rest14\nlstm;99,5\n")
    cells = boards.with_uploaded(OURS, "aspect", read_upload(upload))
    assert "lstm (your table) is in place 1 on accuracy" in words_of(
        standing(cells, "accuracy", {})
    )
    assert [cell for cell in cells if cell.intervals] == before == boards.cells(OURS, "aspect")
    assert "no scores of this task" in standing(before, "accuracy", {})


@pytest.fixture(scope="module")
def offered(models):
    return OfferedModels([models], trust_remote_code=False)


@pytest.mark.parametrize(
    ("text", "aspects", "chosen", "message"),
    [
        (" ", "tea", [LSTM], "Type a text"),
        ("tea " * 251, "tea", [LSTM], "over 1,000 characters"),
        ("tea", ",".join(map(str, range(21))), [LSTM], "at most 20 aspects"),
        ("tea", "tea", [], "from 1 to 3"),
        ("tea", "tea", list("abcd"), "from 1 to 3"),
        ("tea", " , ", [LSTM], "no tagger"),
        ("tea", "tea", ["<i>"], "&lt;i&gt;&#39; is not on offer"),
        ("tea", "tea", ["opinion-slots · sample-cafes"], "not on offer"),
    ],
)
def test_a_visitors_input_is_bounded(offered, text, aspects, chosen, message):
    assert message in classify(offered, text, aspects, chosen, None)


def test_aspects_over_the_limit_are_named_in_a_warning(offered):
    page = classify(offered, "tea " * 20 + "and cake", "cake, tea", [LSTM], None)
    assert page.count('class="finding"') == 20
    assert re.search(r'role="alert">[^<]*left out the last 1: cake\.', page)


def test_another_language_goes_to_the_multilingual_model():
    ready = OfferedModels(["ready-small"], trust_remote_code=False)
    text = "Das Essen war wunderbar, aber der Kellner war sehr unfreundlich."
    found = words_of(classify(ready, text, "Essen, Kellner", ["ready-small"], None))
    assert "Essen positive" in found and "Kellner negative" in found
    for page in (found, find_opinions(ready, text, "ready-small")):
        assert "ready-multilingual read it in place of ready-small." in page
    assert ready.for_language("aspect", "ready-small", "The soup was cold 😡") == "ready-small"


def test_a_visitor_cannot_name_a_checkpoint(offered, checkpoint, models):
    assert "not on offer" in classify(offered, "tea", "tea", [str(checkpoint)], None)
    assert "not on offer" in find_opinions(offered, "tea", str(models / "opinion-slots"))


@pytest.fixture
def loaded(monkeypatch):
    """The name of each checkpoint that is read from the disk."""
    names, load = [], pipelines.load_model
    monkeypatch.setattr(
        pipelines, "load_model", lambda c, **k: names.append(c.name) or load(c, **k)
    )
    return names


def test_every_file_and_tab_shares_one_copy_of_a_model(loaded, models, tmp_path):
    parser = shutil.copytree(models / "opinion-slots", tmp_path / "parser")
    offered = OfferedModels([parser], trust_remote_code=False)
    (name,) = offered.names("structured")
    for text in (b"The cake was dry.", b"Lovely tea."):
        picked = b64encode(b"text\n" + text).decode() + ":a.csv"
        page, _ = report(offered, analyze, lambda *_: 0, Request(picked, name, ["text"]))
        assert "Your report" in page
    assert 'class="word">tea' in find_opinions(offered, "tea", name)
    assert loaded == ["parser"]


def test_models_load_on_first_use_and_few_are_kept(loaded, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(offered_models, "MAX_LOADED", 2)
    offered = OfferedModels(
        [shutil.copytree(checkpoint, tmp_path / n) for n in "abc"], trust_remote_code=False
    )
    names = dict(zip("abc", offered.names("aspect"), strict=True))
    assert not loaded
    for key in "abacab":
        offered.run("aspect", names[key], {"text": "tea", "aspects": ["tea"]})
    assert loaded == list("abcb")

    (tmp_path / "c/model.safetensors").write_text("cut")
    page = classify(offered, "tea", "tea", [names["c"]], None)
    assert "could not be run" in page
    assert str(tmp_path) not in page


@given(st.text(max_size=20), st.lists(st.tuples(st.integers(0, 20), st.integers(1, 20))))
def test_marking_keeps_every_character_and_marks_the_covered_ones(text, pairs):
    spans = [{"start": a, "end": a + n} for a, n in pairs if a + n <= len(text)]
    marked = [(c, span is not None) for piece, span in runs(text, spans) for c in piece]
    covered = {index for span in spans for index in range(span["start"], span["end"])}
    assert marked == [(c, index in covered) for index, c in enumerate(text)]


def test_shared_broken_and_nested_spans_in_a_second_sentence():
    text = "Hello there. Tea not so hot"

    def at(*parts):
        return [{"start": text.index(part), "end": text.index(part) + len(part)} for part in parts]

    shared = {"holder": [], "target": at("Tea")}
    broken = shared | {"expression": at("not", "hot"), "polarity": "Negative"}
    nested = shared | {"expression": at("so hot"), "polarity": "Positive"}
    first, second = diagrams(text, [broken, nested])
    assert (first.opinions, first.arcs, second.words) == ([], [], ["Tea", "not", "so", "hot"])
    assert [(bar.left, bar.right, bar.label, lane) for bar, lane in second.bars] == [
        (1, 3, "target", 0),
        (3, 5, "negative", 0),
        (7, 9, "negative", 0),
        (5, 9, "positive", 1),
    ]
    assert second.arcs == [
        (Mark(2, 4, "target", "target", points_left=True), 0),
        (Mark(4, 8, "", "continued"), 0),
        (Mark(2, 7, "target", "target", points_left=True), 1),
    ]


def test_the_demo_serves_a_folders_results_and_models_on_loopback(cli, checkpoint, monkeypatch):
    seen = {}

    def look_and_stop(app):
        seen.update(host=app.server_name, page=get_session().get(f"{app.local_url}config").json())
        app.close()

    monkeypatch.setenv("GRADIO_SERVER_NAME", "localhost")  # only a Space may heed this
    monkeypatch.setattr(gr.Blocks, "block_thread", look_and_stop)
    status, out, _ = cli("demo", checkpoint)
    assert (status, seen["host"]) == (0, "127.0.0.1")
    assert out.startswith("http://127.0.0.1:")
    for text in ("atae-lstm · sample-cafes", "is the only method", "'ready'"):
        assert text in str(seen["page"])


def test_the_demos_mistakes(cli, results, checkpoint):
    assert "no checkpoint in or under" in cli("demo", "--checkpoint", results)[2]
    assert "no file or folder 'absent'" in cli("demo", "absent")[2]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("demo", checkpoint, "--port", taken.getsockname()[1])
    assert status == 2
    assert "Choose another --port" in err


def test_a_parser_of_quads_serves_every_tab(tmp_path):
    model = Subject(get_method("opinion-slots"), tmp_path, layout="paired").model
    opinion = {"holder": [], "target": [], "expression": [], "polarity": "positive"}
    model = model.extended_for([{"text": "Yum", "opinions": [opinion | {"category": "FOOD"}]}])
    model.save_pretrained(tmp_path / "quads")
    offered = OfferedModels([tmp_path / "quads"], trust_remote_code=False)
    read, text = pipelines.pipeline(tmp_path / "quads"), "Cold soup."
    for kind, request in {
        "structured": text,
        "aspect": {"text": text, "aspects": ["soup"]},
    }.items():
        assert offered.names(kind) == ["opinion-slots"]
        assert offered.run(kind, "opinion-slots", request) == read(request)
