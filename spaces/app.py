"""What a Hugging Face Space runs. `absahub demo` serves the same app."""

from pathlib import Path

from absahub.publishing.space_settings import read_settings
from absahub.spaces.serving import build_app, launch

if __name__ == "__main__":
    demo = build_app(**read_settings(Path(__file__).parent))
    launch(demo)  # a Space sets the address, which is loopback anywhere else
