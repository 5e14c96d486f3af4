"""A diagnosis on stdout, and as a page with the examples."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from absahub.diagnosis.outcome import Diagnosis
from absahub.diagnosis.tables import confusion_tables, overview_tables, run_headings
from absahub.ranking.report.exports import to_json
from absahub.ranking.report.files import TEMPLATES
from absahub.ranking.report.terminal import print_tables
from absahub.records import Span
from absahub.reporting.templates import load_templates
from absahub.store.files import check_not_read, write_text

PAGE_FILE, JSON_FILE = "errors.html", "errors.json"


def _sources(diagnosis: Diagnosis) -> str:
    names = [run.name for run in diagnosis.runs]
    runs = "A is {} and B is {}".format(*names) if names[1:] else f"The run is {names[0]}"
    return f"{runs}, on {diagnosis.dataset}."


def print_diagnosis(diagnosis: Diagnosis) -> None:
    tables = [*confusion_tables(diagnosis), *overview_tables(diagnosis)]
    print_tables(tables, [], [_sources(diagnosis), *diagnosis.notes], "Notes")


def write_diagnosis(diagnosis: Diagnosis, output_dir: str | Path) -> Path:
    """Write the JSON and the page, and return the page's path. The page holds corpus text."""
    folder = Path(output_dir).expanduser()
    check_not_read([folder / PAGE_FILE, folder / JSON_FILE], diagnosis.files_read)
    template = load_templates(Path(__file__).parent / "templates", TEMPLATES)
    page = template.get_template("errors.html.jinja").render(
        diagnosis=diagnosis,
        sources=_sources(diagnosis),
        headings=run_headings(diagnosis),
        overview=overview_tables(diagnosis),
        confusions=confusion_tables(diagnosis),
        examples=_examples(diagnosis),
    )
    write_text(folder / JSON_FILE, to_json(diagnosis.to_dict()))
    write_text(folder / PAGE_FILE, page)
    return folder / PAGE_FILE


def _examples(diagnosis: Diagnosis) -> list[dict[str, Any]]:
    """Each case that a run gets wrong, with what the page's filters go by."""
    examples = []
    for index, case in enumerate(diagnosis.cases):
        if diagnosis.texts and case.kinds:
            errors = [answer for answer in case.answers if answer and answer.kind in case.kinds]
            wrong = [bool(answer and answer.kind in case.kinds) for answer in case.answers]
            held = [name for name, part in diagnosis.slices.items() if index in part.members]
            confused = [f"{case.label} as {answer.label}" for answer in errors]
            examples.append(
                {
                    "case": case,
                    "pieces": _pieces(diagnosis.texts[case.sentence], case.spans),
                    "slices": held,
                    "kinds": case.kinds if diagnosis.runs[0].kinds else confused,
                    "wrong": "both" if all(wrong) else f"only {'AB'[wrong.index(True)]}",
                }
            )
    return examples


def _pieces(text: str, spans: Sequence[Span]) -> list[tuple[str, bool]]:
    """The text in stretches, with whether each is inside a span."""
    inside = {offset for span in spans for offset in range(span["start"], span["end"])}
    stretches = groupby(enumerate(text), key=lambda pair: pair[0] in inside)
    return [("".join(letter for _, letter in stretch), marked) for marked, stretch in stretches]
