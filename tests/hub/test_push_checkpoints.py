import json
import re
import shlex
import sys
from unittest.mock import Mock

import pytest
import torch
from hub_stand_in import Repo
from huggingface_hub import ModelCard
from processes import ROOT, python

import absahub
from absahub.contract.subject import Subject
from absahub.hub.card import reproducing_command
from absahub.hub.inference_code import inference_code
from absahub.hub.markdown import code
from absahub.modeling import get_method, load_model, load_plugin, registry
from absahub.training.settings import resolve_settings
from absahub.training.warm_start import settings_from

CODE = inference_code("atae-lstm", None).keys()
WHOLE = {
    *CODE,
    "README.md",
    "config.json",
    "model.safetensors",
    "processor_config.json",
    "result.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "training_texts.json",
}
REQUEST = {"text": "The lens is sharp, but the tripod feels flimsy.", "aspects": ["lens", "tripod"]}


def blocks(card, language):
    return re.findall(rf"```{language}\n(.*?)```", card, re.DOTALL)


def card_of(hub, name="owner/model"):
    return hub.repos["model", name].files["README.md"].decode()


def test_a_checkpoint_goes_up_whole_in_one_commit_and_nothing_else_does(hub, run, cli):
    strays = ".training/state.pt", "optimizer.bin", "logs/events", "customers.csv", "absahub_my.py"
    for stray in strays:
        (run / stray).parent.mkdir(exist_ok=True)
        (run / stray).write_text("not for the Hub")
    status, out, _ = cli("push", run, "model", "--private")
    repo = hub.repos["model", "owner/model"]
    assert (status, out) == (0, f"{hub.url}/owner/model/commit/{repo.sha}\n")
    assert (set(repo.files), len(repo.commits), repo.private) == (WHOLE, 1, True)
    assert all(
        repo.files[name] == (run / name).read_bytes() for name in WHOLE - {"README.md", *CODE}
    )
    assert not any(str(run.parent.parent).encode() in content for content in repo.files.values())


def test_a_fresh_process_loads_it_by_id_and_runs_the_cards_snippets(hub, run):
    absahub.push(run, "owner/model")
    with_transformers, with_package = blocks(card_of(hub), "python")
    script = f"""{with_transformers}{with_package}
import json
from transformers import AutoModelForSequenceClassification as Auto
print(Auto.from_pretrained("owner/model").method.id)
print(json.dumps(analyze({REQUEST})))"""
    first, *lines, method, found = python("-c", script).stdout.splitlines()
    expected = absahub.pipeline(run)(REQUEST)
    assert (method, json.loads(found), first) == ("atae-lstm", expected, str(expected))
    assert [line.split()[:2] for line in lines] == [[f["aspect"], f["label"]] for f in expected]


@pytest.mark.parametrize("method", ["aspect-tagger", "opinion-slots"])
def test_the_other_tasks_cards_run_too(hub, tiny_encoder, tmp_path, capsys, method):
    settings = {"encoder": tiny_encoder, "epochs": 1}
    absahub.train(method, "sample-cafes", "run", settings=settings)
    load_model("run").push_to_hub("owner/model")
    assert ModelCard(card_of(hub)).data.eval_results
    expected = absahub.pipeline("run")(REQUEST["text"])
    scope = {}
    exec(blocks(card_of(hub), "python")[0], scope)
    assert scope["checkpoint"] == "owner/model"
    assert scope["analyze"](REQUEST["text"]) == expected


def test_the_card_tells_the_run(hub, tiny_encoder):
    settings = {"encoder": tiny_encoder, "epochs": 1, "dropout": 0.25}
    result = absahub.train("bert-spc", "sample-hotels", "run", settings=settings)
    card = ModelCard.load("run/README.md")
    scores = {e.metric_type: e.metric_value for e in card.data.eval_results}
    assert scores == result.metrics
    assert {(e.dataset_type, e.dataset_split) for e in card.data.eval_results} == {
        ("sample-hotels", "test")
    }
    for fact in (
        f"| `macro_f1` | {100 * result.metrics['macro_f1']:.2f} |",
        "**Terms:** Part of absahub",
        "model-labelled",
        "**Base model:** `tiny-bert@",
        "**Paper:** Song",
        "| `dropout` | `0.25` |",
        "## Limits",
    ):
        assert fact in card.text


