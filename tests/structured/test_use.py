"""From a corpus to a checkpoint, and from raw text to opinions."""

import pytest
import transformers
from opinions import opinion, sentence

import absahub
from absahub.contract.structured import SENTENCES
from absahub.contract.subject import Subject
from absahub.dataset_scripts import write_semeval_json
from absahub.modeling import get_method
from absahub.text.opinion_graphs import ROLES

CORPUS = [
    sentence("Cold soup .", opinion([], [1], [0], "negative"), id="a"),
    sentence("I love the well - kept view !", opinion([0], [2, 3, 4, 5, 6], [1]), id="b"),
    sentence("The soup let us down .", opinion([3], [0, 1], [2, 4], "negative"), id="c"),
    sentence("We sat at a table .", id="d"),
]
COLD = ("", "soup", "Cold", "negative")
LOVE = ("I", "the well-kept view", "love", "positive")
LET_DOWN = ("us", "The soup", "let|down", "negative")


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny_encoder):
    """A parser that has learnt the corpus by heart."""
    folder = tmp_path_factory.mktemp("structured")
    for split in ("train", "dev", "test"):
        write_semeval_json(CORPUS, folder / "data" / f"{split}.json")
    sizes = dict.fromkeys(("lstm_size", "edge_size", "word_size", "character_size"), 16)
    recipe = {"epochs": 20, "batch_size": 1, "learning_rate": 0.01, "dropout": 0, "lstm_layers": 1}
    absahub.train(
        "sfa", folder / "data", folder / "run", settings={"encoder": tiny_encoder} | sizes | recipe
    )
    return folder / "run"


@pytest.fixture(scope="module")
def find(run):
    return absahub.pipeline(run)


def quoted(text, opinions):
    for span in (span for o in opinions for role in ROLES for span in o[role]):
        assert span["text"] == text[span["start"] : span["end"]]
    return [
        (*("|".join(span["text"] for span in o[role]) for role in ROLES), o["polarity"])
        for o in opinions
    ]


def test_the_result_names_its_features_and_holds_its_predictions(run):
    result = absahub.read_result(run / "result.json")
    assert result.details["features"] == ["words", "characters", "encoder"]
    assert result.predictions == [s["opinions"] for s in CORPUS]
    assert result.metrics["sf1"] == 1
    assert absahub.evaluate(run, run.parent / "data").metrics == result.metrics


def test_offsets_index_the_raw_text(run):
    find = transformers.pipeline("structured-sentiment", model=str(run), trust_remote_code=True)
    text = "\ufeff  Cold\u00a0soup.\r\n\r\nWe sat at a table. "
    text += "I love the well-kept view!The soup let us down."
    opinions = find(text)
    assert quoted(text, opinions) == [COLD, LOVE, LET_DOWN]
    assert opinions[2]["target"][0]["start"] == text.index("The soup")


def test_each_text_keeps_its_own_opinions(find):
    texts = ["Cold soup. Cold soup.", "", "We sat at a table.", "The soup let us down."]
    found = find([{"text": texts[0]}, *texts[1:]], batch_size=2)
    assert list(map(quoted, texts, found)) == [[COLD, COLD], [], [], [LET_DOWN]]


def test_a_text_may_have_any_length(find):
    text = "Cold soup ." + " " * 250_000 + "Cold soup ."
    assert quoted(text, find(text)) == [COLD, COLD]


def test_pretokenized_spans_are_whole_tokens(find):
    assert quoted("Cold soup.", find("Cold soup.", pretokenized=True)) == [
        ("", "soup.", "Cold", "negative")
    ]


def test_what_is_no_text_is_refused(find):
    with pytest.raises(absahub.AbsahubError, match="Expected a string"):
        find([{"review": "Cold soup."}])


@pytest.mark.parametrize("id", ["sfa2o", "racl", "opinion-slots"])
def test_the_transformers_trainer_trains_and_predicts(id, tmp_path):
    model = Subject(get_method(id), tmp_path).new_model()
    arguments = transformers.TrainingArguments(
        tmp_path / "out",
        max_steps=2,
        per_device_eval_batch_size=4,
        remove_unused_columns=False,
        save_strategy="no",
        use_cpu=True,
    )
    trainer = transformers.Trainer(model, arguments, model.processor, SENTENCES)
    trainer.train()
    logits = trainer.predict(SENTENCES).predictions
    logits = logits[0] if isinstance(logits, tuple) else logits
    [alone] = model.eval()(**model.processor(SENTENCES[0])).logits.detach().numpy()
    assert len(logits) == len(SENTENCES)
    assert logits[0, : len(alone)] == pytest.approx(alone, abs=1e-4)
