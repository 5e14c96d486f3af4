import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absahub import AbsahubError
from absahub.modeling import get_method, list_methods
from absahub.modeling.batching import Example, training_batches
from absahub.training.optimization import WeightAverage, rate_factor
from absahub.training.settings import Recipe, default_settings, resolve_settings, setting_types


def test_later_layers_win():
    tnet = get_method("tnet")
    assert resolve_settings(tnet).model["hidden_size"] == 50
    paper = resolve_settings(tnet, "paper", {"dropout": "0.25", "head_learning_rate": "none"})
    assert (paper.model["hidden_size"], paper.model["vectors"]) == (300, "glove")
    assert (paper.recipe.batch_size, paper.recipe.learning_rate) == (64, 0.001)
    assert (paper.model["dropout"], paper.recipe.head_learning_rate) == (0.25, None)


def test_presets_choose_the_encoder_and_its_width_the_rate(tiny_encoder):
    bert = get_method("bert-spc")
    assert default_settings(bert, "paper")["encoder"].endswith("bert-base-uncased")
    assert default_settings(bert, "cpu")["encoder"].endswith("all-MiniLM-L6-v2")
    assert resolve_settings(bert, "paper", {"encoder": tiny_encoder}).recipe.learning_rate == 1e-4


@pytest.mark.parametrize("preset", [None, "paper", "cpu"])
def test_every_recipe_names_real_settings(preset):
    for method in list_methods():
        assert default_settings(method, preset).keys() == setting_types(method).keys(), method.id


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": "1"}, "Did you mean 'learning_rate'"),
        ({"hops": "3"}, "Unknown lstm setting 'hops'"),
        ({"vocab_size": "3"}, "Unknown lstm setting"),
        ({"epochs": "0"}, "epochs='0' is not valid.*greater than 0"),
        ({"hidden_size": "2.5"}, "integer"),
        ({"dropout": "1"}, "less than 1"),
        ({"learning_rate": "inf"}, "finite"),
        ({"optimizer": "sgd"}, "'adam' or 'adamw'"),
    ],
)
def test_a_bad_setting_is_refused(settings, message):
    with pytest.raises(AbsahubError, match=message):
        resolve_settings(get_method("lstm"), None, settings)


def test_the_rate_warms_up_and_falls():
    recipe = Recipe(schedule="linear", warmup=0.2)
    assert [rate_factor(recipe, p, 0) for p in (0.1, 0.2, 0.6)] == pytest.approx([0.5, 1, 0.5])
    assert rate_factor(Recipe(step_decay=0.5), 0.9, 3) == 0.125


def test_the_average_is_only_lent():
    weight = torch.nn.Parameter(torch.zeros(1))
    average = WeightAverage([weight], decay=0.75)
    weight.data.fill_(8)
    average.update(step=100)
    with average.in_place():
        assert weight.item() == 2
    assert weight.item() == 8


def test_a_bucket_of_one_batch_is_plain_shuffling():
    examples, rng = [Example(1, length) for length in range(14)], random.Random(0)
    epochs = [training_batches(examples, 4, lambda n, t: True, 1, rng) for _ in range(200)]
    assert {tuple(map(len, batches)) for batches in epochs} == {(4, 4, 4, 2)}
    assert {index for batches in epochs for index in batches[-1]} == set(range(14))


@pytest.mark.parametrize("bucket", [1, 2])
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 40)), min_size=1), st.integers(1, 9))
def test_batches_hold_each_sentence_once_within_their_limits(bucket, shapes, batch_size):
    examples, rng = [Example(*shape) for shape in shapes], random.Random(0)
    batches = training_batches(examples, batch_size, lambda n, t: n * t <= 60, bucket, rng)
    assert sorted(index for batch in batches for index in batch) == list(range(len(examples)))
    for batch in batches:
        sizes = [examples[index].size for index in batch]
        assert sum(sizes[:-1]) < batch_size
        assert len(batch) == 1 or sum(sizes) * max(examples[i].length for i in batch) <= 60
