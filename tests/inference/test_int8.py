import pytest
import torch

import absahub
from absahub import AbsahubError
from absahub.contract.stand_ins import ENCODER_FAMILIES
from absahub.contract.subject import Subject
from absahub.modeling import get_method

pytestmark = pytest.mark.skipif(
    "x86" not in torch.backends.quantized.supported_engines, reason="int8 needs an x86 CPU"
)

REQUEST = {"text": "The soup was good but the staff were rude", "aspects": ["soup", "staff"]}
LONGER = {"text": "very very " * 20 + "cold bread!", "aspects": ["bread"]}


def scores(findings):
    return torch.tensor([list(finding["scores"].values()) for finding in findings])


@pytest.mark.parametrize("family", ENCODER_FAMILIES)
def test_int8_is_close_ignores_batch_mates_and_saves_the_exact_weights(family, tmp_path):
    Subject(get_method("bert-spc"), tmp_path, family).model.save_pretrained(tmp_path / "a")
    exact, rounded = (absahub.pipeline(tmp_path / "a", int8=int8) for int8 in (False, True))
    error = (scores(rounded(REQUEST)) - scores(exact(REQUEST))).abs().max()
    assert 1e-5 < error < 0.05
    assert (
        scores(rounded([REQUEST, LONGER])[0]) - scores(rounded(REQUEST))
    ).abs().max() < error / 5

    rounded.save_pretrained(tmp_path / "b")
    assert absahub.pipeline(tmp_path / "b")(REQUEST) == exact(REQUEST)


def test_int8_needs_an_encoder(checkpoint):
    with pytest.raises(AbsahubError, match="atae-lstm has none"):
        absahub.pipeline(checkpoint, int8=True)
