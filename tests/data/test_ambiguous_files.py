"""Files that could be read in more than one way are read rightly, or refused with the remedy."""

import json

import pytest

from absahub import score
from absahub.dataset_scripts import dropped_counts, load_corpus, load_test_set, open_rows
from absahub.errors import AbsahubError
from absahub.tables import json_objects
from absahub.text.words import find_mentions

TWO = ["Nice tea.", "Cold soup."]
PUMPS = "The old pump was loud but the new pump is silent."


@pytest.fixture
def save(tmp_path):
    def write(content, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write


def texts(path, **options):
    rows = open_rows(path, **options)
    return [row.values[rows.roles["text"]] for row in rows.table.strict()]


@pytest.mark.parametrize(
    "lines",
    [
        ["id,Feedback,Type", "1,The soup was cold.,Complaint", "2,Nice tea.,Comment", "3,Rude,Tip"],
        ["Feedback,Type", "Cold soup,Complaint", "Nice tea,Comment", "Rude waiter,Complaint"],
        ["Feedback,Type", "Nice tea,Review", "Cold soup,Review"],
        ["Feedback,Type", "", "Cold soup,Tip", "", "Nice tea,Comment", "", "Rude,Tip"],
        ["Feedback", "The soup was cold.", "Comment", "Rude waiter."],
    ],
)
def test_a_value_that_is_a_known_name_makes_no_header(save, lines):
    path = save("\n".join(lines))
    with pytest.raises(AbsahubError, match=f"no text column.*: {lines[0].replace(',', ', ')}\\."):
        texts(path)
    assert len(texts(path, columns={"text": "Feedback"})) == len([*filter(None, lines[1:])])


@pytest.mark.parametrize(
    "title", ["Exported,2024-01-01", "Source,Survey\n", "Source:,Survey", "Reviews of the spring"]
)
def test_a_title_as_wide_as_the_header_is_still_skipped(save, title):
    assert texts(save(f"{title}\nid,text\n1,Nice tea.\n2,Cold soup.")) == TWO


def test_quotes_that_pair_up_across_rows(save, caplog):
    assert len(texts(save('id,text\n1,"Good, cheap\nand warm, too"\n2,Nice tea'))) == 2
    assert not caplog.messages
    found = texts(save('id,text\n1,"Best soup\n2,Rude waiter\n3,Only 9"\n4,Nice tea'))
    assert found == ["Best soup\n2,Rude waiter\n3,Only 9", "Nice tea"]
    assert "row 2: a quoted cell of 3 lines seems to hold other rows" in caplog.text


def test_a_quote_that_is_never_closed_stops_the_file(save):
    with pytest.raises(AbsahubError, match=r"opens on line 3 is not closed"):
        list(open_rows(save('id,text\n1,Fine\n2,"Best soup\n3,Rude waiter\n')))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Суп был холодный.", "cp1251"),
        ("Zupa była zimna, obsługa zła.", "cp1250"),
        ("Η σούπα ήταν κρύα", "cp1253"),
        ("Odamız temizdi, kahvaltı harikaydı, teşekkürler.", "cp1254"),
        ("スープが冷たい", "shift_jis"),
        ("The café was cold, and so was the crème brûlée.", "mac_roman"),
    ],
)
def test_other_code_pages_are_refused_until_they_are_named(save, text, encoding):
    for name, content in {
        "t.csv": f'text\n"{text}"\n',
        "t.jsonl": f'{{"text": "{text}"}}',
        "t.xml": f"<sentences><sentence><text>{text}</text></sentence></sentences>",
        "t.raw": f"$T$\n{text}\n1\n",
    }.items():
        path = save(content, name, encoding)
        assert texts(path, encoding=encoding) == [text]
    with pytest.raises(AbsahubError, match=r"line 2: .*--encoding"):
        texts(save(f'text\n"{text}"\n', encoding=encoding))


@pytest.mark.parametrize(
    "text", ["café", "It’s £5 – great…", "Schöne Größe", "¡Qué niño!", "Hyvää päivää", "Não há"]
)
def test_windows_1252_needs_no_option(save, text):
    assert texts(save(f"text\n{text}\n", encoding="cp1252")) == [text]


def test_a_mark_outranks_the_option_and_a_wrong_option_is_refused(save):
    assert texts(save("text\nСуп", encoding="utf-16"), encoding="cp1251") == ["Суп"]
    assert texts(save("text\nsoup", encoding="utf-16-be"), encoding="utf-16") == ["soup"]
    for encoding, message in (("russian", "is unknown"), ("zip", "unknown"), ("utf-8", "line 2")):
        with pytest.raises(AbsahubError, match=message):
            texts(save("text\nСуп", encoding="cp1251"), encoding=encoding)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "content",
    [
        TWO,
        {"reviews": TWO},
        {"reviews": [{"text": text} for text in TWO]},
        {
            "n": 1.25e10,
            "tags": ["a"],
            "data": [{"text": t, "n": float("nan")} for t in TWO],
            "z": {},
        },
    ],
)
def test_json_lists_bare_or_wrapped(save, content, indent, monkeypatch):
    path = save(json.dumps(content, indent=indent), "t.json")
    for chunk in (*range(3, 20), 1000):  # a value may be cut anywhere
        monkeypatch.setattr(json_objects, "_CHUNK", chunk)
        assert texts(path) == TWO


@pytest.mark.parametrize(
    "content",
    [
        {"text": dict(enumerate(TWO))},
        {"text": TWO, "stars": [5, 1]},
        {"columns": ["text"], "index": [0, 1], "data": [[text] for text in TWO]},
        {"old": [{"text": "a"}], "new": [{"text": "b"}]},
    ],
)
def test_json_that_is_no_list_of_rows(save, content):
    with pytest.raises(AbsahubError, match='orient="records"'):
        texts(save(json.dumps(content), "t.json"))


