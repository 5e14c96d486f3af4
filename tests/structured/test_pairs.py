"""The paired layout learns what a corpus marks, and nothing from what it leaves out."""

import pytest
import torch

from absahub.contract import shared, structured
from absahub.contract.subject import Subject
from absahub.modeling import get_method, load_model
from absahub.modeling.structured.pairs.decoding import find_pairs
from absahub.modeling.structured.pairs.head import PairScores
from absahub.training.warm_start import with_new_head

LABELS = ["negative", "positive"]


def sentence(text, *opinions, **more):
    """An opinion is its holder, target, expression, polarity and category."""

    def spans(words):
        return (
            [{"start": text.index(words), "end": text.index(words) + len(words)}] if words else []
        )

    records = [
        {
            "holder": spans(h),
            "target": spans(t),
            "expression": spans(e),
            "polarity": p,
            "category": c,
        }
        for h, t, e, p, c in opinions
    ]
    return {"text": text, "opinions": records, **more}


QUADS = [
    sentence("Cold soup.", ("", "soup", "Cold", "negative", "FOOD#QUALITY")),
    sentence("Very kind", ("", "", "Very kind", "positive", "SERVICE#GENERAL")),
    sentence("The wine list came at ten", ("", "wine list", "", "negative", "SERVICE#GENERAL")),
    sentence("Nobody came for an hour", ("", "", "", "negative", "SERVICE#GENERAL")),
    sentence("We sat at a table."),
    sentence(
        "I love the view and the room, but the bread was stale.",
        ("I", "view", "love", "positive", "VIEW"),
        ("I", "room", "love", "positive", "ROOM"),
        ("", "bread", "stale", "negative", "FOOD#QUALITY"),
    ),
]


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(get_method("opinion-slots"), tmp_path_factory.mktemp("slots"), layout="paired")


def trained(subject, sentences, steps=150):
    model = subject.new_model(LABELS, sentences)
    next(step for step in subject.steps(model, sentences) if step == steps)
    return model


def found(model, text):
    [opinions] = model.predict(model.processor.encode([{"text": text}]))
    return [{key: value for key, value in o.items() if key != "score"} for o in opinions]


@pytest.mark.parametrize(
    "check",
    [shared.ignores_padding, shared.trains_every_parameter, *structured.CHECKS],
    ids=lambda check: check.__name__,
)
def test_it_meets_the_contract(check, subject):
    check(subject)


def test_implicit_opinions_categories_and_holders_are_learnt_and_saved(subject, tmp_path):
    trained(subject, QUADS).save_pretrained(tmp_path)
    model = load_model(tmp_path)
    assert [found(model, s["text"]) for s in QUADS] == [s["opinions"] for s in QUADS]

    text = "Cold soup. " + QUADS[-1]["text"]
    request = {"text": text, "aspects": ["bread", "view", "pasta", "soup"]}
    answers = model.pipeline_class(model, device="cpu")(request)
    assert [(a["label"], a["start"]) for a in answers] == [
        ("negative", text.index("bread")),
        ("positive", text.index("view")),
        (None, None),
        ("negative", 5),
    ]


def test_a_corpus_that_leaves_a_field_out_does_not_unteach_it(subject):
    """Each silent copy comes three times, and would outvote the one that has the field."""
    no_implicit = ["holder", "implicit_target", "implicit_expression"]
    triplets = [sentence(s["text"], unlabelled=no_implicit) for s in QUADS[1:4]]
    aspects = sentence(
        "Cold soup.", ("", "soup", "", "negative", None), unlabelled=[*no_implicit, "expression"]
    )
    model = trained(subject, QUADS[:4] + 3 * [*triplets, aspects])
    assert [found(model, s["text"]) for s in QUADS[:4]] == [s["opinions"] for s in QUADS[:4]]


def test_no_kind_of_opinion_is_predicted_that_training_never_had(subject):
    model = subject.new_model(LABELS, QUADS[:1])
    model.processor.threshold = 1e-6
    opinions = found(model, "Nobody came for an hour")
    assert opinions and all(o["target"] and o["expression"] for o in opinions)


def test_rival_guesses_add_up_and_others_stay_apart():
    """Words: soup very cold , bread stale. Each span is one word, but for "very cold"."""
    filled = torch.full((7, 7), 1e-4)
    filled[2, 1], filled[3, 1], filled[0, 1], filled[6, 5] = 0.3, 0.2, 0.1, 0.35
    ends = torch.eye(7)[..., None].repeat(1, 1, 3)
    ends[2, 3] = 2
    polarity = torch.tensor([30.0, 0]).expand(7, 7, 2)
    none = torch.zeros(7, 2, 0)
    scores = PairScores(filled.logit(), polarity, torch.zeros(7, 7), ends, none, none)
    [(opinion, _, probability)] = find_pairs(scores, LABELS, 0.4, holders=False)
    assert opinion == (set(), {0}, {1, 2}, "negative")
    assert probability == pytest.approx(0.6)

    filled[6, 0] = 0.3  # "stale" is now likely, but "bread" as its target still is not
    (opinion, _, probability), _ = find_pairs(
        scores._replace(filled=filled.logit()), LABELS, 0.4, False
    )
    assert (opinion, probability) == ((set(), set(), {5}, "negative"), pytest.approx(0.65))


def test_doubt_about_the_category_lowers_the_probability():
    filled, polarity = torch.tensor([[1e-4, 1e-4], [1e-4, 0.8]]), torch.tensor([30.0, 0])
    category = torch.zeros(2, 2, 2)
    category[1, 1] = torch.tensor([0.25, 0.75]).log()
    ends = torch.eye(2)[..., None].repeat(1, 1, 3)
    scores = PairScores(filled.logit(), polarity.expand(2, 2, 2), filled, ends, None, category)
    [(_, category, probability)] = find_pairs(scores, LABELS, 0.5, holders=False)
    assert (category, probability) == (1, pytest.approx(0.6))
    assert not list(find_pairs(scores, LABELS, 0.7, holders=False))


def test_requests_are_added_to_what_a_model_knows_and_a_new_head_drops_them(subject, tmp_path):
    wish = sentence("Add a night mode", ("", "", "Add a night mode", "neutral", "VIEW"))
    wish["opinions"][0]["request"] = True
    model = trained(subject, QUADS).extended_for([wish])
    next(step for step in subject.steps(model, [*QUADS, wish]) if step == 100)
    model.save_pretrained(tmp_path)
    model = load_model(tmp_path)
    assert model.config.finds_requests
    assert [found(model, s["text"]) for s in (wish, *QUADS)] == [
        s["opinions"] for s in (wish, *QUADS)
    ]
    other = with_new_head(model, ["bad", "good"])
    assert not other.config.finds_requests
    assert other.processor.kinds == ["bad", "good"]
