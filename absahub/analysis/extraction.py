"""The mentions in a review, in one form whichever kind of model finds them.

A mention has `name`, `start`, `end`, `label`, `score`, the span of its `sentence`, and from a
structured model the spans of its `expression` and perhaps `request`. Offsets are into its
`passage`, which is the first if none is stated.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from absahub.analysis.inputs.export import Export
from absahub.analysis.names import AspectFilter, spelling
from absahub.dataset_scripts import InputRows
from absahub.inference.chunks import Text, fault
from absahub.inference.row_predictions import Pipeline
from absahub.records import Span
from absahub.store.jobs import Outcome
from absahub.tables import Row, Table
from absahub.tasks import ModelKind
from absahub.text.sentences import sentence_words, split_sentences
from absahub.text.words import MAX_ASPECTS, split_words

Mention = dict[str, Any]
Extract = Callable[[Sequence[str]], list[Outcome]]

POSITION = "\0position"  # a cell that tells the work which review a row is
_NO_WORDS = "it has no words of the customer's: only markup, a reply, or a run too long for a word."


def job_rows(export: Export, positions: Iterable[int]) -> InputRows:
    """These rows of the export for a job, which screens and chunks them by one text column."""
    column, *others = export.text_columns
    rows = []
    for position in positions:
        row, passages = export.rows[position], export.passages[position]
        whole = {column: "\n".join(passage.cell for passage in passages)} if others else {}
        values = {**row.values, **whole, POSITION: position}
        rows.append(Row(row.number, values, row.problem, row.raw))
    return InputRows(Table(export.files[0], export.columns, lambda: rows), {"text": column})


def read_reviews(
    export: Export, extractors: Sequence[Extract], texts: Sequence[Text]
) -> list[Outcome]:
    """A job's work on an export. `extractors` has the one for each of its rows."""
    reviews, passages = [item.cells[POSITION] for item in texts], export.passages
    outcomes: dict[int, Outcome] = {}
    for model in dict.fromkeys(extractors[n] for n in reviews):
        own = [n for n in reviews if extractors[n] is model]
        batch = [passage.text for n in own for passage in passages[n]]
        found = iter(model(batch) if batch else ())
        outcomes |= {n: of_review(list(islice(found, len(passages[n])))) for n in own}
    return [outcomes[n] for n in reviews]


def of_review(of_passages: list[Outcome]) -> Outcome:
    faults = [outcome for outcome in of_passages if outcome["status"] != "ok"]
    if faults or not of_passages:
        return faults[0] if faults else fault("blank_text", _NO_WORDS)
    mentions = [
        mention | {"passage": number} if number else mention
        for number, outcome in enumerate(of_passages)
        for mention in outcome["mentions"]
    ]
    return {"mentions": mentions, "status": "ok"}


def classify_named(
    pipeline: Pipeline, aspects: AspectFilter, texts: Sequence[str]
) -> list[Outcome]:
    """Find the named aspects by their words, and classify each in its own sentence."""
    outcomes, requests, waiting = [], [], []
    for text in texts:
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
    pipeline: Pipeline, kind: ModelKind, aspects: AspectFilter | None, texts: Sequence[str]
) -> list[Outcome]:
    """Let the model find the mentions. With `aspects`, keep those that hold one of its names."""
    outcomes = []
    for text, findings in zip(texts, pipeline(list(texts)), strict=True):
        sentences, mentions = split_sentences(text) if findings else [], []
        for finding in findings:
            mention = _of_opinion(finding) if kind.field == "opinions" else _of_aspect(finding)
            words = text[mention["start"] : mention["end"]] if "start" in mention else ""
            mention["name"] = aspect_name(words, aspects)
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
    mention |= {"request": True} if opinion.get("request") else {}
    return {**mention, **_covering(opinion["target"])} if opinion["target"] else mention


def _place_of(opinion: dict[str, Any]) -> list[Span]:
    return opinion["expression"] or opinion["holder"] or [opinion["sentence"]]


def aspect_name(words: str, aspects: AspectFilter | None) -> str:
    if aspects is None:
        return spelling(words)
    return next((name for name, _ in aspects.find(split_words(words))), "")


def _covering(spans: Sequence[Any]) -> Span:
    return {"start": min(s["start"] for s in spans), "end": max(s["end"] for s in spans)}


def _sentence_of(sentences: Sequence[Span], span: Span) -> Span:
    first = bisect_right(sentences, span["start"], key=lambda sentence: sentence["end"])
    last = bisect_left(sentences, span["end"], key=lambda sentence: sentence["start"])
    return _covering([span, *sentences[first:last]])
