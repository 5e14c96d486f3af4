"""Published checkpoints, in a Python that has only torch, transformers and what they bring."""

import json

import pytest
import spacy
from processes import ROOT, link_distributions, python
from spacy.training import Example

import absahub
from absahub.contract.subject import Subject
from absahub.modeling import get_method, list_methods, load_plugin, registry
from absahub.modeling.external import parsing
from absahub.ready import READY_MODELS

TEXT = "The soup wasn’t hot, but the wine list is lovely. We left."
ASPECTS = {"text": TEXT, "aspects": ["soup", "wine list"]}
PLUGIN = (ROOT / "examples/nearby_words.py").read_text()
MAIN = 'if __name__ == "__main__":\n    import absahub\n'
READ_ALL = """
import json, sys
from importlib.util import find_spec
sys.path.append("bare")
import transformers

def read(name, request):
    pipeline = transformers.pipeline(model=f"models/{name}", trust_remote_code=True)
    return pipeline(request)

assert not any(map(find_spec, ["absahub", "scipy", "accelerate", "spacy"]))
plain, syntactic = json.load(open("requests.json"))
answers = {name: read(name, request) for name, request in plain.items()}

model = transformers.AutoModel.from_pretrained("models/paired", trust_remote_code=True)
model.save_pretrained("models/saved-again")
answers["saved-again"] = read("saved-again", plain["paired"])
tokenizer = transformers.AutoTokenizer.from_pretrained("models/ready", trust_remote_code=True)
answers["tokens"] = tokenizer.tokenize("cold soup")
processor = transformers.AutoProcessor.from_pretrained("models/paired", trust_remote_code=True)
answers["processor"] = type(processor).__name__

sys.path.append("parser")
answers |= {name: read(name, request) for name, request in syntactic.items()}
print(json.dumps(answers))
"""


def untrained_parser(folder):
    """spaCy finds it by its name in the working folder."""
    nlp = spacy.blank("en")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    tree = {"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "obj"]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("We loved it"), tree)])
    nlp.to_disk(folder / "en_pipeline")
    return "spacy:en_pipeline"


def close(found):
    if isinstance(found, dict):
        return {name: close(value) for name, value in found.items()}
    if isinstance(found, list):
        return list(map(close, found))
    return pytest.approx(found, abs=1e-4) if isinstance(found, float) else found


def test_every_method_and_ready_model_gives_the_same_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    monkeypatch.setattr(parsing, "_loaded", {})
    (tmp_path / "plugin.py").write_text(f"from absahub import AbsahubError\n{PLUGIN}{MAIN}")
    load_plugin(tmp_path / "plugin.py")
    parser = untrained_parser(tmp_path)
    recipes = {method.id: (method.id, {}) for method in list_methods()}
    recipes["paired"] = "opinion-slots", {"layout": "paired"}
    requests, expected = [{}, {}], {}
    for name in (*recipes, *READY_MODELS):
        source, is_syntactic = name, False
        if name in recipes:
            method, settings = get_method(recipes[name][0]), recipes[name][1]
            is_syntactic = "parser" in method.needs
            settings |= {"parser": parser} if is_syntactic else {}
            source = tmp_path / "trained" / name
            Subject(method, tmp_path, **settings).model.save_pretrained(source)
        absahub.export(source, tmp_path / "models" / name)
        read = absahub.pipeline(source, runtime="torch")
        request = requests[is_syntactic][name] = ASPECTS if read.model.task == "aspect" else TEXT
        expected[name] = read(request)
    assert all(expected[name] for name in READY_MODELS)
    expected |= {"saved-again": expected["paired"], "processor": "PairedProcessor"}

    link_distributions(tmp_path / "bare", "torch", "transformers")
    link_distributions(tmp_path / "parser", "spacy")
    (tmp_path / "requests.json").write_text(json.dumps(requests))
    done = python("-I", "-S", "-c", READ_ALL, HF_HOME=tmp_path / "home", HF_HUB_OFFLINE=1)
    assert json.loads(done.stdout) == close(expected) | {"tokens": ["cold", "Ġsoup"]}


def test_where_absahub_is_installed_its_own_code_runs(checkpoint, tmp_path):
    exported = absahub.export(checkpoint, tmp_path / "model")
    code = (
        "import sys, transformers\n"
        "model = transformers.AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)\n"
        "print(type(model).__module__)"
    )
    done = python("-c", code, exported, HF_HOME=tmp_path / "home", HF_HUB_OFFLINE=1)
    assert done.stdout == "absahub.modeling.aspect.methods.recurrent\n"


def test_a_plugin_survives_an_export_and_a_save_however_it_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    dotted = PLUGIN.replace("@register", "import absahub.modeling\n@absahub.modeling.register")
    sources, expected = {"usual": PLUGIN, "dotted": dotted}, []
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source.replace('"nearby-words"', repr(name)))
        [method] = load_plugin(f"{name}.py")
        Subject(method, tmp_path).model.save_pretrained(f"trained-{name}")
        absahub.export(f"trained-{name}", name)
        expected.append(absahub.pipeline(f"trained-{name}")(ASPECTS))
    code = f"""
import json, absahub, transformers
for name in {list(sources)}:
    transformers.AutoModel.from_pretrained(name, trust_remote_code=True).save_pretrained("again")
    print(json.dumps(absahub.pipeline("again", trust_remote_code=True)({ASPECTS})))
"""
    done = python("-c", code, HF_HOME=tmp_path / "home", HF_HUB_OFFLINE=1)
    assert list(map(json.loads, done.stdout.splitlines())) == close(expected)
