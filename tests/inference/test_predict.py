import datetime
import json
import unicodedata
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

import absahub
from absahub.contract.structured import SENTENCES
from absahub.dataset_scripts import read_semeval_json, write_semeval_json
from absahub.inference.chunks import CHUNK_ROWS, ROWS_TOGETHER, chunks, outcomes_of
from absahub.tables import Row


@pytest.fixture
def predict(cli):
    def run(*arguments):
        status, out, err = cli("predict", *arguments)
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    return run


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def json_lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_row_keeps_its_columns_and_gains_the_pipelines_finding(predict, classifier, write_csv):
    text = "The wine list was cold."
    header = ("id", "Review", "aspect", "Label", "input_Label")
    [row] = predict(classifier, write_csv(header, ("007", text, "Wine List", "NA", "x")))
    [finding] = absahub.pipeline(classifier)({"text": text, "aspects": ["Wine List"]})
    assert (finding["start"], finding["end"], finding["label"]) == (4, 13, "negative")
    own = {"id": "007", "Review": text, "input_aspect": "Wine List"}
    own |= {"input_input_Label": "NA", "input_Label": "x"}
    assert row == own | finding | {"window": None, "problem": None}


def test_int8_finds_the_same_with_slightly_other_scores(predict, tagger, write_csv):
    file = write_csv(["text"], ["The soup was great."])
    [exact], [rounded] = (predict(tagger, file, *flag)[0]["aspects"] for flag in ([], ["--int8"]))
    assert (rounded["aspect"], rounded["label"]) == ("soup", "positive")
    assert 0 < abs(rounded["score"] - exact["score"]) < 0.05


def test_bad_rows_get_a_status_and_are_counted(cli, classifier, tmp_path):
    text = "The soup was great."
    cases = [
        ({"text": text, "aspect": "soup", "start": 4}, "ok"),
        ({"text": " \u200b", "aspect": "soup"}, "blank_text"),
        ({"text": ""}, "blank_text"),
        ({"text": text, "aspect": "sou"}, "not_found"),
        ({"text": text, "aspect": ""}, "not_found"),
        ({"text": text, "aspect": "soup", "start": 5}, "bad_offsets"),
        ({"text": text, "aspect": "soup", "start": -15}, "bad_offsets"),
        ({"text": text, "aspect": "soup", "start": "fourth"}, "bad_offsets"),
        ({"text": "soup " * 40_001, "aspect": "soup"}, "too_long"),
        ({"text": [text], "aspect": "soup"}, "malformed"),
        ({"text": text, "aspect": {"a": 1}}, "malformed"),
        ("no object", "malformed"),
        ({"text": text, "aspect": "soup"}, "ok"),
    ]
    file = json_lines(tmp_path / "in.jsonl", *(record for record, _ in cases))
    status, out, err = cli("predict", classifier, file)
    rows = [json.loads(line) for line in out.splitlines()]
    assert (status, [row["status"] for row in rows]) == (0, [status for _, status in cases])
    assert [row["label"] for row in rows] == ["positive", *[None] * 11, "positive"]
    assert all(row["problem"].startswith(f"row {n}: ") for n, row in enumerate(rows[1:-1], 2))
    assert "no object" in rows[11]["problem"]
    assert (
        "13 rows: 3 bad_offsets, 3 malformed, 2 ok, 2 blank_text, 2 not_found, 1 too_long." in err
    )


def test_a_row_that_the_model_refuses_spoils_no_other():
    def work(texts):
        if any(item.text == "bad" for item in texts):
            raise absahub.AbsahubError("No.")
        return [{"status": "ok", "echo": item.text} for item in texts]

    rows = [Row(number, {"t": text}) for number, text in enumerate(["a", "b", "bad", "c", "d"])]
    outcomes = outcomes_of(rows, "t", work)
    assert outcomes.pop(2) == {"status": "refused", "problem": "row 2: No."}
    assert [outcome["echo"] for outcome in outcomes] == list("abcd")


