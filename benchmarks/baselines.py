"""What absahub is timed against: plain PyTorch and stock transformers, on the same aspects."""

import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    pipeline,
)

from absahub.records import Sentence
from absahub.text.words import split_words

# An epoch of ABSA-PyTorch (commit 9a7c6c1) on Rest14, in epochs of `yardstick`. That code is not on
# PyPI and does not import under transformers 5, so it was patched and timed once, on two cores.
ABSA_PYTORCH_YARDSTICKS = {
    "lstm": 1.00,
    "td-lstm": 1.11,
    "atae-lstm": 2.07,
    "ian": 1.57,
    "memnet": 0.72,
    "ram": 3.19,
    "tnet": 5.83,
    "aoa": 2.51,
    "mgan": 7.11,
    "asgcn": 4.02,
}


class Pair(NamedTuple):
    text: str
    aspect: str
    label: int


def pairs(sentences: Sequence[Sentence]) -> list[Pair]:
    return [
        Pair(s["text"], s["text"][aspect["start"] : aspect["end"]], aspect["label"])
        for s in sentences
        for aspect in s["aspects"]
    ]


def yardstick(sentences: Sequence[Sentence], epochs: int) -> list[float]:
    """Seconds for each epoch of a plain LSTM over packed sequences, in shuffled batches of 64."""
    rows, vocabulary = pairs(sentences), dict[str, int]()
    ids = [
        torch.tensor(
            [vocabulary.setdefault(w.form, len(vocabulary)) for w in split_words(row.text)]
        )
        for row in rows
    ]
    labels = torch.tensor([row.label for row in rows])
    vectors = nn.Embedding(len(vocabulary), 300).requires_grad_(False)
    lstm, classifier = nn.LSTM(300, 300, batch_first=True), nn.Linear(300, 3)
    optimizer = torch.optim.Adam([*lstm.parameters(), *classifier.parameters()])

    def epoch() -> float:
        started = time.perf_counter()
        for batch in torch.randperm(len(rows)).split(64):
            chosen = [ids[index] for index in batch]
            words = vectors(pad_sequence(chosen, batch_first=True))
            lengths = [len(row) for row in chosen]
            packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
            _, (last, _) = lstm(packed)
            optimizer.zero_grad()
            nn.functional.cross_entropy(classifier(last[0]), labels[batch]).backward()
            optimizer.step()
        return time.perf_counter() - started

    return [epoch() for _ in range(epochs)]


def stock_trainer(sentences: Sequence[Sentence], encoder: str, batch_size: int) -> list[float]:
    """Seconds for an epoch of `transformers.Trainer`, with its own sampler and dynamic padding."""
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    data = [{**tokenizer(row.text, row.aspect), "label": row.label} for row in pairs(sentences)]
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=batch_size,
            num_train_epochs=1,
            learning_rate=1e-4,
            save_strategy="no",
            disable_tqdm=True,
            dataloader_pin_memory=torch.accelerator.is_available(),
        )
        model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
        collator = DataCollatorWithPadding(tokenizer)
        trainer = Trainer(model, arguments, data_collator=collator, train_dataset=data)
        trainer.remove_callback(PrinterCallback)
        return [trainer.train().metrics["train_runtime"]]


def stock_pipeline(sentences: Sequence[Sentence], encoder: str, repeats: int) -> list[float]:
    """Seconds for each pass of the text-classification pipeline, at batch 32."""
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    classify = pipeline("text-classification", model, tokenizer=tokenizer, batch_size=32)
    inputs = [{"text": row.text, "text_pair": row.aspect} for row in pairs(sentences)]

    def once() -> float:
        started = time.perf_counter()
        classify(inputs, top_k=None)
        return time.perf_counter() - started

    return [once() for _ in range(repeats)]
