import itertools
import re

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

import absahub
from absahub.contract.subject import Subject
from absahub.metrics import spans
from absahub.metrics.spans_module import AspectExtraction
from absahub.modeling import get_method
from absahub.modeling.tagging.processor import IGNORED, best_spans, to_tags


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It knows the contract's sentences by heart."""
    subject = Subject(get_method("aspect-tagger"), tmp_path_factory.mktemp("tagger"))
    model = subject.new_model()
    next(step for step in subject.steps(model, subject.task.SENTENCES) if step == 80)
    return model.eval()


@pytest.fixture(scope="module")
def extract(model):
    return model.pipeline_class(model, device="cpu")


@given(st.randoms(use_true_random=True), st.integers(0, 6))
def test_decoding_against_brute_force(rng, length):
    scores = [[rng.random() for _ in "OBI"] for _ in range(length)]
    every = map("".join, itertools.product("OBI", repeat=length))
    best = max(
        (tags for tags in every if "OI" not in "O" + tags),
        key=lambda tags: sum(row["OBI".index(t)] for row, t in zip(scores, tags, strict=True)),
    )
    assert best_spans(scores) == [range(*match.span()) for match in re.finditer("BI*", best)]


def test_of_overlapping_spans_the_longest_is_tagged():
    tags, labels = to_tags([(range(1, 2), 0), (range(1, 3), 2), (range(3, 4), 1)], 5)
    assert (tags.tolist(), labels.tolist()) == ([0, 1, 2, 1, 0], [IGNORED, 2, 2, 1, IGNORED])


def test_a_review_is_read_sentence_by_sentence(extract):
    found = extract("Cold soup. We came.\n\nThe wine list was lovely")
    assert [(f["aspect"], f["start"], f["label"], f["window"]) for f in found] == [
        ("soup", 5, "negative", {"start": 0, "end": 10}),
        ("wine list", 25, "positive", {"start": 21, "end": 45}),
    ]
    [alone] = extract({"text": "The wine list was lovely"})
    assert alone["scores"] == pytest.approx(found[1]["scores"], abs=1e-5)


def test_nothing_of_a_long_text_is_lost(extract):
    assert [f["start"] for f in extract("Cold soup. " * 600)] == list(range(5, 6600, 11))


@given(st.text(), st.text())
def test_offsets_slice_any_text_to_the_aspect(extract, before, after):
    text = f"{before}\n\nCold soup.\n\n{after}"
    found = extract(text)
    assert all(text[f["start"] : f["end"]] == f["aspect"] == f["aspect"].strip() for f in found)
    assert (len(before) + 7, "soup") in [(f["start"], f["aspect"]) for f in found]


def test_transformers_opens_it(model, extract, tmp_path):
    model.save_pretrained(tmp_path)
    opened = transformers.pipeline("aspect-extraction", model=str(tmp_path), trust_remote_code=True)
    assert opened(["Cold soup.", ""]) == [extract("Cold soup."), []]
    assert type(transformers.AutoModelForTokenClassification.from_pretrained(tmp_path)) is type(
        model
    )


@pytest.mark.parametrize("wrong", [None, {"sentence": "soup"}, "a" * 200_001], ids=range(3))
def test_wrong_input_is_refused(extract, wrong):
    with pytest.raises(absahub.AbsahubError):
        extract(wrong)


def test_span_scores_on_a_worked_case():
    def aspects(*triples):
        return [dict(zip(("start", "end", "label"), triple, strict=True)) for triple in triples]

    gold = [aspects((0, 4, "good"), (9, 14, "bad")), aspects((0, 3, "bad")), []]
    predicted = [aspects((0, 4, "good"), (9, 14, "good")), aspects((0, 2, "bad")), gold[1]]
    expected = {"span_precision": 1 / 4, "span_recall": 1 / 3, "span_f1": 2 / 7}
    expected |= {"extraction_precision": 2 / 4, "extraction_recall": 2 / 3, "extraction_f1": 4 / 7}
    assert spans.summary(gold, predicted) == pytest.approx(expected)
    module = AspectExtraction(keep_in_memory=True)
    assert module.compute(references=gold, predictions=predicted) == pytest.approx(expected)


def test_the_evaluate_module_takes_the_pipelines_output(extract):
    gold = [[], [{"start": 5, "end": 9, "label": "negative"}]]
    module = AspectExtraction(keep_in_memory=True)
    found = extract(["We came.", "Cold soup."])
    assert module.compute(references=gold, predictions=found)["span_f1"] == 1
    with pytest.raises(absahub.AbsahubError):
        module.compute(references=[], predictions=[])
