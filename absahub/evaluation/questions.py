"""Each task as questions for a chat model, and its replies as predictions."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from absahub.dataset_scripts.user.predictions import label_key
from absahub.dataset_scripts.user.quoted_records import read_quoted
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.evaluation.predictions import by_sentence
from absahub.records import THEME_POLARITIES, Sentence
from absahub.text.words import plain_words


class Question(NamedTuple):
    text: str
    answer: str  # the right one, as a model should write it


class Quiz:
    """`read` raises `ValueError` or `AbsahubError` for a malformed reply."""

    instructions: str

    def __init__(self, data: Data) -> None:
        self.data = data

    def questions(self, sentence: Sentence) -> Iterator[Question]:
        raise NotImplementedError

    def read(self, reply: str) -> Any:
        raise NotImplementedError

    def decoded(self, answers: Sequence[Any | None]) -> list[list[Any]]:
        """What the task scores, from an answer to each test question. None was malformed."""
        return [answer or [] for answer in answers]


class _Polarities(Quiz):
    def __init__(self, data: Data) -> None:
        super().__init__(data)
        self.instructions = (
            "Give the sentiment of the text towards the aspect. "
            f"Answer with only one of these labels: {', '.join(data.labels)}."
        )

    def questions(self, sentence: Sentence) -> Iterator[Question]:
        text = sentence["text"]
        for aspect in sentence["aspects"]:
            start, end = aspect["start"], aspect["end"]
            words, shown = text[start:end], text
            if category := aspect.get("category"):
                words = plain_words(category)
            elif text.count(words) > 1:
                words = f"[{words}]"
                shown = text[:start] + words + text[end:]
            yield Question(f"Text: {shown}\nAspect: {words}", self.data.labels[aspect["label"]])

    def read(self, reply: str) -> int:
        return list(map(label_key, self.data.labels)).index(label_key(reply.strip("*`' \n")))

    def decoded(self, answers: Sequence[int | None]) -> list[list[Any]]:
        """A result has a label for every aspect, so a malformed reply gets a wrong one."""
        gold = (aspect["label"] for s in self.data.splits["test"] for aspect in s["aspects"])
        wrong = ((label + 1) % len(self.data.labels) for label in gold)
        pairs = zip(answers, wrong, strict=True)
        return by_sentence(self.data, (other if own is None else own for own, other in pairs))


class _Opinions(Quiz):
    def __init__(self, data: Data) -> None:
        super().__init__(data)
        sentences = [sentence for split in data.splits.values() for sentence in split]
        opinions = [opinion for sentence in sentences for opinion in _quoted(sentence)]
        categories = sorted({opinion["category"] or "" for opinion in opinions} - {""})
        fields = {"polarity": f"one of {json.dumps(data.labels)}"}
        for role, meaning in (("expression", "that judge it"), ("target", "for what is judged")):
            if any(opinion[role] for opinion in opinions):
                implicit = ", or null if it has none" * (not all(o[role] for o in opinions))
                fields = {role: f"the text's exact words {meaning}{implicit}"} | fields
        if data.task.name == "quad":
            fields["category"] = f"one of {json.dumps(categories, ensure_ascii=False)}"
        self.keys = {field: field for field in fields}
        self.instructions = _for_a_list("opinions in the text", fields)

    def questions(self, sentence: Sentence) -> Iterator[Question]:
        answer = [{key: opinion[key] for key in self.keys} for opinion in _quoted(sentence)]
        yield Question(f"Text: {sentence['text']}", json.dumps(answer, ensure_ascii=False))

    def read(self, reply: str) -> list[Any]:
        return read_quoted(_objects(reply, self.keys), self.keys)


class _Themes(Quiz):
    def __init__(self, data: Data) -> None:
        super().__init__(data)
        self.fields = {
            "theme": "one of the themes that are given",
            "polarity": f"one of {json.dumps(THEME_POLARITIES)}",
        }
        self.instructions = _for_a_list("themes that the text criticises or praises", self.fields)

    def questions(self, sentence: Sentence) -> Iterator[Question]:
        asked, own = (json.dumps(sentence[key], ensure_ascii=False) for key in ("asked", "themes"))
        yield Question(f"Themes: {asked}\nText: {sentence['text']}", own)

    def read(self, reply: str) -> list[Any]:
        found = _objects(reply, self.fields)
        pairs = dict.fromkeys((str(item["theme"]), label_key(item["polarity"])) for item in found)
        return [{"theme": theme, "polarity": polarity} for theme, polarity in pairs]


def quiz_for(data: Data) -> Quiz:
    field = data.task.model.field
    if field == "opinions" and not data.task.takes_strings:
        raise AbsahubError(
            f"{data.name} is scored by the offsets of spans, which a chat model does not give. "
            "Choose a dataset of aspects, triplets, quads or themes."
        )
    return {"aspects": _Polarities, "opinions": _Opinions, "themes": _Themes}[field](data)


def _quoted(sentence: Sentence) -> Sequence[Any]:
    def words(spans: Sequence[Any]) -> str | None:
        return " ".join(sentence["text"][span["start"] : span["end"]] for span in spans) or None

    return sentence.get("quoted") or [
        {"category": None, **o, "target": words(o["target"]), "expression": words(o["expression"])}
        for o in sentence["opinions"]
    ]


def _for_a_list(subject: str, fields: dict[str, str]) -> str:
    keys = "".join(f'\n"{name}": {meaning}' for name, meaning in fields.items())
    return (
        f"List the {subject}. Answer with only a JSON list, which may be empty, of objects with "
        f"these keys.{keys}"
    )


def _objects(reply: str, keys: dict[str, str]) -> list[dict[str, Any]]:
    """The reply's JSON list, whatever code fence or preamble is round it."""
    listed = re.search(r"\[.*\]", reply, re.DOTALL)
    items = json.loads(listed[0] if listed else "")
    if not all(isinstance(item, dict) and keys.keys() <= item.keys() for item in items):
        raise ValueError("An item lacks a key.")
    return items
