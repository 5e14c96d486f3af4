"""What `ready` must get right, in the manner of CheckList (Ribeiro et al. 2020).

Each template is filled in every way, and nine in ten of its sentences must pass. Some training
sentences were written to mend failures here, so these guard against relapse, and are no score.
"""

from itertools import permutations, product

import pytest

import absahub

THINGS = ["breakfast", "keyboard", "soundtrack", "mattress", "interface"]
GOOD = ["excellent", "good", "wonderful"]
BAD = ["awful", "poor", "disappointing"]
PAIRS = list(permutations(THINGS, 2))


@pytest.fixture(scope="module")
def read():
    return absahub.pipeline()


def mostly(cases, answers):
    """`cases` maps each input, or its text, to the right answer."""
    wrong = {text: got for (text, want), got in zip(cases, answers, strict=True) if got != want}
    assert len(wrong) <= len(cases) / 10, wrong


def verdicts(opinions):
    return {(span["text"], o["polarity"]) for o in opinions for span in o["target"]}


def check_both_jobs(read, cases):
    """`cases` are texts, each with the polarity of every aspect in it."""
    found = read([text for text, _ in cases])
    mostly(cases, [dict(sorted(verdicts(opinions))) for opinions in found])
    named = read([{"text": text, "aspects": list(want)} for text, want in cases])
    mostly(cases, [{a["aspect"]: a["label"] for a in answers} for answers in named])


@pytest.mark.parametrize(
    ("template", "words", "polarity"),
    [
        ("The {} was {}.", GOOD, "positive"),
        ("The {} was {}.", BAD, "negative"),
        ("The {} was not {}.", GOOD, "negative"),
        ("the {} isn't {} at all", GOOD, "negative"),
        ("I wouldn't call the {} {}.", GOOD, "negative"),
        ("The {} was never {}.", BAD, "positive"),
    ],
)
def test_negation(read, template, words, polarity):
    check_both_jobs(
        read, [(template.format(t, w), {t: polarity}) for t, w in product(THINGS, words)]
    )


@pytest.mark.parametrize(
    "template",
    [
        "The {good} was excellent but the {bad} was awful.",
        "The {bad} was awful but the {good} was excellent.",
        "Despite the poor {bad}, we loved the {good}.",
        "great {good}, terrible {bad}",
    ],
)
def test_contrast_with_the_aspects_swapped(read, template):
    cases = [(template.format(good=a, bad=b), {a: "positive", b: "negative"}) for a, b in PAIRS]
    check_both_jobs(read, cases)


@pytest.mark.parametrize(
    ("template", "polarity"),
    [
        ("The {} is much better than the one I had before.", "positive"),
        ("The {} is much worse than the one I had before.", "negative"),
        ("The {} is not as good as it used to be.", "negative"),
        ("The {} could be better.", "negative"),
    ],
)
def test_comparison(read, template, polarity):
    check_both_jobs(read, [(template.format(thing), {thing: polarity}) for thing in THINGS])


def test_questions_and_plain_statements_hold_no_opinion(read):
    templates = [
        "Is the {} included?",
        "Where can I find the {}?",
        "@northway can you tell me more about the {}",
        "I will ask about the {} on Tuesday.",
    ]
    cases = [(template.format(thing), []) for template, thing in product(templates, THINGS)]
    mostly(cases, read([text for text, _ in cases]))


def test_a_wish_is_a_neutral_request_beside_the_praise(read):
    wishes = ["please add {}", "I wish it had {}", "it would be good to have {}"]
    things = ["a night mode", "a spare key", "more seats"]
    texts = [f"Nice place, but {wish.format(thing)}." for wish, thing in product(wishes, things)]
    found = [[(o["polarity"], "request" in o) for o in own] for own in read(texts)]
    mostly([(text, [("positive", False), ("neutral", True)]) for text in texts], found)


@pytest.mark.parametrize(
    ("texts", "polarity"),
    [
        ("good|Nice|great|awesome|loved it|very helpful|fast service", "positive"),
        ("bad|Awful|useless|terrible|never again", "negative"),
        ("rude driver|filthy room|Heavy|Cold fries.|Low stock", "negative"),
        ("super|wide aisles|uncrowded slopes|Flaky croissants", "positive"),
        ("Slow shipping.|Noisy engine.|Dirty pool.|High fees|Delivery 👎|😡😡", "negative"),
        ("Short wait.|Silent motor|Low fees|Packaging 😍|👍", "positive"),
    ],
)
def test_a_word_or_two_with_no_stop(read, texts, polarity):
    cases = [(text, {polarity}) for text in texts.split("|")]
    found = read([text for text, _ in cases])
    mostly(cases, [{o["polarity"] for o in opinions} for opinions in found])
    for (text, _), opinions in zip(cases, found, strict=True):
        assert all(span["end"] <= len(text) for o in opinions for span in o["expression"])


def test_capitals_and_html_change_nothing(read):
    plain = "the strap wasn't comfy, but the driver was kind."
    marked = "<p>the <b>strap</b> wasn&#39;t comfy,&nbsp;but the driver was <i>kind</i>.</p>"
    for opinions in read([plain.upper(), marked]):
        found = {(text.lower(), polarity) for text, polarity in verdicts(opinions)}
        assert found == {("strap", "negative"), ("driver", "positive")}


def test_the_readmes_example(read):
    opinions = read("The soup was cold and nobody came.")
    assert [([t["text"] for t in o["target"]], o["polarity"]) for o in opinions] == [
        (["soup"], "negative"),
        ([], "negative"),
    ]


def test_a_complaint_told_as_a_fact(read):
    facts = [
        "Waited two hours, and nobody called back",
        "i was billed twice for one visit",
        "Three weeks and the tickets still have not come.",
        "you cancelled my lesson without telling me",
        "The zip broke on the first day.",
    ]
    cases = [(start + fact, {"negative"}) for start, fact in product(["", "@northway "], facts)]
    mostly(cases, [{o["polarity"] for o in found} for found in read([text for text, _ in cases])])
