"""The whole page, and the server with its limits."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from absahub.catalogue import describe_methods
from absahub.errors import AbsahubError
from absahub.hub.checkpoints import find_checkpoints
from absahub.inference.devices import Device
from absahub.modeling import get_method
from absahub.ranking.sources.loading import shipped_name
from absahub.spaces import analysis_tab, compare_tab, leaderboard_tab, model_tabs, zero_gpu
from absahub.spaces.boards import Boards
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.uploads import keep_nothing
from absahub.spaces.widgets import panel, parts, render, stylesheet
from absahub.store.remote import is_on_hub

logger = logging.getLogger(__name__)

MAX_WAITING = 32
MAX_REQUEST_BYTES = 16_000_000  # room for the folder of an analysis, in base64


def demo(
    results: Sequence[str | Path] = (),
    *,
    checkpoints: Sequence[str | Path] | None = None,
    port: int | None = None,
    trust_remote_code: bool = False,
    device: Device = None,
) -> None:
    """Serve the Space's app on loopback, until interrupted.

    `results` are sources as for `rank`. `checkpoints` are folders or Hub ids, and by default those
    in the folders among `results`.
    """
    results = [results] if isinstance(results, str | Path) else results
    if checkpoints is None:
        folders = [Path(r).expanduser() for r in results if not (shipped_name(r) or is_on_hub(r))]
        checkpoints = [found for folder in folders for found in find_checkpoints(folder)]
    app = build_app(results, checkpoints, trust_remote_code=trust_remote_code, device=device)
    try:
        url = launch(app, server_name="127.0.0.1", server_port=port, quiet=True)
    except OSError as error:
        busy = f"Port {port} is" if port else "The ports from 7860 are"
        raise AbsahubError(f"{busy} in use or not allowed. Choose another --port.") from error
    print(url, flush=True)
    logger.info("Open that address in a browser. Ctrl-C stops the demo.")
    app.block_thread()


def build_app(
    results: Sequence[str | Path] = (),
    checkpoints: Sequence[str | Path] = (),
    *,
    trust_remote_code: bool = False,
    device: Device = None,
) -> gr.Blocks:
    if zero_gpu.is_active():
        device = "cpu"  # this process is only told that it has a GPU
    offered = OfferedModels(checkpoints, trust_remote_code=trust_remote_code, device=device)
    methods = [
        method | {"pipeline": get_method(method["id"]).model.pipeline_class.task_name}
        for method in describe_methods()
    ]
    boards = Boards(results, {method["id"]: method for method in methods})
    with gr.Blocks(title="absahub", analytics_enabled=False) as app:
        panel(parts.header())
        with gr.Tab("Leaderboard"):
            leaderboard_tab.build(app, boards)
        with gr.Tab("Compare"):
            compare_tab.build(boards)
        with gr.Tab("Try it"):
            model_tabs.build_try_it(offered)
        with gr.Tab("Opinions"):
            model_tabs.build_opinions(offered)
        with gr.Tab("Analyze"):
            analysis_tab.build(offered)
        with gr.Tab("Methods"):
            panel(
                render("methods", methods=methods, results=boards.coverage()),
                "methods",
                ("search",),
            )
    return app.queue(max_size=MAX_WAITING, api_open=False)


def launch(app: gr.Blocks, **options: Any) -> str:
    """Start serving the app in a thread, and return its address."""
    body_limit = Middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    # The semi-bold that Gradio ships lacks most letters.
    fonts = [gr.themes.LocalFont("IBM Plex Sans", (400, 700)), "system-ui", "sans-serif"]
    theme = gr.themes.Default(primary_hue="blue", neutral_hue="slate", font=fonts).set(
        # Gradio's own shades fall short of a contrast of 4.5 to 1.
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_400",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
    )
    _, url, _ = app.launch(
        theme=theme,
        head=f"<style>{stylesheet()}</style>",
        prevent_thread_lock=True,
        footer_links=["gradio", "settings"],
        app_kwargs={"middleware": [body_limit]},
        max_file_size=0,  # files come inside requests, so Gradio's upload folder stays empty
        share=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        **options,
    )
    keep_nothing(app)
    return url