def test_the_cards_command_gives_the_same_weights(run, tiny_encoder, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny-bert").symlink_to(tiny_encoder)
    (command,) = blocks((run / "README.md").read_text(), "sh")
    assert cli(*shlex.split(command.replace("\\\n", ""))[1:])[0] == 0
    for name in ("model.safetensors", "processor_config.json"):
        assert (tmp_path / "rerun" / name).read_bytes() == (run / name).read_bytes()


@pytest.mark.parametrize(
    ("start", "given"),
    [
        (None, {"layout": "paired", "as_prose": False, "choose_threshold": False}),
        ("start", {"lora_rank": None, "min_updates": 1000}),
    ],
)
def test_the_cards_command_keeps_settings_whose_defaults_vary(
    checkpoint, tiny_encoder, tmp_path, cli, monkeypatch, start, given
):
    def plan(model, dataset, output_dir, *, settings, preset=None, **unused):
        method = get_method(model)
        if start:
            return settings_from(slots, preset, settings).values()
        return resolve_settings(method, preset, settings).for_data([]).values()

    slots = Subject(get_method("opinion-slots"), tmp_path).model
    slots.config.fine_tuning = {"lora_rank": 16, "epochs": 4}
    settings = plan("opinion-slots", None, None, settings=given)
    run = {"method": "opinion-slots", "settings": settings | {"from_checkpoint": start}}
    command = reproducing_command(slots, absahub.read_result(checkpoint).model_copy(update=run))

    rerun = []
    monkeypatch.setattr(absahub, "train", lambda *a, **k: rerun.append(plan(*a, **k)) or sys.exit())
    cli(*shlex.split(command.replace("\\\n", ""))[1:])
    assert rerun == [settings]


def test_an_export_replaces_the_earlier_code_and_spares_the_users(checkpoint, tmp_path):
    folder = absahub.export(checkpoint, tmp_path / "model")
    (folder / "absahub_records.py").rename(folder / "absahub_retired.py")
    (folder / "absahub_demo.py").write_text("import absahub\n")
    assert absahub.push(folder, "owner/model", dry_run=True).files.keys() == WHOLE
    absahub.export(checkpoint, folder, overwrite=True)
    assert {file.name for file in folder.iterdir()} == WHOLE | {"absahub_demo.py"}


def test_a_ready_model_refuses_the_options_of_other_uploads():
    with pytest.raises(ValueError, match="--license is for a corpus"):
        absahub.push("ready", "owner/model", license="mit", dry_run=True)


def test_only_the_main_process_pushes(hub, run, tiny_settings, monkeypatch):
    monkeypatch.setattr("absahub.workflows.PartialState", lambda: Mock(is_main_process=False))
    options = {"settings": tiny_settings, "resume": True, "push_to_hub": "owner/model"}
    absahub.train("atae-lstm", "sample-cafes", run, **options)
    assert not hub.repos


def test_a_plugins_code_goes_along_and_its_card_says_so(hub, tiny_settings, monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))  # for this test alone
    (method,) = load_plugin(ROOT / "examples/nearby_words.py")
    absahub.train(method.id, "sample-cafes", "run", settings=tiny_settings, push_to_hub="model")
    assert "absahub_plugin.py" in hub.repos["model", "owner/model"].files
    assert "absahub.pipeline(checkpoint, trust_remote_code=True)" in card_of(hub)
    with pytest.raises(ValueError, match="--trust-remote-code"):
        absahub.push("space", "owner/demo", checkpoints=["run"])


def test_a_live_model_keeps_its_scores_only_while_it_is_unchanged(hub, run):
    model = load_model(run)
    model.push_to_hub("owner/model", commit_message="First", tags=["mine"])
    repo = hub.repos["model", "owner/model"]
    assert (set(repo.files), repo.commits) == (WHOLE, ["First"])
    assert ModelCard(card_of(hub)).data.eval_results
    assert "mine" in ModelCard(card_of(hub)).data.tags

    with torch.no_grad():
        list(model.parameters())[-1].add_(1)
    model.push_to_hub("owner/model")
    assert set(repo.files) == WHOLE - {"result.json"}
    assert not ModelCard(card_of(hub)).data.eval_results
    assert torch.equal(*(list(m.parameters())[-1] for m in (model, load_model("owner/model"))))


