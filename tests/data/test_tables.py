import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from absahub.errors import AbsahubError
from absahub.tables import open_table, open_text, spreadsheet_safe

GRID = [["text", "label"], ['Café “ok”, a 5" cup;\nwarm', "NA"], ["007", "pos"]]
ROWS = [dict(zip(GRID[0], cells, strict=True)) for cells in GRID[1:]]


def delimited(grid, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **options).writerows(grid)
    return buffer.getvalue()


def values(table):
    return [row.values for row in table.strict()]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="t.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def workbook(*grids, edit=lambda xml: xml):
    from openpyxl import Workbook

    book, plain, edited = Workbook(), io.BytesIO(), io.BytesIO()
    for grid in grids:
        sheet = book.create_sheet()
        for cells in grid:
            sheet.append(cells)
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if "sheet2" in name else old.read(name))
    return edited.getvalue()


@pytest.mark.parametrize("expect", [(), ["text"]])
@pytest.mark.parametrize(
    "content",
    [
        *(delimited(GRID).encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        *(delimited(GRID, delimiter=delimiter) for delimiter in ";\t|"),
        "sep=;\n" + delimited(GRID, delimiter=";"),
        "Text\n" + delimited(GRID),
        "Reviews, spring\n\n" + delimited(GRID, delimiter=";"),
        "Reviews,\n,\n" + delimited([GRID[0], [], GRID[1], ["", " "], GRID[2]]),
        delimited([["", *cells, ""] for cells in GRID]),
        delimited([[" text ", "label "], *GRID[1:]]),
    ],
)
def test_files_as_people_save_them(save, content, expect):
    assert values(open_table(save(content), expect=expect)) == ROWS


cells = st.text(st.sampled_from('",;\t\r\n a') | st.characters(codec="utf-8", min_codepoint=1))
pairs = st.lists(st.tuples(cells, st.sampled_from(["pos", "NA", "007"])), min_size=1, max_size=5)


@given(pairs, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]), st.booleans())
def test_any_csv_is_read_back(save, rows, delimiter, encoding, titled):
    text = "A title\n" * titled + delimited([GRID[0], *rows], delimiter=delimiter)
    table = open_table(save(text.encode(encoding)), expect=["text"])
    found = [(row.number, tuple(row.values.values())) for row in table.strict()]
    assert found == list(enumerate(rows, 2 + titled))


@given(pairs, st.booleans(), st.booleans())
def test_any_json_is_read_back(save, rows, as_list, escaped):
    objects = [{"text": text, "label": label} for text, label in rows]
    items = [json.dumps(item, ensure_ascii=escaped) for item in objects]
    text = f"[{','.join(items)}]" if as_list else "\n".join(items)
    assert values(open_table(save(text, "t.json"))) == objects


@given(st.binary() | st.text('",;\t\r\n a[]{}:1').map(str.encode), st.sampled_from(["csv", "json"]))
def test_any_bytes_give_rows_or_a_message(save, content, suffix):
    path = save(content, f"t.{suffix}")
    try:
        table = open_table(path)
        assert all(list(row.values) == table.columns for row in table)
    except AbsahubError as error:
        assert str(path) in str(error)


def test_one_column_keeps_its_commas_and_quotes(save):
    texts = ["Good, cheap", '"Fresh", they said', "Slow, cold"]
    table = open_table(save("\n".join(["Review", *texts])), expect=["review"])
    assert values(table) == [{"Review": text} for text in texts]


def test_wide_scores_with_decimal_commas_and_an_empty_corner(save):
    table = open_table(save(";rest14;lap14\nlstm;0,81;0,7\nian;0,8;0,72\n"), expect=["method"])
    assert values(table)[0] == {"column_1": "lstm", "rest14": "0,81", "lap14": "0,7"}


