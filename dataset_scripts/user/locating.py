"""Checking users' entries, and giving every aspect its offsets."""

import logging
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from absahub.dataset_scripts.entries import IMPLICIT, Entry, Mention, fold_text
from absahub.errors import AbsahubError
from absahub.text.words import check_limits, find_mentions, normalize, plain_words, split_words

logger = logging.getLogger(__name__)

_MOST_SHOWN = 5


def locate_all(entries: Iterable[Entry]) -> list[Entry]:
    """The entries, fit to train on. One error names the first few faults, so they can be mended."""
    located: list[Entry] = []
    faults: list[str] = []
    guessed: list[str] = []
    for entry in entries:
        if fault := entry.problem or _fault_of(entry):
            faults.append(f"{entry.where}: {fault}")
        else:
            if not entry.unusable:
                _locate(entry, faults, guessed)
            located.append(entry)
        if len(faults) > _MOST_SHOWN:
            raise AbsahubError("\n".join([*faults[:_MOST_SHOWN], "More faults follow these."]))
    if faults:
        raise AbsahubError("\n".join(faults))
    if guessed:
        logger.warning(
            "%s: the aspect occurs more than once in its text and has no start (%d such in all). "
            "Where there is a row for each occurrence they are paired in order; otherwise the "
            "first is used. Add a start column to choose.",
            guessed[0],
            len(guessed),
        )
    return located


def _fault_of(entry: Entry) -> str | None:
    distinct = {
        (m.term, m.start, m.end, m.category) for m in entry.mentions
    }  # a short text may recur often
    try:
        check_limits(entry.text, len(entry.opinions or distinct))
    except AbsahubError as error:
        return str(error)
    return None if entry.text.strip() else "the text is blank. Fill it in, or remove it."


def _locate(entry: Entry, faults: list[str], guessed: list[str]) -> None:
    unplaced = Counter(_folded(m.term) for m in entry.mentions if m.term and m.start is None)
    placed: Counter[str] = Counter()

    def search(mention: Mention, term: str) -> Mention:
        found, key = list(find_mentions(entry.text, term)), _folded(term)
        if not found:
            raise AbsahubError(
                f"the aspect {term[:60]!r} is not in the text as whole words. "
                "Write it as the text does, or give its start."
            )
        if len(found) > 1:
            guessed.append(mention.where)
        span = found[placed[key] if unplaced[key] == len(found) else 0]
        placed[key] += 1
        return mention._replace(start=span["start"], end=span["end"])

    for index, mention in enumerate(entry.mentions):
        try:
            if mention.unusable:
                continue
            if not mention.category and _is_implicit(entry.text, mention):
                entry.mentions[index] = mention._replace(unusable=IMPLICIT)
            elif not (mention.label or "").strip():
                raise AbsahubError("the aspect has no label. Fill it in, or remove the aspect.")
            elif mention.category:
                if not plain_words(mention.category):
                    raise AbsahubError(f"the category {mention.category!r} has no word. Name it.")
            elif mention.start is not None:
                entry.mentions[index] = place(entry.text, mention, mention.start)
            else:
                entry.mentions[index] = search(mention, mention.term or "")
        except AbsahubError as error:
            faults.append(f"{mention.where}: {error}")


def _is_implicit(text: str, mention: Mention) -> bool:
    if mention.term is None:
        return mention.start is None
    return mention.term.strip() == "NULL" and "NULL" not in text


def start_of_nth(text: str, term: str, ordinal: int) -> int:
    """Counted from 0 as SetFit does, by exact characters; failing that, by whole words."""
    words = [span["start"] for span in find_mentions(text, term)]
    exact = [match.start() for match in re.finditer(f"(?={re.escape(term)})", text)]
    if ordinal < len(exact) and (exact[ordinal] in words or ordinal >= len(words)):
        return exact[ordinal]
    if ordinal < len(words):
        return words[ordinal]
    raise AbsahubError(
        f"the ordinal is {ordinal}, but the text has {len(words)} of {term[:60]!r}. "
        "Ordinals count from 0; mend it."
    )


def place(text: str, mention: Mention, start: int) -> Mention:
    """Trust offsets as they are or, if saving has since lengthened the text, as they were."""
    try:
        return _verify(text, mention, start)
    except AbsahubError:
        for undo in (normalize, _with_line_feeds):
            if mention.term and len(undo(text)) < len(text):
                moved, end = _moved(text, start, undo), mention.end
                with suppress(AbsahubError):
                    shifted = mention._replace(start=moved, end=end and _moved(text, end, undo))
                    return _verify(text, shifted, moved)
        raise


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


def _moved(text: str, offset: int, undo: Callable[[str], str]) -> int:
    """Where an offset into `undo(text)` lies in `text`."""
    return bisect_right(range(len(text) + 1), offset, key=lambda i: len(undo(text[:i]))) - 1


def _verify(text: str, mention: Mention, start: int) -> Mention:
    term = mention.term
    if mention.end is not None:
        ends = [mention.end]
    elif term is None:
        raise AbsahubError(f"there is a start, {start}, but no aspect. Fill the aspect in.")
    else:  # the aspect may be typed with other spaces or accents than the text has
        nearby = split_words(text[start : start + 4 * len(term)])
        ends = [start + len(term.strip()), *(start + word.end for word in nearby)]
    for end in ends:
        found = text[start:end] if 0 <= start < end <= len(text) else ""
        shifted = term is not None and found[:1].isspace() and found != term
        if split_words(found) and not shifted and (term is None or _folded(found) == _folded(term)):
            return mention._replace(end=end)
    wanted = repr(term[:60]) if term else "an aspect"
    raise AbsahubError(
        f"the offsets {start}:{ends[0]} select {text[start : ends[0]][:60]!r} of a text of "
        f"{len(text)} characters, not {wanted}. Offsets count characters from 0; mend them."
    )


def _folded(term: str) -> str:
    return fold_text(term.replace("\xad", ""))  # a soft hyphen is not seen, and so not typed