def test_a_lone_row_with_a_list_is_no_wrapper(save):
    row = {"text": "Nice tea.", "aspects": [{"aspect": "tea", "label": "positive"}]}
    assert texts(save(json.dumps(row), "t.json")) == ["Nice tea."]


@pytest.mark.parametrize(
    "lines",
    [
        ["The soup was lovely.", "The waiter was rude.", "Great coffee.", "Cold tea."],
        ["Good, cheap", '"Fresh', "Slow, cold", 'All of 9"'],
        ["The soup was lovely.", "Comment", "Bad; cold"],
    ],
)
def test_one_review_a_line(save, lines):
    assert texts(save("\r\n".join(lines), "t.txt")) == lines


def test_a_txt_table_keeps_its_header(save):
    assert texts(save("review\nNice tea.\nCold soup.", "t.txt")) == TWO
    with pytest.raises(AbsahubError, match="columns are: id, Feedback"):
        texts(save("id\tFeedback\n1\tNice tea.", "t.txt"))


def test_a_repeated_column_is_kept_unless_it_has_a_role(save):
    (row,) = open_rows(save("text,note,note,note_2\nNice tea.,a,b,c"))
    assert row.values == {"text": "Nice tea.", "note": "a", "note_3": "b", "note_2": "c"}
    with pytest.raises(AbsahubError, match="several columns are named 'text'"):
        open_rows(save("text,text\na,b"))


@pytest.mark.parametrize(
    ("header", "cells", "roles"),
    [
        ("From,To", "ann@example.com,shop", {}),
        ("Start,End", "2024-01-02,2024-01-05", {}),
        ("From,To", "+447700900123,5", {}),
        ("From,To", "5,8", {"start": "From", "end": "To"}),
    ],
)
def test_only_numbers_are_offsets(save, header, cells, roles):
    rows = open_rows(save(f"text,aspect,{header}\nNice tea.,tea,{cells}"))
    assert rows.roles == {"text": "text", "aspect": "aspect", **roles}


def test_setfits_ordinal_counts_from_0(save):
    rows = f"text,span,label,ordinal\n{PUMPS},pump,positive,1\n"
    assert load_test_set(save(rows))[0]["aspects"] == [{"start": 34, "end": 38, "label": 0}]
    with pytest.raises(AbsahubError, match="row 2: the ordinal is 2, but the text has 2"):
        load_test_set(save(rows.replace(",1", ",2")))


@pytest.mark.parametrize(
    ("text", "aspect", "span"),
    [
        ("Good bat\xadte\xadry life", "battery life", (5, 19)),
        ("Good battery", "bat\xadtery", (5, 12)),
        ("Good bat\u2060tery", "Battery", (5, 13)),
    ],
)
def test_a_soft_hyphen_hides_no_aspect(text, aspect, span):
    assert [(s["start"], s["end"]) for s in find_mentions(text, aspect)] == [span]


def test_a_stray_label_is_pointed_out(save, caplog):
    labels = ["positive", "negative"] * 5
    rows = ["text,aspect,label", *(f"Tea {n},tea,{label}" for n, label in enumerate(labels))]
    load_test_set(save("\n".join(rows)))
    assert not caplog.messages
    load_test_set(save("\n".join([*rows, "My tea,tea,postive", "A tea,tea,dunno"])))
    assert "row 12: the label 'postive'" in caplog.text and "mean 'positive'?" in caplog.text
    assert "row 13: the label 'dunno'" in caplog.text


def sentences(noun, *polarities):
    roles = {"Source": [[], []], "Target": [[noun], [f"5:{5 + len(noun)}"]]}
    roles["Polar_expression"] = [["Good"], ["0:4"]]
    opinions = [{**roles, "Polarity": polarity} for polarity in polarities]
    items = [{"sent_id": noun, "text": f"Good {noun} .", "opinions": opinions}]
    return json.dumps(items, ensure_ascii=False)


def test_opinions_that_are_missing_or_have_no_polarity(save, tmp_path):
    save(sentences("lens", "Positive", None), "train.json")
    save(sentences("dial", "Positive"), "test.json")
    save(sentences("grip"), "dev.json")
    with pytest.raises(AbsahubError, match="no labelled opinions in its validation split"):
        load_corpus(tmp_path)
    save(sentences("grip", "Positive"), "dev.json")
    dropped = dropped_counts(load_corpus(tmp_path))
    assert dropped["train"] == {"opinions with no polarity (but are scored)": 1}


def test_score_says_what_does_not_apply_and_takes_both_encodings(save, cli):
    path = save(sentences("холодильник", "Positive"), "gold.json", "cp1251")
    _, out, _ = cli("score", path, path, "--encoding", "head-final", "--encoding", "cp1251")
    shown = {name: rest for name, *rest in map(str.split, out.splitlines())}
    assert (shown["holder_f1"], shown["lf1"]) == (["n/a"], ["100.00%", "head-final"])
    assert score(path, path, text_encoding="cp1251").not_applicable == ["holder_f1"]


@pytest.mark.parametrize("layout", ["{}\n{}", "[{},\n{}]", '{{"reviews": [\n{},\n{}\n]}}'])
def test_json_with_nan_and_raw_tabs(save, layout):
    row = '{"text": "Nice\ttea.", "stars": NaN}'
    assert texts(save(layout.format(row, row), "t.json")) == ["Nice\ttea."] * 2
