"""A reader for each format. Each yields the entries of one file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.aspects import (
    read_arts,
    read_mitchell,
    read_sentihood,
    read_three_line,
    read_tsa,
)
from absahub.dataset_scripts.readers.opinion_tuples import (
    read_acos,
    read_asqp,
    read_aste,
    read_memd,
)
from absahub.dataset_scripts.readers.semeval_json import read_semeval_entries
from absahub.dataset_scripts.readers.semeval_xml import read_semeval_categories, read_semeval_xml
from absahub.dataset_scripts.readers.themes import read_cebab, read_fabsa, read_oats

READERS: dict[str, Callable[[Path, str | None], Iterator[Entry]]] = {
    "acos": read_acos,
    "arts": read_arts,
    "asqp": read_asqp,
    "aste": read_aste,
    "cebab": read_cebab,
    "fabsa": read_fabsa,
    "memd": read_memd,
    "mitchell": read_mitchell,
    "oats": read_oats,
    "semeval-categories": read_semeval_categories,
    "semeval-json": read_semeval_entries,
    "semeval-xml": read_semeval_xml,
    "sentihood": read_sentihood,
    "three-line": read_three_line,
    "tsa": read_tsa,
}
TOKENISED_FORMATS = ("acos", "asqp", "aste", "memd")
