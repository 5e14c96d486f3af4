"""A diagnosis as tables of plain text."""

from absahub.diagnosis.opinions import KINDS
from absahub.diagnosis.outcome import Diagnosis, Run, Slice
from absahub.ranking.measures import number
from absahub.ranking.statistics.wording import p_value
from absahub.ranking.text_table import Entry, Table

_ALPHA = 0.05


def run_headings(diagnosis: Diagnosis) -> list[str]:
    """Short, and different even for two runs of one method."""
    if len(diagnosis.runs) == 1:
        return [diagnosis.runs[0].method]
    return [f"{letter}: {run.method}" for letter, run in zip("AB", diagnosis.runs, strict=True)]


def slices_table(diagnosis: Diagnosis) -> Table:
    header = ["Slice", "Count", *run_headings(diagnosis)]
    title, caption = "Accuracy by slice (%)", "The count is of aspects."
    if diagnosis.runs[0].kinds:
        title = "Found exactly, by slice (%)"
        caption = "This is recall: the count is of the gold, and spurious predictions cost nothing."
    if diagnosis.runs[1:]:
        header += ["A − B", "Holm p"]
        caption += " The sign tests are over sentences, and do not cover the choice of seed."
    rows = [_slice_row(name, part) for name, part in diagnosis.slices.items() if part.members]
    return Table(title, [*header, "Meaning"], rows, caption, (0, len(header)))


def _slice_row(name: str, part: Slice) -> list[Entry]:
    row = [Entry(name), Entry(f"{len(part.members):,}")]
    row += [Entry(number("accuracy", value)) for value in part.accuracies]
    if part.p_holm is not None:
        first, second = part.accuracies
        row.append(Entry(number("accuracy", first - second, signed=True)))
        row.append(Entry(p_value(part.p_holm), part.p_holm < _ALPHA))
    return [*row, Entry(part.meaning)]


def kinds_table(diagnosis: Diagnosis) -> Table | None:
    rows = [
        [Entry(kind), *(Entry(f"{count:,}") for count in counts), Entry(KINDS[kind])]
        for kind in diagnosis.runs[0].kinds
        if any(counts := [run.kinds[kind] for run in diagnosis.runs])
    ]
    header = ["Kind", *run_headings(diagnosis), "Meaning"]
    caption = "Gold and predictions are paired one to one, and a pair has the first kind that fits."
    if diagnosis.task == "structured":
        caption += " SF1 gives a boundary error part of the credit."
    return Table("Errors by kind", header, rows, caption, (0, len(header) - 1)) if rows else None


def confusion_table(diagnosis: Diagnosis, run: Run, heading: str) -> Table:
    rows = [
        [
            Entry(label),
            *(Entry(f"{count:,}", column == row) for column, count in enumerate(counts)),
            Entry(number("accuracy", counts[row] / sum(counts)) if any(counts) else ""),
        ]
        for row, (label, counts) in enumerate(zip(diagnosis.labels, run.confusion, strict=True))
    ]
    caption = "Rows are gold labels, and columns predicted ones."
    caption += " Only what was paired is counted." * bool(run.kinds)
    header = ["Gold", *diagnosis.labels, "Right (%)"]
    return Table(f"Confusion matrix of {heading}", header, rows, caption)


def overview_tables(diagnosis: Diagnosis) -> list[Table]:
    return [*filter(None, [kinds_table(diagnosis)]), slices_table(diagnosis)]


def confusion_tables(diagnosis: Diagnosis) -> list[Table]:
    named = zip(diagnosis.runs, run_headings(diagnosis), strict=True)
    return [confusion_table(diagnosis, run, heading) for run, heading in named]
