"""What users of transformers expect of any classifier."""

import pytest
import torch
import transformers
from processes import ROOT

import absahub
from absahub import AbsahubError
from absahub.contract.aspect import SENTENCES
from absahub.contract.subject import Subject
from absahub.modeling import get_method, registry

TEXTS = ["Cold soup.", "The staff were kind, but the wine list was thin."]
ASPECTS = ["soup", "wine list"]
REQUESTS = [{"text": t, "aspects": [a]} for t, a in zip(TEXTS, ASPECTS, strict=True)]


def model_of(id, folder, family="bert"):
    return Subject(get_method(id), folder, family).new_model().eval()


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_bert_spc_takes_a_tokenizer_and_the_stock_pipeline(family, tmp_path):
    model = model_of("bert-spc", tmp_path, family)
    model.save_pretrained(tmp_path / "saved")
    expected = model(**model.processor(REQUESTS)).logits[:, 0]

    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    inputs = tokenizer(TEXTS, ASPECTS, padding=True, return_tensors="pt")
    output = model(**inputs, labels=torch.tensor([0, 2]))
    torch.testing.assert_close(output.logits, expected)
    torch.testing.assert_close(output.loss, -expected.log_softmax(1)[[0, 1], [0, 2]].mean())

    classify = transformers.pipeline("text-classification", str(tmp_path / "saved"))
    pairs = [{"text": t, "text_pair": a} for t, a in zip(TEXTS, ASPECTS, strict=True)]
    for answer, scores in zip(classify(pairs, batch_size=2), expected.softmax(1), strict=True):
        best = model.config.label_names[scores.argmax()]
        assert answer == {"label": best, "score": pytest.approx(scores.max().item(), abs=1e-5)}


def test_the_stock_trainer_takes_tokenized_pairs(tmp_path):
    model = model_of("bert-spc", tmp_path)
    tokenizer, before = model.processor.tokenizer, model.classifier.weight.clone()
    pairs = zip(TEXTS, ASPECTS, (0, 2), strict=True)
    data = [{**tokenizer(text, aspect), "label": y, "text": text} for text, aspect, y in pairs]
    arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, save_strategy="no")
    trainer = transformers.Trainer(model, arguments, train_dataset=data, processing_class=tokenizer)
    trainer.train()
    assert trainer.predict(data).predictions.shape == (2, 3)
    assert not torch.equal(model.classifier.weight, before)


@pytest.mark.parametrize("id", ["aspect-span", "td-lstm"])
def test_other_methods_say_what_they_need(id, tmp_path):
    with pytest.raises(AbsahubError, match="needs more than a tokenizer"):
        model_of(id, tmp_path)(input_ids=torch.tensor([[1, 5, 2]]))


@pytest.mark.parametrize(("id", "segments"), [("bert-spc", 2), ("aspect-span", 1)])
def test_hidden_states_are_the_pretrained_encoders(id, segments, tmp_path):
    model = model_of(id, tmp_path)
    inputs = model.processor.tokenizer(*(TEXTS[0], ASPECTS[0])[:segments], return_tensors="pt")
    stock = transformers.AutoModel.from_pretrained(tmp_path / "bert")
    expected = stock(**inputs, output_hidden_states=True).hidden_states

    batch = model.processor([SENTENCES[-1], REQUESTS[0]])
    assert model(**batch).hidden_states is None
    layers = model(**batch, output_hidden_states=True).hidden_states
    for ours, [theirs] in zip(layers, expected, strict=True):
        torch.testing.assert_close(ours[1, 0, : len(theirs)], theirs)
        assert not (ours[1, 0, len(theirs) :].any() or ours[1, 1].any())
    if id == "bert-spc":
        model.config.output_hidden_states = True
        torch.testing.assert_close(model(**inputs).hidden_states, expected)


def test_the_hidden_states_of_a_word_vector_method_are_its_vectors(tmp_path):
    model = model_of("td-lstm", tmp_path)
    batch = model.processor({"text": "cold soup", "aspects": ["soup"]})
    [states] = model(**batch, output_hidden_states=True).hidden_states
    ids = model.processor.tokenizer.convert_tokens_to_ids(["cold", "soup"])
    torch.testing.assert_close(states[0, 0], model.vectors.weight[ids])


def test_aspect_span_reads_each_sentence_once(tmp_path):
    model, rows = model_of("aspect-span", tmp_path), []
    model.encoder.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    assert model(**model.processor(SENTENCES[3:])).logits.any(-1).sum() == 5
    assert rows == [3]


def test_the_encoder_example_meets_the_contract(cli, monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    status, printed, _ = cli("check", "--plugin", ROOT / "examples/mean_of_pair.py")
    assert (status, printed.count(": ok")) == (0, 12)


def test_a_plugins_own_input_is_saved_with_the_model(cli, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    assert cli("check", "--plugin", ROOT / "examples/marked_aspect.py")[0] == 0
    settings = {"encoder": tiny_encoder, "epochs": 1, "marker": "!"}
    absahub.train("marked-aspect", "sample-cafes", tmp_path, settings=settings)
    processor = absahub.pipeline(tmp_path).processor
    batch = processor({"text": "The tea, at last.", "aspects": ["tea"]})
    expected = processor.tokenizer("The ! tea !, at last.")["input_ids"]
    assert batch["marked_ids"][0, 0].tolist() == expected
