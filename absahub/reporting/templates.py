"""The one way that pages and cards are filled in."""

from pathlib import Path

import jinja2


def load_templates(*folders: Path, html: bool = True) -> jinja2.Environment:
    """A name that is not given is an error. In HTML, every value is escaped."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
