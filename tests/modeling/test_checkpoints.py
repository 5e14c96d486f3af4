import json
import pickle
import shutil

import pytest
import torch
from processes import python
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModelForSequenceClassification,
    AutoProcessor,
    Trainer,
    TrainingArguments,
)

import absahub
from absahub import AbsahubError
from absahub.contract.stand_ins import make_encoder
from absahub.dataset_scripts import load_corpus
from absahub.modeling import load_model

SENTENCE = {"text": "Sharp lens, flimsy tripod.", "aspects": ["lens", {"start": 19, "end": 25}]}

FRESH = """
import json, sys
from transformers import AutoModelForSequenceClassification, AutoProcessor, pipeline
sentence, again, *folders = json.loads(sys.argv[1]), *sys.argv[2:]
assert "absahub" not in sys.modules
for folder in folders:
    classify = pipeline("aspect-sentiment", model=folder, trust_remote_code=True)
    model = AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(folder, trust_remote_code=True)
    print(json.dumps([model(**processor(sentence)).logits.tolist(), classify(sentence)]))
    model.save_pretrained(again + "/model")
    classify.save_pretrained(again + "/pipeline")
"""


def logits(model):
    return model(**model.processor(SENTENCE)).logits.tolist()


def test_a_moved_checkpoint_loads_offline_in_a_fresh_process(checkpoint, tmp_path):
    encoder = make_encoder(tmp_path / "encoder", "roberta")
    absahub.train(
        "lcf-bert", "sample-cafes", tmp_path / "lcf", settings={"encoder": encoder, "epochs": 1}
    )
    expected = [
        [logits(load_model(f)), absahub.pipeline(f)(SENTENCE)]
        for f in (checkpoint, tmp_path / "lcf")
    ]
    shutil.rmtree(encoder)
    moved = [
        shutil.copytree(checkpoint, tmp_path / "a b"),
        (tmp_path / "lcf").rename(tmp_path / "c"),
    ]
    assert str(tmp_path) not in "".join(file.read_text() for file in moved[1].glob("*.json"))

    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path / "home"}
    printed = python("-c", FRESH, json.dumps(SENTENCE), tmp_path, *moved, cwd=tmp_path, **offline)
    assert [json.loads(line) for line in printed.stdout.splitlines()] == expected
    for again in (tmp_path / "model", tmp_path / "pipeline"):
        assert logits(load_model(again)) == expected[1][0]
        assert {f.name for f in moved[1].iterdir()} - {f.name for f in again.iterdir()} == {
            "README.md",
            "result.json",
        }


def test_after_importing_the_package_no_flag_is_needed(checkpoint):
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint)
    processor = AutoProcessor.from_pretrained(checkpoint)
    assert model(**processor(SENTENCE)).logits.tolist() == logits(load_model(checkpoint))
    assert logits(pickle.loads(pickle.dumps(model))) == logits(model)
    assert not model.vectors.weight.requires_grad


def test_without_the_package_the_shim_says_how_to_get_it(checkpoint):
    code = "import runpy, sys; sys.modules['absahub'] = None; runpy.run_path(sys.argv[1])"
    with pytest.raises(AssertionError, match="Clone its repository"):
        python("-c", code, checkpoint / "modeling_absahub.py")


def test_under_the_transformers_trainer(checkpoint, tmp_path):
    model, data = load_model(checkpoint), load_corpus("sample-cafes")
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    arguments = TrainingArguments(
        tmp_path,
        num_train_epochs=1,
        per_device_eval_batch_size=5,
        remove_unused_columns=False,
        use_cpu=True,
    )
    trainer = Trainer(model, arguments, data_collator=model.processor, train_dataset=data["train"])
    trainer.train()
    changed = {name for name, w in model.state_dict().items() if not torch.equal(w, before[name])}
    assert changed == before.keys() - {"vectors.weight"}

    output = trainer.predict(data["test"])
    trainer.save_model(tmp_path / "saved")
    findings = absahub.pipeline(tmp_path / "saved")(data["test"].to_list())
    expected = torch.tensor([list(f["scores"].values()) for row in findings for f in row])
    scores = torch.tensor(output.predictions[output.label_ids != -100]).softmax(-1)
    torch.testing.assert_close(scores, expected)


def cut_weights(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["mix.weight"]
    save_file(weights, folder / "model.safetensors")


def change_config(**changes):
    def change(folder):
        file = folder / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    return change


def delete(name):
    return lambda folder: (folder / name).unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_weights, "cut off or damaged"),
        (drop_a_weight, "lacks weights, such as mix.weight"),
        (delete("model.safetensors"), "not whole"),
        (delete("processor_config.json"), "processor_config.json"),
        (delete("tokenizer.json"), "not whole|tokenizer.json"),
        (delete("config.json"), "not an absahub checkpoint"),
        (change_config(hidden_size=9), "not whole"),
        (change_config(format_version=99), "format version 99.*Upgrade absahub"),
        (change_config(model_type="absahub-future"), "'future', which is unknown here"),
    ],
)
def test_a_damaged_checkpoint_is_an_error(checkpoint, tmp_path, damage, message):
    folder = shutil.copytree(checkpoint, tmp_path / "copy")
    damage(folder)
    with pytest.raises(AbsahubError, match=message):
        load_model(folder)
    with pytest.raises((ValueError, OSError, RuntimeError)):
        AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not JSON"),
        ('{"format_version": 99}', "Upgrade"),
        ('{"format_version": 1}', "at task"),
    ],
)
def test_a_damaged_or_newer_result_is_an_error(tmp_path, content, message):
    (tmp_path / "result.json").write_text(content)
    with pytest.raises(AbsahubError, match=message):
        absahub.read_result(tmp_path)
