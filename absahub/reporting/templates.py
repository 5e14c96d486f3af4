"""The one way that pages and cards are filled in."""

import base64
from pathlib import Path

import jinja2


def load_templates(*folders: Path, html: bool = True) -> jinja2.Environment:
    """Templates from these folders, which can also include this package's, such as base.css.

    A name that is not given is an error. In HTML, every value is escaped.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).parent / "data"]),
        autoescape=html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["data_url"] = _data_url
    return templates


def _data_url(content: str | bytes, media_type: str) -> str:
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"