def test_weights_saved_over_a_run_go_up_without_its_scores(hub, run):
    model = load_model(run)
    with torch.no_grad():
        list(model.parameters())[-1].add_(1)
    model.save_pretrained(run, push_to_hub=True, repo_id="owner/live")
    absahub.push(run, "owner/model")
    for name in ("owner/live", "owner/model"):
        assert set(hub.repos["model", name].files) == WHOLE - {"result.json"}
        assert "None are claimed" in card_of(hub, name)


def test_edits_to_the_card_and_other_files_in_the_repository_stay(hub, run):
    files = {"notes.md": b"mine", "model-00001-of-00002.safetensors": b"an earlier model's"}
    hub.repos["model", "owner/model"] = repo = Repo(files=files)
    with (run / "README.md").open("a") as card:
        card.write("\nAsk me first.\n")
    absahub.push(run, "owner/model")
    assert set(repo.files) == WHOLE | {"notes.md"}
    assert card_of(hub).endswith("Ask me first.\n")


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, run, cli, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_TOKEN")
    status, out, _ = cli("push", run, "owner/model", "--dry-run", "--output-dir", "copy")
    sizes = {name: int(size) for size, name in map(str.split, out.splitlines())}
    assert (status, hub.requests) == (0, [])
    assert sizes == {name: (tmp_path / "copy" / name).stat().st_size for name in WHOLE}
    assert "not an empty folder" in cli("push", run, "a/b", "--dry-run", "--output-dir", "copy")[2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "lacks tokenizer.json"),
        ("config.json", b"{", "not an absahub checkpoint"),
        ("model.safetensors", b"cut", "cut off or damaged"),
        ("result.json", b"{", "is damaged"),
        ("README.md", b"---\nabsahub: {format_version: 2}\n---\n", "Upgrade absahub"),
    ],
)
def test_a_broken_checkpoint_is_not_pushed(hub, run, cli, name, content, message):
    (run / name).write_bytes(content) if content else (run / name).unlink()
    status, _, err = cli("push", run, "owner/model")
    assert (status, hub.repos) == (2, {})
    assert message in err


def test_commands_take_a_checkpoints_id(hub, run, cli, tmp_path):
    absahub.push(run, "owner/model")
    (tmp_path / "texts.csv").write_text("text,aspect\nThe tea was cold,tea\n")
    by_id, by_path = (cli("predict", name, "texts.csv")[:2] for name in ("owner/model", run))
    assert by_id == by_path
    assert json.loads(by_id[1])["status"] == "ok"
    assert (
        cli("analyze", "owner/model", "texts.csv", "--aspects", "tea", "--output-dir", "o")[0] == 0
    )
    recorded = absahub.read_result(run).metrics
    assert absahub.evaluate("owner/model", "sample-cafes").metrics == recorded
    tuned = absahub.train(
        None, "sample-hotels", "tuned", from_checkpoint="owner/model", settings={"epochs": 1}
    )
    assert tuned.settings["from_checkpoint"] == "owner/model"
    assert ModelCard.load("tuned/README.md").data.base_model == "owner/model"
    compared = json.loads(cli("compare", "owner/model", run, "--json")[1])
    assert compared["metrics"]["accuracy"]["a"] == pytest.approx(recorded["accuracy"])
    assert cli("push", "owner/model", "owner/copy")[0] == 0
    assert set(hub.repos["model", "owner/copy"].files) == WHOLE
    assert 'checkpoint = "owner/copy"' in card_of(hub, "owner/copy")


@pytest.mark.parametrize("name", ["<img src=x>", "a`b``", "[x](y)\n\n# z", "`"])
def test_a_name_in_a_card_stays_text(name):
    from markdown_it import MarkdownIt

    (span,) = MarkdownIt().parse(code(name))[1].children
    assert (span.type, span.content) == ("code_inline", name.replace("\n", " "))