def test_chunks_keep_a_texts_rows_together_but_stay_bounded():
    def sizes(texts):
        return [len(chunk) for chunk in chunks((Row(0, {"t": t}) for t in texts), "t")]

    assert sizes([*range(CHUNK_ROWS - 1), "a", "a", "a", "b"]) == [CHUNK_ROWS + 2, 1]
    assert max(sizes(["a"] * 5000)) <= CHUNK_ROWS + ROWS_TOGETHER
    assert sizes(letter * 60_000 for letter in "abcde") == [2, 2, 1]


def test_every_input_format_gives_the_same_findings(predict, classifier, write_csv, tmp_path):
    pairs = [("The soup was great.", "soup"), ("The room was cold.", "room")]
    records = [{"text": text, "aspect": aspect} for text, aspect in pairs]
    book = openpyxl.Workbook()
    for row in [("text", "aspect"), *pairs]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    parquet.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(records))
    json_lines(tmp_path / "a.jsonl", *({"text": t, "aspects": [a]} for t, a in pairs))
    (tmp_path / "a.raw").write_text("".join(f"{t.replace(a, '$T$')}\n{a}\n0\n" for t, a in pairs))
    sentence = '<sentence><text>{}</text><aspectTerm term="{}" from="4" to="8"/></sentence>'
    (tmp_path / "a.xml").write_text(f"<s>{''.join(sentence.format(*p) for p in pairs)}</s>")
    write_csv(("text", "aspect"), *pairs, name="a.tsv", delimiter="\t")
    untidy = [("Export",), (), ("text", " ASPECT "), pairs[0], ("", ""), pairs[1]]
    write_csv(*untidy, name="a.csv", encoding="utf-16", delimiter=";")

    fields = ("text", "aspect", "start", "end", "label", "scores")
    found = [pick(predict(classifier, file), *fields) for file in tmp_path.glob("a.*")]
    assert [row[2:5] for row in found[0]] == [(4, 8, "positive"), (4, 8, "negative")]
    assert found == [found[0]] * 8


def test_offsets_survive_what_saving_does_to_a_text(predict, classifier, write_csv):
    text = "Café, thé\nthe soup"
    saved = [text, unicodedata.normalize("NFD", text), text.replace("\n", "\r\n")]
    file = write_csv(("text", "aspect", "start", "end"), *((t, "soup", 14, 18) for t in saved))
    assert pick(predict(classifier, file), "start", "end") == [(14, 18), (16, 20), (15, 19)]


def test_a_text_with_too_many_aspects_is_one_refused_row(predict, classifier, tmp_path):
    records = ({"text": "soup", "aspects": ["soup"] * count} for count in (1001, 70))
    rows = predict(classifier, json_lines(tmp_path / "in.jsonl", *records))
    assert [row["status"] for row in rows] == ["malformed", *["ok"] * 70]
    assert "1,000" in rows[0]["problem"]


def test_csv_holds_no_formula(predict, classifier, write_csv, read_csv, tmp_path):
    file = write_csv(("text", "aspect", "=1+1"), ("=SUM(1) soup\nagain", "soup", "-5"))
    predict(classifier, file, "--output", tmp_path / "out.csv")
    [row] = read_csv(tmp_path / "out.csv")
    assert pick([row], "text", "'=1+1", "start") == [("'=SUM(1) soup\nagain", "-5", "8")]
    assert float(row["score_neutral"]) == json.loads(row["scores"])["neutral"]


