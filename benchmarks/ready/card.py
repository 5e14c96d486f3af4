"""A ready model's card."""

from pathlib import Path
from typing import Any

from absahub.dataset_scripts import CORPORA
from absahub.hub.markdown import CARD_FILE, join_card
from absahub.ready import ReadyModel
from absahub.reporting.templates import load_templates
from absahub.store.files import write_text
from benchmarks.ready.data import OTHER_LANGUAGES, TEST_INDUSTRIES, VALIDATION_MESSAGES

TITLES = {
    "rest14": "Named aspects, accuracy on `rest14`",
    "lap14": "Named aspects, accuracy on `lap14`",
    **{corpus: f"Named aspects, accuracy on `{corpus}`" for corpus in OTHER_LANGUAGES},
    "arts_rest14": "Robustness, ARS on `arts_rest14`",
    "arts_lap14": "Robustness, ARS on `arts_lap14`",
    "book_target_f1": "Explicit target with polarity, F1 on `dmaste_book`",
    "complaint_f1": "A review complains at all, F1 on the held-out industries of `fabsa`",
    "follows_edits": "Edits of `cebab` that the answer follows",
    "capitals": "Sentences that keep their signs in capitals",
    "html": "Sentences that keep their signs in HTML",
    "one_star": "One-star restaurant reviews that give a complaint",
    "five_stars": "Five-star ones that do (lower is better)",
    "calibration_error": "Calibration error of opinions' scores (lower is better)",
    "phrase_right": "Suite: short phrases with just the right sign",
    "phrase_opposite": "Suite: short phrases with the opposite sign (lower is better)",
    "emoji_right": "Suite: emoji with just the right sign",
    "emoji_opposite": "Suite: emoji with the opposite sign (lower is better)",
    "non_answers": "Suite: non-answers that give a complaint (lower is better)",
    "requests": "Suite: requests that are found",
    "false_requests": "Suite: look-alikes that give a request (lower is better)",
}
_OWN_SOURCES = {
    "messages": "Customers' messages",
    "reviews": "Sentences of reviews",
    "short": "Survey answers, requests and other short feedback",
    "languages": "Short feedback in eight other languages",
    "fragments": "Phrases and lists, made from a lexicon",
    "emoji": "Texts with emoji, made from a lexicon",
}


def write_card(ready: ReadyModel, run: dict[str, Any], scores: dict[str, float]) -> None:
    metadata = {
        "library_name": "transformers",
        "pipeline_tag": "token-classification",
        "inference": False,
        "tags": ["absahub", "sentiment-analysis", "structured-sentiment", "opinion-slots"],
        "language": "en" if ready.english_only else "multilingual",
        "base_model": ready.encoder,
    }
    template = load_templates(Path(__file__).parent, html=False).get_template("card.md.jinja")
    body = template.render(
        ready=ready,
        run=run,
        scores={title: scores[name] for name, title in TITLES.items() if name in scores},
        corpora=CORPORA,
        own_sources=_OWN_SOURCES,
        validated=VALIDATION_MESSAGES,
        industries=TEST_INDUSTRIES,
    )
    write_text(ready.folder / CARD_FILE, join_card(metadata, f"\n{body}\n"))
