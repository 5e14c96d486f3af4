"""Mitchell's tweets: a token a line, whose last column is `O`, or `B-` or `I-` and a polarity."""

import html
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, Mention


def read_mitchell(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    tweets = path.read_text(encoding or "utf-8").strip("\n").split("\n\n")
    for number, tweet in enumerate(tweets, 1):
        where, text = f"{path}, tweet {number}", ""
        mentions: list[Mention] = []
        for line in tweet.split("\n"):  # splitlines() would cut at control characters in tokens
            token, *_, tag = line.split("\t")
            start = len(text)
            text += _repair(token) + " "
            if tag.startswith("B-"):
                mentions.append(Mention(where, None, start, len(text) - 1, tag[2:]))
            elif tag.startswith("I-"):
                mentions[-1] = mentions[-1]._replace(end=len(text) - 1)
        yield Entry(where, f"{path.stem}-{number}", text[:-1], mentions)


def _repair(token: str) -> str:
    """Undo UTF-8 that was encoded twice, and HTML entities."""
    with suppress(UnicodeError):
        token = token.encode("latin-1").decode("utf-8")
    return html.unescape(token) if token.endswith(";") else token
