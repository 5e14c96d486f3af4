"""The tabs that run a model: Try it, and Opinions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking.statistics.wording import join_names
from absahub.spaces.highlights import diagrams
from absahub.spaces.offered_models import OfferedModels
from absahub.spaces.widgets import MODEL_EVENT, QUICK_EVENT, panel, parts, render, showing_mistakes
from absahub.text.words import find_mentions

MAX_CHARACTERS = 1000
MAX_ASPECTS = 20
MAX_SIDE_BY_SIDE = 3
_BOX_CHARACTERS = 20_000  # a box cuts in silence, so it does that only to what is refused anyway
# On a phone the answer lies below the screen.
_REVEAL = """() => {{ requestAnimationFrame(() =>
    document.getElementById("{id}").scrollIntoView({{ block: "nearest" }})); }}"""

_REVIEWS = [
    [
        "The pasta was wonderful, but the waiter was rude and the music far too loud.",
        "pasta, waiter, music",
    ],
    ["I love the screen, although the battery barely lasts two hours.", "screen, battery"],
    ["Not a bad view, and the breakfast is served on the terrace.", "view, breakfast"],
]
_REVIEW_TO_TAG = "Great coffee and friendly staff, but the cake was dry and overpriced."
_OPINIONS = [
    "We loved the rooftop pool, but the room was very noisy.",
    "The staff were friendly and helpful. I would not recommend the breakfast.",
    "Waited two hours, and nobody called back.",
    "My wife hated the tiny bathroom.",
]


def build_try_it(offered: OfferedModels) -> None:
    classifiers, taggers = offered.names("aspect"), offered.names("tagging")
    text = _text_box("Review")
    with gr.Row():
        aspects = gr.Textbox(
            label="Aspects",
            info="With commas between them. Leave it empty to have them found.",
            max_length=_BOX_CHARACTERS,
            min_width=260,
        )
        models = gr.Dropdown(
            classifiers,
            value=classifiers[:MAX_SIDE_BY_SIDE],
            multiselect=True,
            max_choices=MAX_SIDE_BY_SIDE,
            label="Classifiers",
            info=f"Up to {MAX_SIDE_BY_SIDE}, side by side.",
            scale=2,
        )
        tagger = gr.Dropdown(
            taggers, label="Tagger", info="It finds the aspects.", visible=len(taggers) > 1
        )
    examples = [*_REVIEWS, [_REVIEW_TO_TAG, ""]]
    inputs = [text, aspects, models, tagger]
    _wire(partial(classify, offered), "Classify", inputs, examples, "findings")


def build_opinions(offered: OfferedModels) -> None:
    parsers = offered.names("structured")
    with gr.Row():
        inputs = [_text_box("Sentence"), gr.Dropdown(parsers, label="Parser", min_width=260)]
    examples = [[text] for text in _OPINIONS]
    _wire(partial(find_opinions, offered), "Find opinions", inputs, examples, "opinions")


def _text_box(label: str) -> gr.Textbox:
    info = f"Up to {MAX_CHARACTERS:,} characters."
    return gr.Textbox(
        label=label, info=info, max_length=_BOX_CHARACTERS, max_lines=6, scale=3, min_width=260
    )


def _wire(view: Any, action: str, inputs: list[Any], examples: list[list[str]], id: str) -> None:
    """A button, examples that run when clicked, and the place for the answer."""
    typed = inputs[: len(examples[0])]
    samples = gr.Dataset(
        label="Examples", components=typed, samples=examples, sample_labels=[e[0] for e in examples]
    )
    button = gr.Button(action, variant="primary")
    answer = panel(id=id)

    def work(*arguments: Any) -> Iterator[str]:
        yield str(parts.status("Working… A model takes some seconds to load on its first use."))
        yield view(*arguments)

    def fill(index: int) -> Any:
        return examples[index] if typed[1:] else examples[index][0]

    triggers = [button.click, *(box.submit for box in typed)]
    filled = samples.click(fill, samples, typed, **QUICK_EVENT)
    for listen in (partial(gr.on, triggers), filled.success):
        asked = listen(work, inputs, answer, **MODEL_EVENT)
        asked.then(None, js=_REVEAL.format(id=id), api_visibility="private")


def _check_text(text: str | None) -> str:
    if not text or not text.strip():
        raise AbsahubError("Type a text, or click an example.")
    if len(text) > MAX_CHARACTERS:
        raise AbsahubError(f"The text is over {MAX_CHARACTERS:,} characters long. Shorten it.")
    return text


@showing_mistakes
def classify(
    offered: OfferedModels,
    text: str,
    named: str | None,
    models: Sequence[str] | None,
    tagger: str | None,
) -> str:
    text, named, models = _check_text(text), named or "", list(dict.fromkeys(models or ()))
    aspects: list[Any] = list(dict.fromkeys(filter(None, map(str.strip, named.split(",")))))
    if len(aspects) > MAX_ASPECTS or len(named) > MAX_CHARACTERS:
        raise AbsahubError(f"Name at most {MAX_ASPECTS} aspects, each as it stands in the text.")
    if len(models) > MAX_SIDE_BY_SIDE or (aspects and not models):
        raise AbsahubError(f"Choose from 1 to {MAX_SIDE_BY_SIDE} classifiers.")
    readers = {name: offered.for_language("aspect", name, text) for name in models}
    classifiers, findings = dict.fromkeys(readers.values()), {}
    if aspects:
        aspects = _every_mention(text, aspects)
    elif not tagger:
        raise AbsahubError("Name an aspect, as it stands in the text. There is no tagger chosen.")
    else:
        readers[tagger] = reader = offered.for_language("tagging", tagger, text)
        if not (found := offered.run("tagging", reader, text)):
            raise AbsahubError(f"{reader} finds no aspect in this text.")
        findings[reader] = found[:MAX_ASPECTS]
        aspects = [{"start": f["start"], "end": f["end"]} for f in found]
    for name in classifiers:
        request = {"text": text, "aspects": aspects[:MAX_ASPECTS]}
        findings[name] = offered.run("aspect", name, request, return_attention=True)
    remarks = _replaced(readers) + _left_out(text, aspects[MAX_ASPECTS:])
    return render("findings", text=text, findings=findings, remarks=remarks)


def _replaced(readers: Mapping[str, str]) -> list[str]:
    return [
        f"This text is not in English, so {reader} read it in place of {chosen}."
        for chosen, reader in readers.items()
        if reader != chosen
    ]


def _every_mention(text: str, names: Sequence[str]) -> list[Any]:
    """In the text's order, and then the names that it lacks."""
    mentions = {name: list(find_mentions(text, name)) for name in names}
    places = {(span["start"], -span["end"]) for spans in mentions.values() for span in spans}
    located = [{"start": start, "end": -end} for start, end in sorted(places)]
    return [*located, *(name for name in names if not mentions[name])]


def _left_out(text: str, aspects: Sequence[Any]) -> list[str]:
    if not aspects:
        return []
    names = [a if isinstance(a, str) else text[a["start"] : a["end"]] for a in aspects]
    return [
        f"This page judges {MAX_ASPECTS} aspects at a time, so it left out the last "
        f"{len(names)}: {join_names(names)}. Give the rest of the text on its own."
    ]


@showing_mistakes
def find_opinions(offered: OfferedModels, text: str, parser: str) -> str:
    reader = offered.for_language("structured", parser, _check_text(text))
    drawn = diagrams(text, offered.run("structured", reader, text))
    return render("opinions", diagrams=drawn, remarks=_replaced({parser: reader}))
