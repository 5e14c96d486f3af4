import pytest
from processes import ROOT

from absahub.contract.subject import Subject
from absahub.modeling import get_method, load_model

RELEASED = ROOT / "tests/released/0.1.0"
REQUEST = {"text": "I liked the soup", "aspects": ["soup"]}


def last_segment(model, name):
    ids = model.processor(REQUEST)[f"{name}_ids"][0, 0].tolist()
    return model.processor.tokenizer.decode(ids).removeprefix("<s>").split("</s>")[-2]


@pytest.mark.parametrize(("id", "name"), [("bert-spc", "pair"), ("aen-bert", "aspect")])
def test_roberta_gets_the_aspect_with_the_space_that_it_has_in_the_text(id, name, tmp_path):
    subject = Subject(get_method(id), tmp_path, encoder=RELEASED / "parts/roberta")
    subject.new_model().save_pretrained(tmp_path / "model")
    assert last_segment(load_model(tmp_path / "model"), name) == " soup"


def test_a_checkpoint_that_learnt_without_the_space_gets_none():
    assert last_segment(load_model(RELEASED / "runs/roberta"), "pair") == "soup"
