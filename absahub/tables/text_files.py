"""Text files in the encodings that people save them in."""

import codecs
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from absahub.errors import AbsahubError
from absahub.tables.rows import MAX_ROW_CHARACTERS

logger = logging.getLogger(__name__)

_CHUNK = 1 << 16
_MARKS = {  # UTF-32 comes first, since its mark begins with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_UTF8_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def open_text(path: str | Path) -> TextIO:
    """Open UTF-8, UTF-16 or Windows-1252 text. Every kind of line end is read as a line feed."""
    path = existing_file(path)
    return path.open(encoding=find_encoding(path))


def existing_file(path: str | Path) -> Path:
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise AbsahubError(f"{path} is a folder or a pipe. Give the path of a file.")
        path.open("rb").close()
    except OSError as error:
        raise AbsahubError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return path


def find_encoding(path: Path) -> str:
    """An encoding that decodes the whole file, so that no job fails halfway through it."""
    with path.open("rb") as file:
        start = file.read(1024)
    declared = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    if not declared and start.count(0) > len(start) / 4:
        declared = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    encoding = declared or "utf-8"
    line = _first_undecodable_line(path, encoding)
    if line is None:
        return encoding
    # Windows-1252 decodes nearly anything, and would garble a UTF-8 file with one damaged byte.
    if not declared and not _holds_utf8(path) and not _first_undecodable_line(path, "cp1252"):
        logger.warning("%s is not UTF-8, so it is read as Windows-1252.", path)
        return "cp1252"
    raise AbsahubError(
        f"{path}, line {line}: these bytes are not {encoding.removesuffix('-sig').upper()} text. "
        "The file is binary, damaged or in another encoding. Save it as UTF-8."
    )


def bounded_lines(file: TextIO) -> Iterator[str]:
    """The lines. Of one that is past the limit, only enough is kept to show that it is."""
    while line := file.readline(MAX_ROW_CHARACTERS + 1):
        rest = line
        while len(rest) > MAX_ROW_CHARACTERS and not rest.endswith(("\n", "\r")):
            rest = file.readline(MAX_ROW_CHARACTERS + 1)
        yield line


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK):
                text = decoder.decode(chunk)
                if "\0\0" in text:  # one may stray into an export, but a run is binary data
                    return line + text.count("\n", 0, text.index("\0\0"))
                line += text.count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start)
    return None


def _holds_utf8(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="surrogateescape") as file:
        return any(map(_UTF8_BEYOND_ASCII.search, iter(lambda: file.read(_CHUNK), "")))
