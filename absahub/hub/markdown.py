"""Cards: YAML metadata above a Markdown template, in which users' names stay text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml
from huggingface_hub import RepoCard

from absahub.errors import AbsahubError
from absahub.reporting.templates import load_templates

CARD_FILE = "README.md"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(value: object) -> str:
    """A code span, in which nothing is a link, a tag or the end of a paragraph."""
    text = "".join(c if c.isprintable() else " " for c in str(value)).strip() or " "
    ticks, gap = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{text}{gap}{ticks}"


def code_cell(value: object) -> str:
    return code(value).replace("|", r"\|")


def code_block(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


@cache
def _templates() -> jinja2.Environment:
    templates = load_templates(Path(__file__).parent / "templates", html=False)
    templates.filters |= {"code": code, "cell": code_cell, "block": code_block}
    return templates


def render_card(template: str, metadata: dict[str, Any], **context: Any) -> str:
    body = _templates().get_template(f"{template}.md.jinja").render(context)
    return join_card(metadata, f"\n{body.strip()}\n")


def join_card(metadata: dict[str, Any], body: str) -> str:
    given = {name: value for name, value in metadata.items() if value not in (None, [])}
    return f"---\n{yaml.safe_dump(given, sort_keys=False, allow_unicode=True)}---\n{body}"


def split_card(card: str) -> tuple[dict[str, Any], str]:
    if not card.lstrip().startswith("---"):  # RepoCard would warn of a card without a header
        return {}, card
    try:
        parsed = RepoCard(card)
    except (TypeError, ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise AbsahubError(f"The header of {CARD_FILE} is not YAML ({cause}). Mend it.") from error
    return parsed.data.to_dict(), parsed.text
