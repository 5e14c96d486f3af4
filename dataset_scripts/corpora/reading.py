"""Reading a corpus that has an id."""

from collections.abc import Iterator

from absahub.dataset_scripts.conversion import target_mention
from absahub.dataset_scripts.corpora.declared import Corpus
from absahub.dataset_scripts.corpora.download import fetch
from absahub.dataset_scripts.entries import MISPLACED, Entry, fold_text
from absahub.dataset_scripts.examples import Example, Source, to_example
from absahub.dataset_scripts.readers import READERS
from absahub.dataset_scripts.splits import complete_splits

_SAMPLE_SHARE = 0.2  # a tenth of so few sentences would be too few to score


def read_corpus(corpus: Corpus) -> Source:
    if corpus.format == "sample":
        examples = [to_example(entry) for entry in _sample_entries(corpus.id)]
        splits = complete_splits({"train": examples}, _SAMPLE_SHARE)
    else:
        read = READERS[corpus.format]
        splits = {f.split: list(map(_example, read(fetch(corpus, f), None))) for f in corpus.files}
    return Source(splits, corpus.labels, corpus.tasks)


def _example(entry: Entry) -> Example:
    """A published file cannot be mended, so what has wrong offsets is left out and counted."""
    if entry.problem:
        entry.unusable = MISPLACED
    for index, mention in enumerate(entry.mentions):
        if mention.term and mention.end and not (entry.unusable or mention.unusable):
            found = entry.text[mention.start : mention.end]
            if fold_text(found) != fold_text(mention.term):
                entry.mentions[index] = mention._replace(unusable=MISPLACED)
    return to_example(entry)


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
