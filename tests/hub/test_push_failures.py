import shlex

import pytest
from hub_stand_in import TOKEN, Fault, Repo

import absahub
from absahub.errors import AbsahubError

TRAIN = ("train", "--model", "lstm", "--dataset", "sample-cafes", "--output-dir", "out")
BENCHMARK = ("benchmark", "--models", "lstm", "--datasets", "sample-cafes", "--output-dir", "out")


@pytest.mark.parametrize("command", [TRAIN, BENCHMARK])
@pytest.mark.parametrize(
    ("token", "role", "repo", "message"),
    [
        ("", "write", "owner/new", "there is none. Run `hf auth login`"),
        ("hf_wrong", "write", "owner/new", "refused the token (401)"),
        ("hf_é", "write", "owner/new", "odd character"),
        (TOKEN, "read", "owner/new", "can only read"),
        (TOKEN, "write", "other/new", "Choose a name under owner"),
        (TOKEN, "write", "owner/a b", "not a repository's name"),
        (TOKEN, "write", "owner/public", "exists and is public"),
    ],
)
def test_what_would_stop_the_upload_is_told_before_training(
    hub, cli, monkeypatch, tmp_path, tiny_options, command, token, role, repo, message
):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.role = role
    hub.repos = {(kind, "owner/public"): Repo() for kind in ("model", "dataset")}
    status, _, err = cli(*command, *tiny_options, "--push-to-hub", repo, "--private")
    assert status == 2
    assert message in err
    assert not (tmp_path / "out").exists()


def test_private_alone_is_a_mistake(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Add --push-to-hub" in cli(*TRAIN, "--private")[2]


@pytest.mark.parametrize("status", [401, 429, 500])
def test_a_failed_upload_loses_nothing_and_its_advice_repeats_it(
    hub, cli, waits, tiny_options, tmp_path, caplog, status
):
    hub.fault = Fault("/commit/", status)
    code, out, err = cli(*TRAIN, *tiny_options, "--push-to-hub", "owner/model", "--private")
    repo = hub.repos["model", "owner/model"]
    assert (code, repo.files) == (2, {})
    assert str(status) in err
    assert waits == ([] if status == 401 else [1, 4])

    hub.fault = None
    again = shlex.split(err.partition("repeats the upload: absahub")[2])
    assert again == ["push", "out", "owner/model", "--private"]
    assert cli(*again)[0] == 0
    assert repo.files["model.safetensors"] == (tmp_path / "out/model.safetensors").read_bytes()
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    for content in [*written, *repo.files.values(), (out + err + caplog.text).encode()]:
        assert TOKEN.encode() not in content


@pytest.mark.parametrize("where", ["/create", "/validate-yaml", "/preupload", "/large", "/commit"])
@pytest.mark.parametrize("status", [429, 500])
def test_passing_trouble_is_waited_out(hub, run, waits, where, status):
    hub.fault = Fault(where, status, times=2, page=b"<html>Busy</html>")
    absahub.push(run, "owner/model")
    assert len(hub.repos["model", "owner/model"].commits) == 1
    assert (len(waits), hub.fault.times) == (2, 0)


@pytest.mark.parametrize(
    ("status", "headers", "waited"),
    [
        (429, {"Retry-After": "7"}, [7, 7]),
        (429, {"Retry-After": "3600"}, []),
        (429, {"RateLimit": '"api";r=0;t=240'}, [241, 241]),
        (500, {"RateLimit": '"api";r=90;t=240'}, [1, 4]),
    ],
)
def test_the_hubs_own_wait_is_kept_unless_it_is_long(hub, run, waits, status, headers, waited):
    hub.fault = Fault("/commit/", status, headers=headers)
    with pytest.raises(AbsahubError, match="Try again later"):
        absahub.push(run, "owner/model")
    assert waits == waited


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault("/commit/", 500), "Trouble with Bearer <token>"),
        (Fault("/commit/", 403), "may not write"),
        (Fault("/commit/", 0), "Check the connection"),
        (
            Fault("/validate", 400, page=b'{"errors": [{"message": "Odd licence"}]}'),
            "licence. Mend",
        ),
    ],
)
def test_an_error_gives_the_cause_and_not_the_token(hub, run, waits, fault, message):
    hub.fault = fault
    with pytest.raises(AbsahubError, match=message) as caught:
        absahub.push(run, "owner/model", output_dir="copy")
    assert TOKEN not in str(caught.value)
    assert caught.value.__context__ is None
    hub.fault = None
    assert absahub.push(run, "owner/model", output_dir="copy").url


def test_a_sweep_repeats_its_upload_without_training_again(hub, cli, waits, tiny_options, tmp_path):
    command = [*BENCHMARK, *tiny_options, "--seeds", "1,2", "--push-to-hub", "runs", "--private"]
    hub.fault = Fault("seed-2/commit/", 500)
    status, _, err = cli(*command)
    assert status == 2
    assert "safe on disk" in err
    results = {file: file.read_bytes() for file in tmp_path.glob("out/**/result.json")}
    hub.fault = None
    assert cli(*command)[0] == 0
    assert all(file.read_bytes() == content for file, content in results.items())
    models = [("model", f"owner/runs-sample-cafes-lstm-seed-{seed}") for seed in (1, 2)]
    assert list(hub.repos) == [("dataset", "owner/runs"), *models]
    assert all(repo.private for repo in hub.repos.values())
    assert all("model.safetensors" in hub.repos[model].files for model in models)
