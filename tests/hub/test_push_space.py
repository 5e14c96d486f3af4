import json
import tomllib

import pytest
from huggingface_hub import SpaceCard
from packaging.requirements import Requirement
from processes import ROOT

import absahub
from absahub.errors import AbsahubError
from absahub.hub.space import read_settings

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_the_space_carries_the_whole_package(hub, cli):
    assert cli("push", "space", "owner/demo")[0] == 0
    space = hub.repos["space", "owner/demo"]
    assert (space.sdk, len(space.commits)) == ("gradio", 1)
    for package in PROJECT["tool"]["setuptools"]["packages"]:
        folder = package.replace(".", "/")
        for pattern in ("[!.]*.*", "templates/*", "data/**/*.*"):
            for file in (ROOT / folder).glob(pattern):
                name = file.relative_to(ROOT).as_posix()
                uploaded = space.files.get(name, space.files.get(file.name))  # or at the top
                assert uploaded == file.read_bytes(), name
    assert not any("__pycache__" in name for name in space.files)

    header = SpaceCard(space.files["README.md"].decode()).data
    assert header.app_file in space.files
    needed = space.files["requirements.txt"].decode().splitlines()[1:]
    assert needed == PROJECT["project"]["dependencies"], "Update spaces/requirements.txt"
    (gradio,) = (r for r in map(Requirement, needed) if r.name == "gradio")
    assert header.sdk_version in gradio.specifier


def test_it_shows_what_the_owner_chose_from_here_and_from_the_hub(hub, run, tmp_path):
    from absahub.spaces.serving import build_app

    absahub.push(run, "owner/model")
    (tmp_path / "mine.csv").write_text("method,dataset,accuracy,macro_f1\nmine,sample-cafes,1,1\n")
    (run / "customers.csv").write_text("not for the Hub")
    shown = {"results": ["owner/model", "mine.csv"], "checkpoints": [run, "owner/model"]}
    pushed = absahub.push("space", "owner/demo", output_dir="folder", **shown)
    assert not any("customers" in name for name in pushed.files)
    run.rename(tmp_path / "gone")
    (tmp_path / "mine.csv").unlink()

    page = str(build_app(**read_settings(tmp_path / "folder")).get_config_file())
    for text in ("2 methods on 1 dataset", "atae-lstm · sample-cafes (2)"):
        assert text in page

    absahub.push("space", "owner/demo")
    left = hub.repos["space", "owner/demo"].files
    assert not any(name.startswith(("checkpoints/", "results/")) for name in left)


def test_a_free_account_gets_zerogpu_and_hears_why(hub, cli):
    hub.paid_hardware = {"cpu-basic"}
    status, _, err = cli("push", "space", "owner/demo", "--hardware", "cpu")
    assert (status, "--hardware zerogpu" in err, hub.repos) == (2, True, {})
    status, _, err = cli("push", "space", "owner/demo")
    space = hub.repos["space", "owner/demo"]
    assert (status, "needs a paid plan" in err, space.hardware) == (0, True, "zero-a10g")
    absahub.push("space", "owner/demo")
    assert space.hardware == "zero-a10g"
    absahub.push("space", "owner/demo", hardware="cpu")
    assert space.hardware == "cpu-basic"
    with pytest.raises(AbsahubError, match="Unknown hardware 'a100'"):
        absahub.push("space", "owner/demo", hardware="a100")


def test_a_space_over_a_gigabyte_is_refused_before_any_request(hub, run):
    (run / "README.md").write_text("My own card, so that none is made from the weights.")
    header = json.dumps({"w": {"dtype": "U8", "shape": [10**9], "data_offsets": [0, 10**9]}})
    with (run / "model.safetensors").open("wb") as weights:
        weights.write(len(header).to_bytes(8, "little") + header.encode())
        weights.truncate(weights.tell() + 10**9)  # sparse, so it takes no room
    with pytest.raises(AbsahubError, match=r"checkpoints/1/run 1,000 MB.*takes 1,000 MB"):
        absahub.push("space", "owner/demo", checkpoints=[run])
    assert hub.requests == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"format_version": 2}), "Upgrade absahub"),
        ("[", "damaged"),
        ("[]", "no valid format_version"),
    ],
)
def test_settings_that_cannot_be_read(tmp_path, content, message):
    (tmp_path / "space.json").write_text(content)
    with pytest.raises(AbsahubError, match=message):
        read_settings(tmp_path)