def test_parquet_keeps_its_types_and_json_stays_valid(predict, classifier, tmp_path):
    table = pa.table(
        {
            "text": ["The soup was cold.\u2028", None],
            "aspect": ["soup", "soup"],
            "day": [datetime.date(2024, 2, 1), None],
            "price": [Decimal("1.10"), None],
            "stars": pa.array([None, 3], pa.int8()),
            "weight": [float("inf"), 0.5],
            "tags": [["a"], []],
        }
    )
    parquet.write_table(table, file := tmp_path / "in.parquet")
    predict(classifier, file, "--output", tmp_path / "out.parquet")
    written, kept = parquet.read_table(tmp_path / "out.parquet"), table.drop_columns("aspect")
    assert written.select(kept.column_names).equals(kept)
    rows = predict(classifier, file)
    assert pick(written.to_pylist(), "scores", "status") == pick(rows, "scores", "status")
    assert pick(rows, "day", "price", "weight")[0] == ("2024-02-01", "1.10", None)


def test_parquet_takes_a_column_that_changes_type_late(predict, tagger, tmp_path):
    first = {"text": "", "mixed": 1, "number": 1, "id": 2**60 + 1, "late": None}
    last = {"text": "The soup was cold.", "mixed": "x", "number": 0.5, "id": 1, "late": True}
    file = json_lines(tmp_path / "in.jsonl", *[first] * 2100, last)
    predict(tagger, file, "--output", tmp_path / "out.parquet")
    rows = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert pick(rows[-2:], "mixed", "number", "id", "late") == [
        ("1", 1.0, 2**60 + 1, None),
        ("x", 0.5, 1, True),
    ]
    assert pick(rows[-1]["aspects"], "aspect", "label") == [("soup", "negative")]


def test_a_tagger_gives_each_row_its_list(predict, tagger, write_csv):
    texts = ["The soup was great. The wine list was cold.", "", "We sat at a table."]
    rows = predict(tagger, write_csv(("text",), *zip(texts)))
    assert pick(rows, "text", "status") == list(zip(texts, ["ok", "blank_text", "ok"], strict=True))
    found = pick(rows[0]["aspects"], "aspect", "start", "end", "label")
    assert found == [("soup", 4, 8, "positive"), ("wine list", 24, 33, "negative")]
    assert (rows[1]["aspects"], rows[2]["aspects"]) == (None, [])


def test_a_structured_model_writes_opinions_and_a_submission(predict, structured, tmp_path):
    gold = [{"id": f"s-{n}", **SENTENCES[n]} for n in (1, 2, 4)]
    gold.append({"id": "blank", "text": "", "opinions": []})
    write_semeval_json([s | {"opinions": []} for s in gold], file := tmp_path / "test.json")
    predict(structured, file, "--output", tmp_path / "predictions.json")
    assert read_semeval_json(tmp_path / "predictions.json") == gold

    predict(structured, file, "--output", tmp_path / "out.parquet")
    [opinion] = parquet.read_table(tmp_path / "out.parquet").to_pylist()[0]["opinions"]
    assert opinion["target"] == [{"start": 0, "end": 13, "text": "The wine list"}]
    assert predict(structured, file)[0]["opinions"] == [opinion]


def test_a_header_alone_gives_an_empty_table(predict, classifier, write_csv, tmp_path):
    predict(classifier, write_csv(("text", "aspect")), "--output", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").num_rows == 0


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("text\nsoup", [], "no aspect column"),
        ("a,b\n1,2", [], "no text column"),
        ("text,aspect\nsoup,soup", ["--output", "out.xlsx"], "End it with .jsonl"),
        ("text,aspect\nsoup,soup", ["--output", "out.json"], "needs a structured checkpoint"),
        ("text,aspect\nsoup,soup", ["--output", "in.txt/out.csv"], "is a file, not a folder"),
        ("text,aspect\nsoup,soup", ["--batch-size", "0"], "1 or more"),
        ("$T$\nsoup\n0\n" * 600 + "stray", [], "line 1801"),
    ],
    ids=range(7),
)
def test_mistakes_stop_it_before_any_output(
    cli, classifier, tmp_path, monkeypatch, content, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(content)
    status, out, err = cli("predict", classifier, "in.txt", *arguments)
    assert (status, out, message in err) == (2, "", True), err
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]
