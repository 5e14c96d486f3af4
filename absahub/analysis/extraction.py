"""The mentions in a review, in one form whichever kind of model finds them.

A mention has `name`, `start`, `end`, `label`, `score`, the span of its `sentence`, and from a
structured model the spans of its `expression`. Offsets are into the whole review.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from absahub.analysis.entities import unescape
from absahub.analysis.names import AspectFilter, spelling
from absahub.inference.chunks import Text, fault
from absahub.inference.row_predictions import Pipeline
from absahub.records import Span
from absahub.store.jobs import Outcome
from absahub.tasks import ModelKind
from absahub.text.sentences import sentence_words, split_sentences
from absahub.text.words import MAX_ASPECTS, split_words

Mention = dict[str, Any]


def classify_named(
    pipeline: Pipeline, aspects: AspectFilter, texts: Sequence[Text]
) -> list[Outcome]:
    """Find the named aspects by their words, and classify each in its own sentence."""
    outcomes, requests, waiting = [], [], []
    for text, _ in texts:
        sentences = list(_named_mentions(text, aspects))
        mentions = [mention for sentence in sentences for mention in sentence]
        if len(mentions) > MAX_ASPECTS:
            problem = f"it has over {MAX_ASPECTS:,} mentions. Split it into shorter texts."
            outcomes.append(fault("too_long", problem))
            continue
        outcomes.append({"mentions": mentions, "status": "ok"})
        requests += [_request(text, sentence) for sentence in sentences]
        waiting += mentions
    findings = (finding for sentence in pipeline(requests) for finding in sentence)
    for mention, finding in zip(waiting, findings, strict=True):
        mention |= {"label": finding["label"], "score": finding["score"]}
    return outcomes


def _named_mentions(text: str, aspects: AspectFilter) -> Iterator[list[Mention]]:
    for words in sentence_words(text):
        sentence = {"start": words[0].start, "end": words[-1].end}
        if found := [{"name": n, **span, "sentence": sentence} for n, span in aspects.find(words)]:
            yield found


def _request(text: str, mentions: Sequence[Mention]) -> dict[str, Any]:
    start, end = mentions[0]["sentence"]["start"], mentions[0]["sentence"]["end"]
    aspects = [{"start": m["start"] - start, "end": m["end"] - start} for m in mentions]
    return {"text": text[start:end], "aspects": aspects}


def extract(
    pipeline: Pipeline, kind: ModelKind, aspects: AspectFilter | None, texts: Sequence[Text]
) -> list[Outcome]:
    """Let the model find the mentions. With `aspects`, keep those that hold one of its names."""
    outcomes = []
    for (text, _), findings in zip(texts, pipeline([item.text for item in texts]), strict=True):
        sentences, mentions = split_sentences(text) if findings else [], []
        for finding in findings:
            mention = _of_opinion(finding) if kind.field == "opinions" else _of_aspect(finding)
            words = text[mention["start"] : mention["end"]] if "start" in mention else ""
            mention["name"] = _name(words, aspects)
            if mention["name"] or not aspects:
                spans = [mention] if words else _place_of(finding)
                mentions.append(mention | {"sentence": _sentence_of(sentences, _covering(spans))})
        outcomes.append({"mentions": mentions, "status": "ok"})
    return outcomes


def _of_aspect(finding: dict[str, Any]) -> Mention:
    return {key: finding[key] for key in ("start", "end", "label", "score")}


def _of_opinion(opinion: dict[str, Any]) -> Mention:
    """An opinion with no target has no offsets, and names no aspect."""
    mention = {"label": opinion["polarity"], **{k: opinion[k] for k in ("score", "expression")}}
    return {**mention, **_covering(opinion["target"])} if opinion["target"] else mention


def _place_of(opinion: dict[str, Any]) -> list[Span]:
    return opinion["expression"] or opinion["holder"] or [opinion["sentence"]]


def _name(words: str, aspects: AspectFilter | None) -> str:
    if aspects is None:
        return spelling(unescape(words))
    return next((name for name, _ in aspects.find(split_words(words))), "")


def _covering(spans: Sequence[Any]) -> Span:
    return {"start": min(s["start"] for s in spans), "end": max(s["end"] for s in spans)}


def _sentence_of(sentences: Sequence[Span], span: Span) -> Span:
    first = bisect_right(sentences, span["start"], key=lambda sentence: sentence["end"])
    last = bisect_left(sentences, span["end"], key=lambda sentence: sentence["start"])
    return _covering([span, *sentences[first:last]])
