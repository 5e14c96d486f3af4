"""Text files in the encodings that people save them in."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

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
# What spreadsheets and editors save, where they do not save Unicode.
_CODE_PAGES = [f"cp{n}" for n in (*range(1250, 1259), 850, 874, 932, 949, 950)]
_CODE_PAGES += ["euc-jp", "gb18030", "koi8-r", "mac-roman"]


def open_text(path: str | Path, *, encoding: str | None = None) -> TextIO:
    """Open UTF-8, UTF-16 or Windows-1252 text, or that in `encoding`. Line ends become "\\n"."""
    path = existing_file(path)
    return open_decoded(path, find_encoding(path, encoding))


def format_suffix(path: Path) -> str:
    """That of reviews.csv.gz is ".csv"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_decoded(path: Path, encoding: str, **options: Any) -> TextIO:
    return io.TextIOWrapper(_open_bytes(path), encoding, **options)


def _open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def existing_file(path: str | Path) -> Path:
    path = Path(path).expanduser()
    try:
        if path.exists() and not path.is_file():
            raise AbsahubError(f"{path} is a folder or a pipe. Give the path of a file.")
        path.open("rb").close()
    except OSError as error:
        raise AbsahubError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return path


def find_encoding(path: Path, named: str | None = None) -> str:
    """An encoding that decodes the whole file, so that no job fails halfway through it."""
    try:
        return _find_encoding(path, named)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise AbsahubError(
            f"{path} cannot be unpacked as gzip ({error}). Fetch it again."
        ) from None


def _find_encoding(path: Path, named: str | None) -> str:
    with _open_bytes(path) as file:
        start = file.read(1024)
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    known = marked or (named and _checked(named))
    if known in (None, "utf-16") and not marked and start.count(0) > len(start) / 4:
        known = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    encoding = known or "utf-8"
    if (line := _first_undecodable_line(path, encoding)) is None:
        return encoding
    # A code page decodes nearly anything, and would garble a UTF-8 file with one damaged byte.
    likeliest = None if known or _holds_utf8(path) else _likeliest_code_page(path)
    if likeliest == "cp1252" and not _first_undecodable_line(path, likeliest):
        logger.warning(
            "%s is not UTF-8, so it is read as Windows-1252. If it is not that, pass --encoding.",
            path,
        )
        return likeliest
    hint = f", which may be {likeliest}" if likeliest not in (None, "cp1252") else ""
    raise AbsahubError(
        f"{path}, line {line}: these bytes are not {encoding.removesuffix('-sig').upper()} text. "
        f"The file is binary, damaged or in another encoding{hint}. "
        "Save it as UTF-8, or name its encoding with --encoding."
    )


def unless_utf8(path: Path, encoding: str | None) -> str | None:
    """For a file that absahub wrote as UTF-8, and that a user may since have saved otherwise."""
    return encoding if encoding and _first_undecodable_line(existing_file(path), "utf-8") else None


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding)  # which also refuses codecs that are not of text, such as "zip"
    except (LookupError, ValueError):
        raise AbsahubError(
            f"The encoding {encoding!r} is unknown. Give one such as utf-8, cp1251 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name


def _likeliest_code_page(path: Path) -> str | None:
    """Windows-1252 unless another is clearly likelier, since a few accents suit many."""
    import chardet

    with _open_bytes(path) as file:
        lines = iter(lambda: file.readline(1000), b"")
        sample = b"".join(islice((line for line in lines if not line.isascii()), 200))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES)
    western, best = sample.decode("cp1252", "replace"), guesses[0]["confidence"]
    names = [g["encoding"] for g in guesses if g["encoding"] and g["confidence"] >= 0.6 * best]
    no_sign = best < 0.05 and not re.search("[À-ÿ]{2}", western)  # as other alphabets have
    if no_sign or any(sample.decode(name, "replace") == western for name in names):
        return "cp1252"
    return next(iter(names), None)


def bounded_lines(file: TextIO) -> Iterator[str]:
    """The lines. Of one that is past the limit, only enough is kept to show that it is."""
    while line := file.readline(MAX_ROW_CHARACTERS + 1):
        rest = line
        while len(rest) > MAX_ROW_CHARACTERS and not rest.endswith(("\n", "\r")):
            rest = file.readline(MAX_ROW_CHARACTERS + 1)
        yield line


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with _open_bytes(path) as file:
        try:
            while chunk := file.read(_CHUNK):
                text = decoder.decode(chunk)
                if "\0\0" in text:  # one may stray into an export, but a run is binary data
                    return line + text.count("\n", 0, text.index("\0\0"))
                line += text.count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object.count(b"\n", 0, error.start)
        except UnicodeError:  # UTF-16 that has no mark
            return line
    return None


def _holds_utf8(path: Path) -> bool:
    with open_decoded(path, "utf-8", errors="surrogateescape") as file:
        return any(map(_UTF8_BEYOND_ASCII.search, iter(lambda: file.read(_CHUNK), "")))
