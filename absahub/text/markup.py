"""Text without its HTML, and the way back to offsets in the original."""

import html.entities
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

# With its semicolon only: `html.unescape` alone would turn "sales&notes" into "sales¬es".
_ENTITY = regex.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|td|th|table|blockquote|pre|section|article"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|mark|code|strike|del|ins|center|wbr|o:p"
    "|html|head|body|meta|tbody|thead|script|style|video|input"
)
# Only HTML's own names, with well-formed attributes: "I <3 it" and "<sigh>" are the writer's.
_TAG = r"""</?(?:{})(?:\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>]+))*+\s*/?>"""
_HIDDEN = r"<!--[^<>]*-->|<!doctype[^<>]*>|<(script|style)\b[^<>]*>[^<]*</\1>"
_INLINE_TAG = regex.compile(f"{_HIDDEN}|{_TAG.format(_INLINE)}", regex.IGNORECASE)
_BLOCK_TAGS = regex.compile(rf"(?:{_TAG.format(_BLOCKS)}\s*)+", regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class EditedText:
    """A text that was made from an original, with the span there of each of its characters."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    @classmethod
    def of(cls, original: str) -> "EditedText":
        return cls(original, range(len(original)), range(1, len(original) + 1))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """For a span of `text` that is not empty."""
        return self.starts[start], self.ends[end - 1]

    def sub(
        self, pattern: regex.Pattern[str], new: str | Callable[[regex.Match[str]], str]
    ) -> "EditedText":
        """As `pattern.sub`. Each character of a replacement stands for all that it replaced."""
        if not (matches := [match for match in pattern.finditer(self.text) if match[0]]):
            return self
        parts, starts, ends, done = [], array("i"), array("i"), 0
        for match in matches:
            part = new if isinstance(new, str) else new(match)
            start, end = self.original_span(*match.span())
            parts += [self.text[done : match.start()], part]
            starts.extend([*self.starts[done : match.start()], *[start] * len(part)])
            ends.extend([*self.ends[done : match.start()], *[end] * len(part)])
            done = match.end()
        starts.extend(self.starts[done:])
        ends.extend(self.ends[done:])
        return EditedText("".join(parts) + self.text[done:], starts, ends)


def strip_html(text: str) -> EditedText:
    """Entities become characters, block tags line breaks, and other tags nothing."""
    edited = EditedText.of(text)
    if "&" in text or "<" in text:
        edited = edited.sub(_ENTITY, _character).sub(_INLINE_TAG, "").sub(_BLOCK_TAGS, "\n\n")
    return edited


def unescape(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: regex.Match[str]) -> str:
    name = match[1]
    if name.startswith("#") or f"{name};" in html.entities.html5:
        return html.unescape(f"&{name};").replace("\xa0", " ")
    return f"&{name};"
