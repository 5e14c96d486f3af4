"""The corpora that have an id: who made them, on what terms, and which files they are."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from types import MappingProxyType

from absahub.dataset_scripts.entries import POLARITIES
from absahub.records import Task


@dataclass(frozen=True)
class CorpusFile:
    """One file of a GitHub repository, pinned by commit and checksum."""

    split: str
    repo: str
    commit: str
    path: str
    sha256: str
    size: int


_FILES = json.loads((resources.files(__package__) / "data/files.json").read_text("utf-8"))


@dataclass(frozen=True)
class Corpus:
    id: str
    title: str
    credit: str
    terms: str
    format: str
    tasks: tuple[Task, ...]  # the first is the corpus's own
    language: str = "en"
    labels: tuple[str, ...] = POLARITIES
    redistributable: bool = False
    needs_licence: bool = False  # if so, it is never downloaded

    @property
    def files(self) -> tuple[CorpusFile, ...]:
        return tuple(CorpusFile(**file) for file in _FILES.get(self.id, []))


def _semeval(id: str, title: str, credit: str) -> Corpus:
    terms = "Released through META-SHARE; the files state no terms"
    return Corpus(id, title, credit, terms, "semeval-xml", ("aspect", "tagging"))


def _structured(
    id: str, title: str, language: str, credit: str, terms: str, *, needs_licence: bool = False
) -> Corpus:
    return Corpus(
        id,
        title,
        f"{credit}; as released for SemEval-2022 Task 10 (Barnes et al. 2022)",
        terms,
        "semeval-json",
        ("structured",),
        language,
        redistributable=terms.startswith("CC "),
        needs_licence=needs_licence,
    )


def _sample(domain: str) -> Corpus:
    return Corpus(
        f"sample-{domain}",
        f"Built-in sample: {domain}",
        "Written for absahub and model-labelled; scores on it only show that the tool runs",
        "Part of absahub",
        "sample",
        ("aspect", "tagging", "structured"),
        redistributable=True,
    )


_TWEETS = "Not stated; the texts are tweets"
_MULTIBOOKED = "Barnes, Badia and Lambert 2018", "CC BY-NC 3.0"
_OPENER = "Agerri, Cuadros, Gaines and Rigau 2013", "Not stated"

_DECLARED = (
    _semeval(
        "rest14", "SemEval-2014 restaurants", "Pontiki et al. 2014; text from Ganu et al. 2009"
    ),
    _semeval("lap14", "SemEval-2014 laptops", "Pontiki et al. 2014"),
    _semeval("rest15", "SemEval-2015 restaurants", "Pontiki et al. 2015"),
    _semeval("rest16", "SemEval-2016 restaurants", "Pontiki et al. 2016"),
    Corpus(
        "twitter",
        "Target-dependent tweets",
        "Dong, Wei, Tan, Tang, Zhou and Xu 2014",
        _TWEETS,
        "three-line",
        ("aspect",),  # one target is marked in a tweet, however many it has
    ),
    Corpus(
        "sentihood",
        "SentiHood neighbourhoods",
        "Saeidi, Bouchard, Liakata and Riedel 2016",
        "Not stated",
        "sentihood",
        ("aspect",),  # the targets are placeholders, so there is nothing to find
        labels=("negative", "positive"),
    ),
    Corpus(
        "mitchell",
        "Open-domain targeted tweets, fold 1",
        "Mitchell, Aguilar, Wilson and Van Durme 2013; in the copy of Li and Lu 2019",
        _TWEETS,
        "mitchell",
        ("aspect", "tagging"),
    ),
    Corpus(
        "mams",
        "Multi-aspect multi-sentiment restaurants",
        "Jiang, Chen, Xu, Ao and Yang 2019",
        "Apache-2.0",
        "semeval-xml",
        ("aspect", "tagging"),
        redistributable=True,
    ),
    _structured(
        "norec", "NoReC reviews", "no", "Øvrelid, Mæhlum, Barnes and Velldal 2020", "CC BY-NC 4.0"
    ),
    _structured("multibooked_eu", "MultiBooked hotels, Basque", "eu", *_MULTIBOOKED),
    _structured("multibooked_ca", "MultiBooked hotels, Catalan", "ca", *_MULTIBOOKED),
    _structured("opener_en", "OpeNER hotels, English", "en", *_OPENER),
    _structured("opener_es", "OpeNER hotels, Spanish", "es", *_OPENER),
    _structured(
        "mpqa",
        "MPQA news",
        "en",
        "Wiebe, Wilson and Cardie 2005",
        "Each user accepts a licence on the MPQA site",
        needs_licence=True,
    ),
    _structured(
        "darmstadt_unis",
        "Darmstadt university reviews",
        "en",
        "Toprak, Jakob and Gurevych 2010",
        "Each user accepts a licence on TUdatalib",
        needs_licence=True,
    ),
    *map(_sample, ("cafes", "cameras", "hotels")),
)

CORPORA: Mapping[str, Corpus] = MappingProxyType({corpus.id: corpus for corpus in _DECLARED})
