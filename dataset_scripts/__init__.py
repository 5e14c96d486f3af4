"""Files to `datasets.Dataset`: the benchmark corpora, the built-in sample and users' own data.

Importing this package is cheap: `datasets` is imported only when a corpus is loaded.
"""

from absahub.dataset_scripts.corpora import CORPORA, Corpus
from absahub.dataset_scripts.loading import corpus_name, dropped_counts, label_names, load_corpus
from absahub.dataset_scripts.semeval_json import read_semeval_json, write_semeval_json

__all__ = [
    "CORPORA",
    "Corpus",
    "corpus_name",
    "dropped_counts",
    "label_names",
    "load_corpus",
    "read_semeval_json",
    "write_semeval_json",
]
