"""E-mail addresses, telephone numbers and card numbers, masked."""

import regex

MASK = "•"

_ADDRESS = r"(?<![\w.%+'-])[\w.%+'-]++[@＠][\w-]+(?:\.[\w-]+)+"
_NUMBER = r"\+?\(?\d(?:[\p{Zs}\p{Pd}./()]{0,3}\d){6,}"  # seven digits or more
_OTHER_FIGURES = (
    r"\d{4}[-/.][01]?\d[-/.][0-3]?\d",  # dates
    r"[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)?\d\d",
    r"(?:19|20)\d\d ?[-–/] ?(?:19|20)\d\d",  # ranges of years, of times and of round amounts
    r"\d\d?[.:]\d\d ?[-–] ?\d\d?[.:]\d\d",
    r"[1-9]\d{0,2}00 ?[-–/] ?[1-9]\d{0,2}000?(?! \d)",
    r"\p{Sc} ?\d+(?:[.,]\d+)*",  # amounts
)
_CONTACT = regex.compile(
    rf"({_ADDRESS})|(?<![\d+])(?:{'|'.join(_OTHER_FIGURES)})(?![-/.]?\d)|({_NUMBER})"
)


def mask_contacts(text: str) -> str:
    """The length stays the same, so offsets hold. An order's long number is masked too."""
    return _CONTACT.sub(lambda match: MASK * len(match[0]) if match.lastindex else match[0], text)
