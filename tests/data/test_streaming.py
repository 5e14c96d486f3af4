import tracemalloc

import pytest

from absahub.dataset_scripts import open_rows

SENTENCE = (
    '<sentence><text>Hot tea, cold pie</text><aspectTerm term="tea" from="4" to="7"/>'
    '<aspectTerm term="pie" from="14" to="17" polarity="conflict"/></sentence>'
)
FILES = {
    "a.csv": 'Shop,Review,Term,From\n7,"Hot tea, cold pie",tea,4\n7,"Hot tea, cold pie",pie,14\n',
    "a.xml": f"<sentences>{SENTENCE}</sentences>",
    "a.raw": "Hot $T$, cold pie\ntea\n?\nHot tea, cold $T$\npie\n?\n",
    "a.jsonl": '{"text": "Hot tea, cold pie", "label": "mine", '
    '"aspects": [{"start": 4, "end": 7}, {"aspect": "pie", "start": 14}]}',
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_a_row_for_each_aspect(write, name):
    rows = open_rows(write(name, FILES[name]))
    found = [[str(row.values[rows.roles[r]]) for r in ("text", "aspect", "start")] for row in rows]
    assert found == [["Hot tea, cold pie", "tea", "4"], ["Hot tea, cold pie", "pie", "14"]]
    assert all(list(row.values) == rows.columns and not row.problem for row in rows)


def test_own_columns_are_kept(write):
    assert open_rows(write("a.csv", FILES["a.csv"])).columns == ["Shop", "Review", "Term", "From"]
    rows = open_rows(write("a.jsonl", FILES["a.jsonl"]))
    assert [row.values["label"] for row in rows] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["a.xml", "a.jsonl"])
def test_a_row_for_each_sentence(write, name):
    rows = open_rows(write(name, FILES[name]), by_aspect=False)
    assert [row.values["text"] for row in rows] == ["Hot tea, cold pie"]
    assert "aspect" not in rows.roles


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", "<s><sentence/><sentence><text>Fine</text></sentence></s>"),
        ("a.jsonl", '{"text": "Odd", "aspects": [{}]}\n{"text": "Fine", "aspects": []}'),
    ],
)
def test_a_bad_row_neither_stops_the_stream_nor_vanishes(write, name, content):
    bad, good = open_rows(write(name, content))
    assert bad.problem and not good.problem
    assert (good.number, good.values["text"], good.values["aspect"]) == (2, "Fine", None)


def test_xml_is_read_in_flat_memory(write):
    def peak(count):
        path = write("a.xml", f"<Reviews>{f'<Review>{SENTENCE}</Review>' * count}</Reviews>")
        tracemalloc.start()
        try:
            assert sum(1 for _ in open_rows(path)) == 2 * count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.5 * peak(1000)