@pytest.mark.parametrize(
    "texts",
    [
        ['"Great" they said', '"Fine"', '"never closed'],
        ['"It is big', "ok", 'all of 15"'],
        ['a 5"" cup', '"never closed', "ok"],
    ],
)
def test_stray_quotes_in_tsv_are_text(save, texts):
    path = save("text\tlabel\n" + "".join(f"{text}\tpos\n" for text in texts), "t.tsv")
    assert [row["text"] for row in values(open_table(path))] == texts


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("t.csv", "good, cheap,pos", "cell 3 holds 'pos'"),
        ("t.csv", '"Great" they said,pos', "text after its closing quote"),
        ("t.csv", "text,label", "repeats the header"),
        pytest.param("t.csv", "x" * 5_000_001, "longer than", id="huge"),
        ("t.jsonl", '{"text": "cut', "not valid JSON"),
        ("t.jsonl", "[1]", "not an object"),
        ("t.jsonl", '{"text": 1, "text": 2}', "twice"),
        ("t.jsonl", r'{"text": "\ud83d"}', "half of a character"),
        pytest.param("t.jsonl", "[" * 100_000, "nested", id="runaway"),
        pytest.param("t.jsonl", '{"a":' * 200 + "1" + "}" * 200, "nested", id="deep"),
    ],
)
def test_a_malformed_row_is_kept_and_spares_the_rest(save, name, line, cause):
    before = "text,label\na,pos\n" if name == "t.csv" else '\n{"text": "a"}\n'
    after = '\nb,neg\n"c",neg\n' if name == "t.csv" else '\n{"text": "b"}\n{"text": "c"}'
    table = open_table(save(before + line + after, name), expect=["text"])
    first, bad, *rest = table
    assert [row.values["text"] for row in (first, *rest)] == ["a", "b", "c"]
    assert (bad.number, bad.raw) == (3, line)
    with pytest.raises(AbsahubError, match=f"{name}, row 3: .*{cause}"):
        values(table)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "text\ncafé\n".encode() + b"caf\xe9\n", "line 3: .* not UTF-8"),
        ("t.json", '[{"a": 1}, {"a": 2}', "row 3: .*cut short"),
        ("t.json", '[{"a": 1}, {"a" 2}]', "row 2: .*not valid JSON"),
        ("t.json", '[{"a": 1}][{"a": 2}]', "follows the end"),
        ("t.json", '{\n"rows": []\n}', "list of objects"),
        pytest.param("t.json", "[" * 100_000, "row 1: .*nested", id="runaway"),
        ("t.xlsx", "text\na", "cannot be read as xlsx"),
        ("t.parquet", "text\na", "cannot be read as Parquet"),
        ("t.xls", "text\na", "Save it as .csv"),
    ],
)
def test_unreadable_files_are_refused(save, name, content, message):
    with pytest.raises(AbsahubError, match=f"{name}.*{message}"):
        open_table(save(content, name))


def test_tsv_with_a_quoted_line_break_in_its_middle_column(save):
    table = open_table(save('id\ttext\tlabel\n1\t"a\nb"\tpos\n', "t.tsv"))
    assert values(table) == [{"id": "1", "text": "a\nb", "label": "pos"}]


def test_short_rows_are_padded_with_one_warning(save, caplog):
    table = open_table(save("text,label\na,pos\nb\nc\n"), expect=["text"])
    assert [row["label"] for row in values(table)] == ["pos", "", ""]
    assert ["row 3: it has fewer cells" in message for message in caplog.messages] == [True]


def test_an_expected_word_in_a_title_or_a_text_is_not_the_header(save):
    titled = save("Text, March\ntext,aspect,label\na,b,c\nd,e,f\n")
    assert open_table(titled, expect=["text", "aspect"]).columns == ["text", "aspect", "label"]
    texts = save("review\nGood, review\nBad, cold\nSlow, rude\n")
    assert open_table(texts, expect=["review"]).columns == ["review"]


def test_find_column(save):
    table = open_table(save("Aspect Term,review-text,ID,id\na,b,c,d"))
    assert table.find_column("text", "review_text", "aspectterm") == "review-text"
    assert table.find_column("label") is None
    with pytest.raises(AbsahubError, match="'ID' and 'id'"):
        table.find_column("id")


def test_json_columns_come_from_every_object(save):
    table = open_table(save('{"a": 0}\n{}\n{"b": [1]}', "t.jsonl"))
    assert values(table) == [{"a": 0, "b": None}, {"a": None, "b": [1]}]


