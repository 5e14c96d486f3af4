"""`score`: predicted opinions, or labels for ARTS, against a gold file."""

import os
from collections.abc import Sequence
from pathlib import Path

from absahub.dataset_scripts.user.files import find_format
from absahub.dataset_scripts.user.locating import locate_all
from absahub.dataset_scripts.user.predictions import label_key, read_labels, read_opinions
from absahub.dataset_scripts.user.reading import read_file
from absahub.errors import AbsahubError
from absahub.metrics import robustness
from absahub.metrics.structured import MetricValues, Tokens, name_sentences, score_sentences
from absahub.records import Sentence
from absahub.text.opinion_graphs import Encoding

FileOrSentences = str | os.PathLike[str] | Sequence[Sentence]


def score(
    gold: FileOrSentences,
    predicted: FileOrSentences,
    *,
    encoding: Encoding = "head-first",
    tokens: Tokens = "spaces",
    text_encoding: str | None = None,
) -> MetricValues:
    """Every metric of structured sentiment, as a fraction.

    Each side is a file of opinions, or sentences. They are paired by `id`, or in order if they
    have none. `encoding` is that of the graphs for UF1 and LF1. `tokens` is "spaces" for the
    official rule, or "words" for text that is not tokenised. Gold triplets also get triplet F1,
    and gold with categories quad F1 too. A gold file of ARTS gets accuracy and ARS.
    `text_encoding` is that of the files.
    """
    if isinstance(gold, str | os.PathLike) and find_format(Path(gold), text_encoding) == "arts":
        return MetricValues(_score_labels(Path(gold), predicted, text_encoding))
    (expected, gold_ids), (found, predicted_ids) = (
        _read(s, text_encoding) for s in (gold, predicted)
    )
    return score_sentences(expected, found, encoding, tokens, own_ids=gold_ids and predicted_ids)


def _read(source: FileOrSentences, encoding: str | None) -> tuple[Sequence[Sentence], bool]:
    if isinstance(source, str | os.PathLike):
        return read_opinions(Path(source), encoding)
    return list(source), True


def _score_labels(gold: Path, predicted: FileOrSentences, encoding: str | None) -> dict[str, float]:
    if not isinstance(predicted, str | os.PathLike):
        raise AbsahubError(f"{gold} is an ARTS file. Give the predicted labels as a file too.")
    instances = [e for e in locate_all(read_file(gold, {}, encoding)[0]) if not e.unusable]
    if not instances:
        raise AbsahubError(f"{gold} has no instance whose offsets select its term. Mend them.")
    file = read_labels(Path(predicted), str(predicted), encoding, allow_blank=True)
    if file.ids is None:
        raise AbsahubError(
            f"{predicted} has no id column. Predictions for ARTS need id and label, as "
            "`absahub predict` writes them with a classifier."
        )
    labels = dict(zip(file.ids, file.predicted, strict=True))
    if missing := [entry.id for entry in instances if entry.id not in labels]:
        raise AbsahubError(
            f"{predicted} lacks {name_sentences(missing)}. Predict on all of {gold}."
        )
    outcomes = [
        (e.id, e.unit or e.id, labels[e.id] == label_key(e.mentions[0].label)) for e in instances
    ]
    accuracy = sum(right for *_, right in outcomes) / len(outcomes)
    return {"accuracy": accuracy} | robustness.summary(outcomes)
