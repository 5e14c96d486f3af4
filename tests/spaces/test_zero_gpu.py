"""Hugging Face's `spaces` package needs their servers, so a stand-in lends the GPU."""

import pickle
import sys
from base64 import b64encode
from types import SimpleNamespace

import gradio as gr
import pytest

from absahub.spaces import analysis_tab, zero_gpu
from absahub.spaces.offered_models import OfferedModels


@pytest.mark.parametrize("quota", [True, False])
def test_a_report_is_written_on_the_lent_gpu_or_else_on_the_cpu(models, monkeypatch, quota):
    devices = []

    def lend(work, duration):
        def in_a_worker(*arguments, **options):
            arguments, options = pickle.loads(pickle.dumps((arguments, options)))
            if not quota:
                raise gr.Error("ZeroGPU quota exceeded")
            work(*arguments, **options)

        return in_a_worker

    def write(*arguments, **options):
        devices.append(str(options["device"]))
        analysis_tab._write_findings(*arguments, **options)

    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=lend))
    offered = OfferedModels([models / "opinion-slots"], trust_remote_code=False, device="cpu")
    upload = b64encode(b"text\nThe cake was dry.\n").decode() + ":a.csv"
    request = analysis_tab.Request(upload, offered.names("structured")[0], ["text"])
    page, _ = analysis_tab.report(offered, zero_gpu.gpu_first(write), lambda *_: 0, request)
    assert "Your report" in page
    assert devices == ["None" if quota else "cpu"]
