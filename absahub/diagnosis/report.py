"""A diagnosis as tables, on stdout and as a page with the examples."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from absahub.diagnosis.cases import CORRECT, Diagnosis, RunErrors, Slice
from absahub.diagnosis.opinions import KINDS
from absahub.ranking.measures import number
from absahub.ranking.statistics.wording import p_value
from absahub.records import Span
from absahub.reporting.tables import TextCell, TextTable, print_tables, to_json
from absahub.reporting.templates import load_templates
from absahub.store.files import check_not_read, write_text

PAGE_FILE, JSON_FILE = "errors.html", "errors.json"
_ALPHA = 0.05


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
    template = load_templates(Path(__file__).parent / "templates")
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
    examples, prefixes = [], ["A: ", "B: "] if diagnosis.runs[1:] else [""]
    for index, case in enumerate(diagnosis.cases):
        if not (diagnosis.texts and case.kinds):
            continue
        errors = {
            prefix: answer.kind if diagnosis.runs[0].kinds else f"{case.label} as {answer.label}"
            for prefix, answer in zip(prefixes, case.answers, strict=True)
            if answer and answer.kind != CORRECT
        }
        tags = {
            "slices": [name for name, part in diagnosis.slices.items() if index in part.members],
            "kinds": [prefix + error for prefix, error in errors.items()],
            "wrong": ["both" if len(errors) == 2 else f"only {min(errors)[:1]}"],
        }
        segments = _segments(diagnosis.texts[case.sentence], case.spans)
        examples.append({"case": case, "segments": segments, "tags": tags})
    return examples


def _segments(text: str, spans: Sequence[Span]) -> list[tuple[str, bool]]:
    """The text in stretches, with whether each is inside a span."""
    inside = {offset for span in spans for offset in range(span["start"], span["end"])}
    stretches = groupby(enumerate(text), key=lambda pair: pair[0] in inside)
    return [("".join(letter for _, letter in stretch), marked) for marked, stretch in stretches]


def run_headings(diagnosis: Diagnosis) -> list[str]:
    """Short, and different even for two runs of one method."""
    if len(diagnosis.runs) == 1:
        return [diagnosis.runs[0].method]
    return [f"{letter}: {run.method}" for letter, run in zip("AB", diagnosis.runs, strict=True)]


def slices_table(diagnosis: Diagnosis) -> TextTable:
    header = ["Slice", "Count", *run_headings(diagnosis)]
    title, caption = "Accuracy by slice (%)", "The count is of aspects."
    if diagnosis.runs[0].kinds:
        title = "Found exactly, by slice (%)"
        caption = "This is recall: the count is of the gold, and spurious predictions cost nothing."
    if diagnosis.runs[1:]:
        header += ["A − B", "Holm p"]
        caption += " The sign tests are over sentences, and do not cover the choice of seed."
    rows = [_slice_row(name, part) for name, part in diagnosis.slices.items() if part.members]
    return TextTable(title, [*header, "Meaning"], rows, caption, (0, len(header)))


def _slice_row(name: str, part: Slice) -> list[TextCell]:
    row = [TextCell(name), TextCell(f"{len(part.members):,}")]
    row += [TextCell(number("accuracy", value)) for value in part.accuracies]
    if part.p_holm is not None:
        first, second = part.accuracies
        row.append(TextCell(number("accuracy", first - second, signed=True)))
        row.append(TextCell(p_value(part.p_holm), part.p_holm < _ALPHA))
    return [*row, TextCell(part.meaning)]


def kinds_table(diagnosis: Diagnosis) -> TextTable | None:
    rows = [
        [TextCell(kind), *(TextCell(f"{count:,}") for count in counts), TextCell(KINDS[kind])]
        for kind in diagnosis.runs[0].kinds
        if any(counts := [run.kinds[kind] for run in diagnosis.runs])
    ]
    header = ["Kind", *run_headings(diagnosis), "Meaning"]
    caption = "Gold and predictions are paired one to one, and a pair has the first kind that fits."
    if diagnosis.task == "structured":
        caption += " SF1 gives a boundary error part of the credit."
    return (
        TextTable("Errors by kind", header, rows, caption, (0, len(header) - 1)) if rows else None
    )


def confusion_table(diagnosis: Diagnosis, run: RunErrors, heading: str) -> TextTable:
    rows = [
        [
            TextCell(label),
            *(TextCell(f"{count:,}", column == row) for column, count in enumerate(counts)),
            TextCell(number("accuracy", counts[row] / sum(counts)) if any(counts) else ""),
        ]
        for row, (label, counts) in enumerate(zip(diagnosis.labels, run.confusion, strict=True))
    ]
    caption = "Rows are gold labels, and columns predicted ones."
    caption += " Only what was paired is counted." * bool(run.kinds)
    header = ["Gold", *diagnosis.labels, "Right (%)"]
    return TextTable(f"Confusion matrix of {heading}", header, rows, caption)


def overview_tables(diagnosis: Diagnosis) -> list[TextTable]:
    return [*filter(None, [kinds_table(diagnosis)]), slices_table(diagnosis)]


def confusion_tables(diagnosis: Diagnosis) -> list[TextTable]:
    named = zip(diagnosis.runs, run_headings(diagnosis), strict=True)
    return [confusion_table(diagnosis, run, heading) for run, heading in named]
