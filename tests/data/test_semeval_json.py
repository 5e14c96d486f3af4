import json

import pytest

from absahub.dataset_scripts import load_test_set, read_semeval_json, write_semeval_json
from absahub.errors import AbsahubError


def sentence(**changes):
    opinion = {
        "Source": [[], []],
        "Target": [["té"], ["3:5"]],
        "Polar_expression": [["frío", "muy"], ["10:14", "6:9"]],
        "Polarity": "Negative",
        "Intensity": None,
    }
    return [{"sent_id": "s7", "text": "Un té muy frío", "opinions": [opinion | changes]}]


def test_read_and_write(write, tmp_path, caplog):
    path = write("gold.json", json.dumps(sentence(), ensure_ascii=False), "utf-8-sig")
    opinion = {
        "holder": [],
        "target": [{"start": 3, "end": 5}],
        "expression": [{"start": 10, "end": 14}, {"start": 6, "end": 9}],
        "polarity": "negative",
    }
    expected = [{"id": "s7", "text": "Un té muy frío", "opinions": [opinion]}]
    assert read_semeval_json(path) == load_test_set(path).to_list() == expected
    write_semeval_json(expected, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == sentence()
    assert not caplog.text


@pytest.mark.parametrize("target", [[["tea"], ["3:5"]], [["frío"], ["10:99"]], [["té"], []]])
def test_text_that_disagrees_gets_a_warning_and_keeps_its_offsets(write, caplog, target):
    [read] = read_semeval_json(write("a.json", json.dumps(sentence(Target=target))))
    assert [f"{s['start']}:{s['end']}" for s in read["opinions"][0]["target"]] == target[1]
    assert "in sentence s7" in caplog.text


@pytest.mark.parametrize(
    "change", [{"Target": [["té"], ["3-5"]]}, {"Source": "I"}, {"Polarity": 1}]
)
def test_a_malformed_opinion_is_named(write, change):
    with pytest.raises(AbsahubError, match=rf"a\.json, row 1 .sentence s7.: {next(iter(change))}"):
        read_semeval_json(write("a.json", json.dumps(sentence(**change))))


def test_irregular_predictions_survive_a_round_trip(oracles, tmp_path):
    def scored_parts(path):
        roles = "Source", "Target", "Polar_expression"
        return [
            (s["sent_id"], [(o["Polarity"], [o[r][1] for r in roles]) for o in s["opinions"]])
            for s in json.loads(path.read_bytes())
        ]

    path = oracles / "ssa/multibooked_ca-irregular/pred.json"
    write_semeval_json(read_semeval_json(path), tmp_path / "out.json")
    assert scored_parts(tmp_path / "out.json") == scored_parts(path)
