"""A reader for each format. Each yields the entries of one file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.acos import read_acos
from absahub.dataset_scripts.readers.arts import read_arts
from absahub.dataset_scripts.readers.asqp import read_asqp
from absahub.dataset_scripts.readers.aste import read_aste
from absahub.dataset_scripts.readers.memd import read_memd
from absahub.dataset_scripts.readers.mitchell import read_mitchell
from absahub.dataset_scripts.readers.semeval_json import read_semeval_entries
from absahub.dataset_scripts.readers.semeval_xml import read_semeval_categories, read_semeval_xml
from absahub.dataset_scripts.readers.sentihood import read_sentihood
from absahub.dataset_scripts.readers.three_line import read_three_line
from absahub.dataset_scripts.readers.tsa import read_tsa

READERS: dict[str, Callable[[Path, str | None], Iterator[Entry]]] = {
    "acos": read_acos,
    "arts": read_arts,
    "asqp": read_asqp,
    "aste": read_aste,
    "memd": read_memd,
    "mitchell": read_mitchell,
    "semeval-categories": read_semeval_categories,
    "semeval-json": read_semeval_entries,
    "semeval-xml": read_semeval_xml,
    "sentihood": read_sentihood,
    "three-line": read_three_line,
    "tsa": read_tsa,
}
TOKENISED_FORMATS = ("acos", "asqp", "aste", "memd")
