"""Tiny models that have learnt a toy language, so that each test knows the right answer."""

import csv
import itertools

import pytest

import absahub

NOUNS = ("soup", "soups", "bread", "wine list", "room", "rooms")
ADJECTIVES = {"great": "positive", "fine": "neutral", "cold": "negative"}


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    rows = [("text", "aspect", "label"), ("We sat at a table.", "", "")]
    for noun, adjective in itertools.product(NOUNS, ADJECTIVES):
        for text in (f"The {noun} was {adjective}.", f"{noun} is very {adjective}"):
            rows.append((text, noun, ADJECTIVES[adjective]))
    for split in ("train", "validation", "test"):
        with (folder / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


def _trained(method, toy_data, folder, **settings):
    settings |= {"learning_rate": 0.01, "batch_size": 8, "epochs": 25, "patience": 25}
    result = absahub.train(method, toy_data, folder, settings=settings)
    assert min(result.metrics.values()) == 1
    return folder


@pytest.fixture(scope="session")
def tagger(tmp_path_factory, toy_data, tiny_encoder):
    folder = tmp_path_factory.mktemp("tagger")
    return _trained(
        "aspect-tagger", toy_data, folder, encoder=tiny_encoder, head_learning_rate=0.01
    )


@pytest.fixture(scope="session")
def classifier(tmp_path_factory, toy_data, tiny_encoder):
    folder = tmp_path_factory.mktemp("classifier")
    return _trained("atae-lstm", toy_data, folder, vectors=tiny_encoder, hidden_size=16)


@pytest.fixture(scope="session")
def structured(tmp_path_factory):
    """It knows the sentences of the contract for structured models by heart."""
    from absahub.contract.subject import Subject
    from absahub.modeling import get_method
    from absahub.tasks import get_task

    folder = tmp_path_factory.mktemp("structured")
    subject = Subject(get_method("opinion-slots"), folder)
    model, sentences = subject.new_model(), subject.task.SENTENCES
    for step in subject.steps(model, sentences):
        found = model.predict(model.processor.encode(sentences)) if step % 10 == 0 else None
        if (
            found
            and get_task("structured").score(sentences, found, model.config).metrics["sf1"] == 1
        ):
            break
        assert step < 500
    model.save_pretrained(folder / "model")
    return folder / "model"


@pytest.fixture
def write_csv(tmp_path):
    def write(*rows, name="in.csv", encoding="utf-8", **dialect):
        with (tmp_path / name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
        return tmp_path / name

    return write


@pytest.fixture
def read_csv():
    def read(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read
