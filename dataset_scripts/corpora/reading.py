"""Reading a corpus that has an id."""

from collections.abc import Callable, Iterator
from pathlib import Path

from absahub.dataset_scripts.conversion import target_mention
from absahub.dataset_scripts.corpora.declared import Corpus
from absahub.dataset_scripts.corpora.download import fetch
from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.examples import Source, to_example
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
from absahub.dataset_scripts.splits import complete_splits

_SAMPLE_SHARE = 0.2  # a tenth of so few sentences would be too few to score

_READERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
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


def read_corpus(corpus: Corpus) -> Source:
    if corpus.format == "sample":
        examples = [to_example(entry) for entry in _sample_entries(corpus.id)]
        splits = complete_splits({"train": examples}, _SAMPLE_SHARE)
    else:
        read = _READERS[corpus.format]
        splits = {f.split: list(map(to_example, read(fetch(corpus, f)))) for f in corpus.files}
    return Source(splits, corpus.labels, corpus.tasks)


def _sample_entries(name: str) -> Iterator[Entry]:
    from absahub.dataset_scripts.corpora.sample import read_sample

    for sentence in read_sample(name.removeprefix("sample-")):
        id, opinions = sentence["id"], sentence["opinions"]
        yield Entry(
            id,
            id,
            sentence["text"],
            [target_mention(sentence["text"], o) for o in opinions],
            opinions,
        )
