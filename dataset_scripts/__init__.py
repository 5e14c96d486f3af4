"""Files to `datasets.Dataset`: the benchmark corpora, the built-in sample and users' own data.

Importing this package is cheap: `datasets` is imported only when a corpus is loaded.
"""

from absahub.dataset_scripts.corpora.declared import CORPORA, Corpus
from absahub.dataset_scripts.loading import (
    dropped_counts,
    label_names,
    load_corpus,
    load_test_set,
)
from absahub.dataset_scripts.names import corpus_name
from absahub.dataset_scripts.readers.semeval_json import read_semeval_json, write_semeval_json
from absahub.dataset_scripts.user.streaming import InputRows, open_rows

__all__ = [
    "CORPORA",
    "Corpus",
    "InputRows",
    "corpus_name",
    "dropped_counts",
    "label_names",
    "load_corpus",
    "load_test_set",
    "open_rows",
    "read_semeval_json",
    "write_semeval_json",
]
