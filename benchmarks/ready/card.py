"""A ready model's card."""

from pathlib import Path
from typing import Any

from absahub.dataset_scripts import CORPORA
from absahub.hub.markdown import CARD_FILE, join_card
from absahub.ready import ReadyModel
from absahub.reporting.templates import load_templates
from absahub.store.files import write_text
from benchmarks.ready.data import OTHER_LANGUAGES, TEST_MESSAGES, VALIDATION_MESSAGES

TITLES = {
    "rest14": "Named aspects, accuracy on `rest14`",
    "lap14": "Named aspects, accuracy on `lap14`",
    **{corpus: f"Named aspects, accuracy on `{corpus}`" for corpus in OTHER_LANGUAGES},
    "arts_rest14": "Robustness, ARS on `arts_rest14`",
    "arts_lap14": "Robustness, ARS on `arts_lap14`",
    "book_target_f1": "Explicit target with polarity, F1 on `dmaste_book`",
    "complaints": "Messages with a complaint that give one",
    "false_complaints": "Other messages that give one (lower is better)",
    "silent": "Messages with no opinion that give none",
    "one_star": "One-star restaurant reviews that give a complaint",
    "five_stars": "Five-star ones that do (lower is better)",
    "calibration_error": "Calibration error of opinions' scores (lower is better)",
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
        held_out={"validation": VALIDATION_MESSAGES, "test": TEST_MESSAGES},
    )
    write_text(ready.folder / CARD_FILE, join_card(metadata, f"\n{body}\n"))
