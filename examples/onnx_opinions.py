"""Opinions from what `absahub export --onnx` writes, with neither torch nor absahub.

    pip install numpy onnxruntime regex tokenizers
    python onnx_opinions.py FOLDER "The soup was cold." "Lovely staff!"

Each text is one sentence, with no HTML.
Place 0 stands for what is implicit, and place n for the n-th word.
"""

import json
import os
import sys
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import regex
from tokenizers import Tokenizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # else importing it reports to Microsoft
import onnxruntime

ROLES = ("holder", "target", "expression")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class OpinionReader:
    def __init__(self, folder: Path) -> None:
        self.settings = json.loads((folder / "onnx_config.json").read_bytes())
        if self.settings["format_version"] != 2:
            raise ValueError(f"{folder} is from another release. Use that release's example.")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.session = onnxruntime.InferenceSession(folder / "model.onnx")
        self.word = regex.compile(self.settings["word_pattern"], regex.VERBOSE | regex.V1)

    def __call__(self, text: str) -> list[dict[str, Any]]:
        if not (words := list(self.word.finditer(text))):
            return []

        def spans(places: set[int]) -> list[dict[str, Any]]:
            if not places:
                return []
            start, end = words[min(places) - 1].start(), words[max(places) - 1].end()
            return [{"start": start, "end": end, "text": text[start:end]}]

        return [o | {role: spans(o[role]) for role in ROLES} for o in self.decode(self.run(words))]

    def spell(self, words: list[Any]) -> list[str]:
        """What the encoder reads for each word, and perhaps a full stop that is no word's."""
        forms = [unicodedata.normalize("NFC", word[0]).translate(STRAIGHT_QUOTES) for word in words]
        if not self.settings["normalizes"]:
            return self.spaced(forms, words)
        return [named_emoji(form) for form in self.spaced(list(map(str.lower, forms)), words)]

    def spaced(self, forms: list[str], words: list[Any]) -> list[str]:
        spelt = [f" {form}" for form in forms]
        if not (rules := self.settings["prose"]):
            return spelt
        for i, (before, form) in enumerate(pairwise(forms), 1):
            closes = regex.fullmatch(rules["closes"], form)
            if form.lower() == "n't":
                spelt[i - 1 : i + 1] = spelt[i - 1] + form[0], form[1:]
            elif before == "'" and form in rules["after_apostrophe"]:
                spelt[i - 1 : i + 1] = before, form
            elif closes or before in rules["opens"] or words[i].start() == words[i - 1].end():
                spelt[i] = form
        return spelt if forms[-1] == "." else [*spelt, "."]

    def run(self, words: list[Any]) -> dict[str, np.ndarray]:
        settings = self.settings
        encoded = self.tokenizer.encode_batch(self.spell(words), add_special_tokens=False)
        tokens = [e.ids[: settings["max_word_pieces"]] or [settings["unknown_id"]] for e in encoded]
        ids = [settings["first_id"], *(id for word in tokens for id in word), settings["last_id"]]
        if len(ids) > settings["max_pieces"]:
            raise ValueError(f"A text of {len(words)} words is too long. Split it into sentences.")
        counts = [len(word) for word in tokens[: len(words)]]
        inputs = {"input_ids": np.array(ids), "piece_counts": np.array(counts)}
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))

    def decode(self, scores: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        settings, opinions = self.settings, []
        slope, shift, _ = settings["calibration"]
        for guess in self.pooled(scores):
            shares = guess["shares"]
            chance = shares.max() / max(shares.sum(), 1)
            opinion = {role: guess[role] for role in ROLES}
            if settings["categories"]:
                row, column = guess["pair"]
                logits = scores["category"][row, 0] + scores["category"][column, 1]
                opinion["category"] = settings["categories"][logits.argmax()]
                chance /= np.exp(logits - logits.max()).sum()
            if (chance := min(chance, 0.9999)) > settings["threshold"]:
                if guess["expression"] and guess["filled"] < min(settings["threshold"], 0.5):
                    opinion["target"] = set()
                if settings["requests"] and shares.argmax() == len(shares) - 1:
                    opinion |= {"polarity": "neutral", "request": True}
                else:
                    opinion["polarity"] = settings["polarities"][shares.argmax()]
                odds = (chance / (1 - chance)) ** slope * np.exp(shift)
                opinions.append(opinion | {"score": float(odds / (1 + odds))})
        return opinions

    def pooled(self, scores: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        """A row is where an expression starts, and a column where its target does."""

        def places(first: int, role: str) -> set[int]:
            return set(range(first, scores["ends"][first, ROLES.index(role)] + 1) if first else ())

        filled, kept = scores["filled"], list[dict[str, Any]]()
        likely = np.argwhere(filled > min(0.02, self.settings["threshold"])).tolist()
        for row, column in sorted(likely, key=lambda pair: -filled[*pair])[:300]:
            guess = {
                "pair": (row, column),
                "holder": places(
                    scores["holder"][row] if self.settings["holders"] else 0, "holder"
                ),
                "target": places(column, "target"),
                "expression": places(row, "expression"),
                "filled": filled[row, column],
                "shares": filled[row, column] * scores["polarity"][row, column],
            }
            if surer := next((surer for surer in kept if repeats(guess, surer)), None):
                surer["shares"] += guess["shares"]
                surer["filled"] += guess["filled"] * bool(guess["target"] & surer["target"])
            else:
                kept.append(guess)
        return kept


def named_emoji(form: str) -> str:
    emoji = regex.fullmatch(r" ?(\p{Extended_Pictographic})\p{M}*", form)
    name = emoji and unicodedata.name(emoji[1], "")
    return f" ({name.lower()})" if name else form


def repeats(guess: dict[str, Any], surer: dict[str, Any]) -> bool:
    """Whether both are guesses at one opinion."""
    roles = [(guess[role], surer[role]) for role in ("target", "expression")]
    if all(ours & theirs or ours == theirs for ours, theirs in roles):
        return True
    doubt = guess["filled"] < 0.5 and guess["shares"].argmax() == surer["shares"].argmax()
    return doubt and all(ours & theirs or not (ours and theirs) for ours, theirs in roles)


if __name__ == "__main__":
    read = OpinionReader(Path(sys.argv[1]))
    for sentence in sys.argv[2:]:
        print(json.dumps(read(sentence)))
