"""The built-in sample: three small model-labelled domains, marked up with whole opinions.

Scores on it only show that the tool runs. The header of each file explains the notation.
"""

import re
from pathlib import Path

from absahub.errors import unknown_name
from absahub.records import Opinion, Sentence, Span

DOMAINS = ("cafes", "cameras", "hotels")

_FOLDER = Path(__file__).parent / "data" / "sample"
_POLARITIES = {"+": "positive", "-": "negative", "=": "neutral", "?": "neutral"}
_REQUEST = "?"
_PLAIN = r"[^<>\[\]{}]+"
_PART = re.compile(
    rf"""(?: <(?P<holder>{_PLAIN})>
           | \[(?P<target>{_PLAIN})\]
           | \{{(?P<sign>[-+=?])(?P<expression>{_PLAIN})\}}
         )(?P<numbers>[1-9]*)
         | (?P<plain>{_PLAIN})""",
    re.VERBOSE,
)


def read_sample(domain: str) -> list[Sentence]:
    """A domain's sentences, each with its `id`, `text` and `opinions`."""
    if domain not in DOMAINS:
        raise unknown_name("sample domain", domain, DOMAINS)
    return read_marked(_FOLDER / f"{domain}.txt")


def read_marked(file: Path) -> list[Sentence]:
    """Any file in the sample's notation, in which `{?...}` also marks the wish of a request."""
    lines = file.read_text(encoding="utf-8").splitlines()
    marked = (line for line in lines if line and not line.startswith("#"))
    return [parse_marked(line, f"{file.stem}-{number:03}") for number, line in enumerate(marked, 1)]


def parse_marked(line: str, sentence_id: str) -> Sentence:
    if _PART.sub("", line):
        raise ValueError(f"{sentence_id} has a malformed mark: {line}")
    text = ""
    opinions: dict[str, Opinion] = {}
    for part in _PART.finditer(line):
        start = len(text)
        text += part["plain"] or part["holder"] or part["target"] or part["expression"]
        if part["plain"]:
            continue
        for number in part["numbers"] or "1":
            span: Span = {"start": start, "end": len(text)}
            opinion = opinions.setdefault(
                number, {"holder": [], "target": [], "expression": [], "polarity": None}
            )
            if part["holder"]:
                opinion["holder"].append(span)
            elif part["target"]:
                opinion["target"].append(span)
            else:
                polarity = _POLARITIES[part["sign"]]
                if opinion["polarity"] not in (None, polarity):
                    raise ValueError(f"{sentence_id} gives opinion {number} two polarities: {line}")
                opinion["expression"].append(span)
                opinion["polarity"] = polarity
                if part["sign"] == _REQUEST:
                    opinion["request"] = True
    return {"id": sentence_id, "text": text, "opinions": [opinions[n] for n in sorted(opinions)]}
