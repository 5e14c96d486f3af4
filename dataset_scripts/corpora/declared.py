"""The corpora that have an id: who made them, on what terms, and which files they are."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from types import MappingProxyType

from absahub.dataset_scripts.entries import POLARITIES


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
    tasks: tuple[str, ...]  # the first is the corpus's own
    language: str = "en"
    labels: tuple[str, ...] = POLARITIES
    redistributable: bool = False
    needs_licence: bool = False  # if so, it is never downloaded

    @property
    def files(self) -> tuple[CorpusFile, ...]:
        return tuple(CorpusFile(**file) for file in _FILES.get(self.id, []))


_SEMEVAL_TERMS = "Released through META-SHARE; the files state no terms"
_SEMEVAL_TEXT = "The text is SemEval's, released through META-SHARE; the files state no terms"


def _semeval(id: str, title: str, credit: str, language: str = "en") -> Corpus:
    return Corpus(id, title, credit, _SEMEVAL_TERMS, "semeval-xml", ("aspect", "tagging"), language)


def _aste(name: str, title: str) -> Corpus:
    credit = "Xu, Li, Lu and Bing 2020; opinion words from Fan et al. 2019"
    return Corpus(f"aste_{name}", f"ASTE-V2 {title}", credit, _SEMEVAL_TEXT, "aste", ("triplet",))


def _dmaste(domain: str) -> Corpus:
    credit, terms = "Xu et al. 2023", "The authors' repository is MIT; the texts are Amazon reviews"
    return Corpus(f"dmaste_{domain}", f"DMASTE {domain}", credit, terms, "aste", ("triplet",))


def _asqp(name: str, title: str) -> Corpus:
    credit = "Zhang et al. 2021"
    return Corpus(f"asqp_{name}", f"ASQP {title}", credit, _SEMEVAL_TEXT, "asqp", ("quad",))


def _acos(name: str, title: str, terms: str) -> Corpus:
    credit = "Cai, Xia and Yu 2021"
    return Corpus(f"acos_{name}", f"ACOS {title}", credit, terms, "acos", ("quad",))


def _memd(domain: str) -> Corpus:
    credit = "Cai et al. 2023"
    return Corpus(f"memd_{domain}", f"MEMD-ABSA {domain}", credit, "Not stated", "memd", ("quad",))


def _arts(name: str, title: str) -> Corpus:
    title = f"Aspect robustness test set, {title}"
    return Corpus(f"arts_{name}", title, "Xing et al. 2020", _SEMEVAL_TEXT, "arts", ("aspect",))


def _themes(id: str, title: str, credit: str, format: str, terms: str = "Not stated") -> Corpus:
    return Corpus(
        id,
        title,
        credit,
        terms,
        format,
        ("themes",),
        labels=("negative", "positive"),
        redistributable=terms.startswith("CC "),
    )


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

_LANGUAGES = {"es": "Spanish", "fr": "French", "nl": "Dutch", "ru": "Russian", "tr": "Turkish"}

_BENCHMARK = (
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
)
_DECLARED = (
    *_BENCHMARK,
    _aste("rest14", "restaurants, 2014"),
    _aste("lap14", "laptops, 2014"),
    _aste("rest15", "restaurants, 2015"),
    _aste("rest16", "restaurants, 2016"),
    *map(_dmaste, ("electronics", "beauty", "fashion", "home", "book")),
    _asqp("rest15", "restaurants, 2015"),
    _asqp("rest16", "restaurants, 2016"),
    _acos("rest", "restaurants", _SEMEVAL_TEXT),
    _acos("laptop", "laptops", "Not stated"),
    *map(_memd, ("books", "clothing", "hotel", "laptop", "restaurant")),
    Corpus(
        "tsa_md",
        "Multi-domain reviews; the labels are noisy, so it is for training only",
        "Toledo-Ronen, Orbach, Katz and Slonim 2022",
        "Apache-2.0",
        "tsa",
        ("aspect", "tagging"),
        labels=("negative", "positive"),
        redistributable=True,
    ),
    Corpus(
        "mams_categories",
        "Multi-aspect multi-sentiment restaurants, by category",
        "Jiang, Chen, Xu, Ao and Yang 2019",
        "Apache-2.0",
        "semeval-categories",
        ("aspect", "themes"),
        redistributable=True,
    ),
    Corpus(
        "rest14_categories",
        "SemEval-2014 restaurants, by category",
        "Pontiki et al. 2014; text from Ganu et al. 2009",
        _SEMEVAL_TERMS,
        "semeval-categories",
        ("aspect", "themes"),
    ),
    _themes("fabsa", "FABSA feedback from ten industries", "Kontonatsios et al. 2023", "fabsa"),
    _themes(
        "cebab", "CEBaB restaurant reviews and edits", "Abraham et al. 2022", "cebab", "CC BY 4.0"
    ),
    _themes("oats_hotels", "OATS hotel reviews", "Chebolu et al. 2024", "oats"),
    _themes("oats_food", "OATS reviews of groceries", "Chebolu et al. 2024", "oats"),
    _arts("rest14", "restaurants"),
    _arts("lap14", "laptops"),
    *(
        _semeval(f"rest16_{code}", f"SemEval-2016 restaurants, {name}", "Pontiki et al. 2016", code)
        for code, name in _LANGUAGES.items()
    ),
    *map(_sample, ("cafes", "cameras", "hotels")),
)

CORPORA: Mapping[str, Corpus] = MappingProxyType({corpus.id: corpus for corpus in _DECLARED})
BENCHMARK_CORPORA = tuple(corpus.id for corpus in _BENCHMARK)  # when a sweep names none
