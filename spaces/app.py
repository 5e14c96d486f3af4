"""What a Hugging Face Space runs. `absahub demo` serves the same app."""

from pathlib import Path

from absahub.spaces import zero_gpu

if __name__ == "__main__":
    zero_gpu.connect()

    from absahub.hub.space import read_settings
    from absahub.spaces.serving import build_app, launch

    demo = build_app(**read_settings(Path(__file__).parent))
    launch(demo)  # a Space sets the address, which is loopback anywhere else
    demo.block_thread()
