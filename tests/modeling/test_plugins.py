import json
import shutil

import pytest
from processes import ROOT, python

import absahub
from absahub import AbsahubError
from absahub.contract import check_method
from absahub.modeling import load_plugin, registry

EXAMPLE = ROOT / "examples/nearby_words.py"
REQUEST = {"text": "Good soup, slow staff", "aspects": ["staff"]}


@pytest.fixture(autouse=True)
def _forget_plugins(monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))


def test_the_example_is_short_and_meets_the_contract(cli):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    status, printed, _ = cli("check", "--plugin", EXAMPLE)
    assert (status, printed.count(": ok"), "FAILED" in printed) == (0, 12, False)


def test_a_plugin_is_trained_ranked_and_carried_in_its_checkpoint(cli, tiny_encoder, tmp_path):
    plugin = tmp_path / "my_model.py"
    plugin.write_text(EXAMPLE.read_text())
    status, table, _ = cli(
        *["benchmark", "--plugin", plugin, "--models", "nearby-words,context-avg"],
        *["--datasets", "sample-cafes", "--vectors", tiny_encoder, "--epochs", 1],
        *["--set", "fade=0.5", "--output-dir", tmp_path, "--keep-checkpoints"],
    )
    assert (status, "nearby-words" in table) == (0, True)
    folder = tmp_path / "sample-cafes/nearby-words/seed-1"
    expected = absahub.pipeline(folder)(REQUEST)
    plugin.unlink()
    del registry._methods["nearby-words"]

    marker = tmp_path / "ran"
    with (folder / "absahub_plugin.py").open("a") as code:
        code.write(f"\nopen({str(marker)!r}, 'w').close()\n")
    status, _, errors = cli("evaluate", folder, "--dataset", "sample-cafes")
    assert (status, "--trust-remote-code" in errors, marker.exists()) == (2, True, False)
    status, printed, _ = cli("evaluate", folder, "--dataset", "sample-cafes", "--trust-remote-code")
    assert json.loads(printed)["metrics"] == absahub.read_result(folder).metrics
    assert marker.exists()

    code = (
        "import json, sys, transformers\n"
        "pipe = transformers.pipeline('aspect-sentiment', sys.argv[1], trust_remote_code=True)\n"
        f"print(json.dumps(pipe({REQUEST})))\n"
        "pipe.save_pretrained('again')"
    )
    fresh = python("-c", code, folder, cwd=tmp_path, HF_HUB_OFFLINE=1, HF_HOME=tmp_path / "home")
    assert json.loads(fresh.stdout) == expected
    assert absahub.pipeline(tmp_path / "again", trust_remote_code=True)(REQUEST) == expected


def test_an_entry_point_registers_its_method(tmp_path, monkeypatch):
    (tmp_path / "lab_models.py").write_text(EXAMPLE.read_text().replace("nearby-words", "lab"))
    info = tmp_path / "lab-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[absahub.methods]\nbroken = absent\nlab = lab_models\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._load_entry_points.cache_clear()
    assert registry.get_method("lab").plugin_source == (tmp_path / "lab_models.py").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "check"),
    [
        ("states, batch.mask)", "states, batch.mask | True)", "ignores_padding"),
        ('sees="position"', 'sees="words"', "sees_what_it_says"),
        (
            "self.post_init()",
            "self.spare = nn.Linear(1, 1); self.post_init()",
            "trains_every_parameter",
        ),
        (
            "self.post_init()",
            "self.spare = [nn.Linear(1, 1)]; self.post_init()",
            "trains_every_parameter",
        ),
        ("config.num_labels", "3", "takes_two_classes_and_five"),
        ("self.dropout(summary)", "0 * summary", "overfits"),
        ("attention=weights", "attention=scores", "attends_to_words"),
        ("offsets.abs()", "offsets.abs() / (batch.length[:, None] - 1)", "takes_awkward_aspects"),
    ],
)
def test_the_contract_catches_a_fault(tmp_path, right, wrong, check):
    (tmp_path / "faulty.py").write_text(EXAMPLE.read_text().replace(right, wrong))
    load_plugin(tmp_path / "faulty.py")
    assert check_method("nearby-words")[check]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "registers no method"),
        (EXAMPLE.read_text().replace('"nearby-words"', '"lstm"'), "built-in"),
    ],
    ids=["empty", "taken"],
)
def test_a_bad_plugin_is_refused(tmp_path, code, message):
    (tmp_path / "bad.py").write_text(code)
    with pytest.raises(AbsahubError, match=message):
        load_plugin(tmp_path / "bad.py")


@pytest.mark.parametrize(
    ("inputs", "advice"), [('("words", "prase")', "Did you mean 'parse'"), ('("words")', "comma")]
)
def test_mistaken_inputs_are_named(inputs, advice, tmp_path, tiny_settings):
    plugin = tmp_path / "mistaken.py"
    plugin.write_text(EXAMPLE.read_text().replace("recipe = ", f"inputs = {inputs}\n    recipe = "))
    load_plugin(plugin)
    with pytest.raises(AbsahubError, match=advice):
        absahub.train("nearby-words", "sample-cafes", tmp_path / "run", settings=tiny_settings)


def test_a_plugin_becomes_built_in_by_being_moved(tmp_path):
    shutil.copytree(ROOT / "absahub", tmp_path / "absahub", ignore=shutil.ignore_patterns("data"))
    shutil.copy(EXAMPLE, tmp_path / "absahub/modeling/aspect/methods")
    code = (
        "from absahub.modeling import get_method as get; print(get('nearby-words').plugin_source)"
    )
    assert python("-c", code, cwd=tmp_path).stdout == "None\n"
