"""Dependency parses of exactly our own words, from Stanza or spaCy, cached on disk by content."""

import json
import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch

from absahub.errors import AbsahubError
from absahub.modeling.external.pretrained import content_hash, load_spacy
from absahub.store.cache import Cache
from absahub.store.files import fingerprint

_BATCH = 256
MAX_CACHED = 200_000  # sentences; the oldest make way
BY_LANGUAGE = ("stanza:auto", "spacy:auto")  # training resolves these by its corpus's language
_NOT_IN_SPACY = ("eu", "tr")  # of the corpora's languages


class Parse(NamedTuple):
    heads: list[int]  # each word's head, counted from 0; -1 for a root
    relations: list[str]
    tags: list[str]
    lemmas: list[str]


class Parser:
    name: str  # as `--parser` takes it
    version: str
    weights: str  # tells apart two models of one name and version

    def run(self, sentences: list[list[str]]) -> Iterable[Parse]:
        raise NotImplementedError

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        keys = [fingerprint([self.name, self.version, self.weights, words]) for words in sentences]
        cache = Cache("parses", MAX_CACHED)
        parses = {key: Parse(*json.loads(value)) for key, value in cache.get(keys).items()}
        missing = {k: list(w) for k, w in zip(keys, sentences, strict=True) if k not in parses}
        parses |= {key: Parse([], [], [], []) for key, words in missing.items() if not words}
        waiting = ((key, words) for key, words in missing.items() if words)
        while batch := dict(islice(waiting, _BATCH)):
            with torch.random.fork_rng(devices=[]):  # else a run would depend on the cache
                fresh = dict(zip(batch, self.run(list(batch.values())), strict=True))
            if any(len(fresh[key].heads) != len(words) for key, words in batch.items()):
                raise AbsahubError(f"{self.name} split or merged words. Use another parser.")
            parses |= fresh
            cache.put({key: json.dumps(parse).encode() for key, parse in fresh.items()})
        return [parses[key] for key in keys]


class StanzaParser(Parser):
    def __init__(self, language: str) -> None:
        try:
            import stanza
            from stanza.resources.common import DEFAULT_MODEL_DIR
        except ImportError as error:
            raise AbsahubError("This model needs a parser. Run `pip install stanza`.") from error

        self.name, self.version = f"stanza:{language}", stanza.__version__
        try:
            self.pipeline = stanza.Pipeline(
                language,
                dir=os.environ.get("STANZA_RESOURCES_DIR", DEFAULT_MODEL_DIR),
                processors="tokenize,pos,lemma,depparse",
                tokenize_pretokenized=True,
                download_method=None,
                logging_level="ERROR",
            )
        except (OSError, ValueError) as error:
            raise AbsahubError(
                f"Stanza's models for {language!r} are not installed. Run "
                f'`python -c "import stanza; stanza.download({language!r})"`, '
                "or train with another parser, such as --parser spacy:en_core_web_sm."
            ) from error
        files = [self.pipeline.config[f"{step}_model_path"] for step in ("pos", "depparse")]
        self.weights = fingerprint([content_hash(Path(file)) for file in files])

    def run(self, sentences: list[list[str]]) -> Iterable[Parse]:
        for sentence in self.pipeline(sentences).sentences:
            words = sentence.words
            yield Parse(
                [word.head - 1 for word in words],
                [word.deprel for word in words],
                [word.upos for word in words],
                [word.lemma or word.text for word in words],
            )


class SpacyParser(Parser):
    def __init__(self, name: str) -> None:
        self.pipeline: Any = load_spacy(name)
        if "parser" not in self.pipeline.pipe_names:
            raise AbsahubError(f"The spaCy pipeline {name!r} has no parser. Try en_core_web_sm.")
        meta = self.pipeline.meta
        self.name, self.version = f"spacy:{meta['lang']}_{meta['name']}", meta["version"]
        self.weights = content_hash(self.pipeline.path / "parser")

    def run(self, sentences: list[list[str]]) -> Iterable[Parse]:
        new_doc = import_module("spacy.tokens").Doc  # a statement would make transformers demand it
        for doc in self.pipeline.pipe(new_doc(self.pipeline.vocab, words) for words in sentences):
            yield Parse(
                [-1 if word.head.i == word.i else word.head.i for word in doc],
                [word.dep_ for word in doc],
                [word.pos_ for word in doc],
                [word.lemma_ or word.text for word in doc],
            )


_loaded: dict[str, Parser] = {}


def add_parser(parser: Parser) -> None:
    _loaded[parser.name] = parser


def parser_for(name: str, language: str) -> str | None:
    """What one of `BY_LANGUAGE` stands for, or None if its library lacks the language."""
    if name == "stanza:auto":
        return f"stanza:{language}"
    if language in _NOT_IN_SPACY:
        return None
    irregular = {"en": "en_core_web_md", "no": "nb_core_news_md"}
    return "spacy:" + irregular.get(language, f"{language}_core_news_md")


def load_parser(name: str) -> Parser:
    """`stanza` (English), `stanza:LANGUAGE` or `spacy:PIPELINE`. Each is loaded once."""
    if name in BY_LANGUAGE:
        raise AbsahubError(
            f"{name} knows the language only in training on one corpus of `absahub list datasets`. "
            "Name the language, as in --parser stanza:en or spacy:en_core_web_md."
        )
    name = "stanza:en" if name == "stanza" else name
    if name not in _loaded:
        library, _, model = name.partition(":")
        if library not in ("stanza", "spacy") or not model:
            raise AbsahubError(
                f"Unknown parser {name!r}. Use stanza, stanza:LANGUAGE or spacy:PIPELINE."
            )
        with torch.random.fork_rng(devices=[]):  # else a sweep's first run would be the odd one
            parser = StanzaParser(model) if library == "stanza" else SpacyParser(model)
        _loaded[name] = parser
        add_parser(parser)  # a pipeline given by its path is recorded by its name
    return _loaded[name]