def test_parquet_keeps_types(save):
    import pyarrow.json
    import pyarrow.parquet

    path = save("", "t.parquet")
    pyarrow.parquet.write_table(pyarrow.json.read_json(io.BytesIO(b'{"a ": "007", "n": 7}')), path)
    assert values(open_table(path)) == [{"a": "007", "n": 7}]


def test_xlsx_finds_the_sheet_and_reads_formulas_by_their_results(save):
    grid = [["Export"], [], ["text", "n"], ["007", 7], ["a", "=1+1"], ["b", "=2+2"]]

    def edit(xml):
        xml = xml.replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
        return xml.replace(b"1+1</f><v>", b"1+1</f><v>2").replace(b"A1:B6", b"A1:A1")

    path = save(workbook(grid, edit=edit), "t.xlsx")
    plain, computed, unsaved = open_table(path)
    assert (plain.number, plain.values, computed.values["n"]) == (4, {"text": "007", "n": 7}, 2)
    assert "B6 is a formula" in unsaved.problem
    assert values(open_table(save(workbook([["Notes"]], GRID), "t.xlsx"), expect=["text"])) == ROWS


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda xml: xml + b" " * 21_000_000, "unpacks to"),
        (lambda xml: b'<!DOCTYPE x [<!ENTITY a "aa">]>' + xml, "EntitiesForbidden"),
    ],
)
def test_xlsx_bombs_are_refused(save, edit, message):
    with pytest.raises(AbsahubError, match=message):
        open_table(save(workbook(GRID, edit=edit), "t.xlsx"))


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_memory_stays_flat(save, name):
    def peak(count):
        rows = [{"text": "word " * 200}] * count
        text = json.dumps(rows) if name == "t.json" else "text\n" + ("word " * 200 + "\n") * count
        path = save(text, name)
        tracemalloc.start()
        assert sum(1 for _ in open_table(path)) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(3000) < 1.2 * peak(300)


def test_open_text(save, tmp_path):
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        with open_text(save("“é”\r\nb".encode(encoding))) as file:
            assert file.read() == "“é”\nb"
    with pytest.raises(AbsahubError, match="No such file"):
        open_text(tmp_path / "absent.txt")


def test_spreadsheet_safe():
    for formula in ("=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t1", "-1\n"):
        assert spreadsheet_safe(formula) == "'" + formula
    for harmless in ("-1", "-0.5", "-1e-3", "a=b", "", -2, None):
        assert spreadsheet_safe(harmless) == harmless


def test_import_is_light():
    code = "import sys, absahub.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "datasets", "pandas", "pyarrow", "openpyxl"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "text\ncafé\n"),
        ("t.jsonl", '{"text": "café"}\n'),
        ("t.json", '{"reviews": ["café"]}'),
    ],
)
def test_gzip(save, name, text):
    packed = gzip.compress(text.encode())
    assert values(open_table(save(packed, f"{name}.gz"))) == [{"text": "café"}]
    for damaged in (packed[:-12], text):
        with pytest.raises(AbsahubError, match="cannot be unpacked as gzip"):
            open_table(save(damaged, f"{name}.gz"))


QUALTRICS = [
    "StartDate,ResponseId,Q2",
    "Start Date,Response ID,Comment",
    '"{""ImportId"":""startDate""}","{""ImportId"":""_recordId""}","{""ImportId"":""QID2""}"',
]


@pytest.mark.parametrize("headings", [QUALTRICS, QUALTRICS[:2], QUALTRICS[::2]])
def test_the_further_headings_of_qualtrics_are_no_rows(save, headings):
    path = save("\n".join([*headings, "2025-02-03,R_1,Late.", "2025-02-04,R_2,Fair."]))
    rows = open_table(path, expect=["Q2", "comment"])
    assert [(row.number, row.values["Q2"]) for row in rows] == [
        (len(headings) + 1, "Late."),
        (len(headings) + 2, "Fair."),
    ]


def test_the_answer_options_of_surveymonkey_name_its_columns(save):
    text = "Respondent ID,Collector ID,Why?,Shops,\n,,Open-Ended Response,North,South\n"
    text += "1,7,Late.,,South"
    expected = {"Respondent ID": "1", "Collector ID": "7", "Why?": "Late.", "Shops": ""}
    assert values(open_table(save(text), expect=["Why?"])) == [
        expected | {"Shops - South": "South"}
    ]
