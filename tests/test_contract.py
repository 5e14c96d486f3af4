"""Every registered method, against the contract."""

import pytest

from absahub.contract import checks_for, shared
from absahub.contract.stand_ins import ENCODER_FAMILIES
from absahub.contract.subject import Subject
from absahub.modeling import get_method, list_methods

METHODS = [method for method in list_methods() if method.plugin_source is None]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.id)
def test_method_meets_the_contract(method, tmp_path, subtests):
    subject = Subject(method, tmp_path)
    for check in checks_for(method):
        with subtests.test(check.__name__):
            check(subject)


@pytest.mark.parametrize("family", ENCODER_FAMILIES[1:])
@pytest.mark.parametrize("id", [method.id for method in METHODS if "encoder" in method.needs])
def test_other_encoder_families(id, family, tmp_path):
    subject = Subject(get_method(id), tmp_path, family)
    shared.ignores_padding(subject)
    shared.survives_save_and_load(subject)
    shared.trains_every_parameter(subject)
    shared.keeps_the_pretrained_encoder(subject)


@pytest.mark.parametrize(
    ("id", "settings"),
    [
        ("at-lstm", {"aspect_query": True}),
        ("ram", {"aspect_query": True}),
        ("memnet", {"position_weights": True}),
        ("tnet", {"variant": "as"}),
        ("lcf-bert", {"focus": "cdm"}),
        ("gcae", {"train_vectors": True}),
    ],
)
def test_optional_forms(id, settings, tmp_path):
    changed = Subject(get_method(id), tmp_path, **settings)
    shared.ignores_padding(changed)
    shared.survives_save_and_load(changed)
    shared.trains_every_parameter(changed)
    plain = Subject(get_method(id), tmp_path)
    ours, theirs = (s.outputs(s.model, s.task.SENTENCES)[-1] for s in (changed, plain))
    assert (ours - theirs).abs().max() > 1e-5
