"""The files of `absahub rank --output-dir`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from absahub.ranking.measures import TIME, TITLES, heading
from absahub.ranking.report.exports import to_csv, to_latex, to_markdown, to_paper_latex
from absahub.ranking.report.setups import curve_grid, setup_tables, transfer_grid
from absahub.ranking.report.tables import metric_tables, paper_tables, significance_tables
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import headline
from absahub.reporting.charts import figure_bytes
from absahub.reporting.tables import TextTable, to_json
from absahub.reporting.templates import load_templates
from absahub.store.files import atomic_path, check_not_read, write_text

logger = logging.getLogger(__name__)

REPORT_FILE = "report.html"
MAX_DRAWN = 100  # methods; more cannot be read in a figure, and take minutes to lay out
_FIGURES = {
    "critical-difference": "Critical-difference diagram",
    "trade-off": "Score against time",
    "heat-map": "Heat map of methods by dataset",
    "transfer": "Scores by training data and test set",
    "learning-curve": "Score by number of training sentences",
}
_FORMATS = ("svg", "pdf")
_EXPORTS: dict[str, Callable[[Ranking], str]] = {
    "ranking.json": lambda ranking: to_json(ranking.to_dict()),
    "report.md": to_markdown,
    "scores.csv": to_csv,
    "scores.tex": to_latex,
    "paper-table.tex": to_paper_latex,
}


class _Section(NamedTuple):
    id: str
    title: str
    tables: list[TextTable]
    figures: Sequence[tuple[str, bytes]] = ()  # a description, and SVG


def report_files(folder: Path) -> list[Path]:
    """All that a report may write or delete."""
    figures = [
        path
        for kind in _FIGURES
        for metric in TITLES
        for path in _figure_paths(folder, kind, metric).values()
    ]
    return [*(folder / name for name in (*_EXPORTS, REPORT_FILE)), *figures]


def _figure_paths(folder: Path, kind: str, metric: str) -> dict[str, Path]:
    return {suffix: folder / "figures" / f"{kind}-{metric}.{suffix}" for suffix in _FORMATS}


def write_report(ranking: Ranking, output_dir: str | Path) -> Path:
    """Write the ranking in every format, with its figures, and return the HTML report's path."""
    folder = Path(output_dir).expanduser()
    files_read = frozenset().union(*{cell.files_read for cell in ranking.cells})
    check_not_read(report_files(folder), files_read)
    for name, export in _EXPORTS.items():
        write_text(folder / name, export(ranking))
    write_text(folder / REPORT_FILE, to_html(ranking, _write_figures(ranking, folder)))
    return folder / REPORT_FILE


def _write_figures(ranking: Ranking, folder: Path) -> dict[tuple[str, str], bytes]:
    from absahub.ranking.report import figures, setup_figures  # matplotlib is slow to import

    drawings = {
        "critical-difference": (
            figures.critical_difference_figure,
            [*ranking.main_scores, *{TIME} & set(ranking.metrics)] * ranking.testable,
        ),
        "trade-off": (figures.trade_off_figure, ranking.fronts if ranking.methods[1:] else ()),
        "heat-map": (figures.heat_map_figure, ranking.main_scores),
        "transfer": (
            setup_figures.transfer_figure,
            ranking.main_scores * bool(transfer_grid(ranking)),
        ),
        "learning-curve": (
            setup_figures.learning_curve_figure,
            ranking.main_scores * bool(curve_grid(ranking)),
        ),
    }
    if too_many := len(ranking.methods) > MAX_DRAWN:
        logger.warning(
            f"The report has no figures: there are {len(ranking.methods):,} methods, and the limit "
            f"for a figure is {MAX_DRAWN}. Choose some with --methods."
        )
    images = {}
    for kind, (draw, metrics) in drawings.items():
        for metric in TITLES:
            paths = _figure_paths(folder, kind, metric)
            figure = draw(ranking, metric) if metric in metrics and not too_many else None
            for suffix, path in paths.items():
                if figure is None:
                    path.unlink(missing_ok=True)  # an earlier ranking's would pass for this one's
                    continue
                with atomic_path(path) as scratch:
                    scratch.write_bytes(figure_bytes(figure, suffix))
            if figure is not None:
                images[kind, metric] = paths["svg"].read_bytes()
    return images


def to_html(ranking: Ranking, images: Mapping[tuple[str, str], bytes]) -> str:
    """One page that needs no other file. `images` holds SVG by kind of figure and metric."""
    sections = [
        _Section(
            name,
            heading(name),
            metric_tables(ranking, name),
            [
                (f"{description}, {TITLES[name]}", images[kind, name])
                for kind, description in _FIGURES.items()
                if (kind, name) in images
            ],
        )
        for name in ranking.metrics
    ]
    sections.append(_Section("paper", "For a paper", paper_tables(ranking) + setup_tables(ranking)))
    if tests := significance_tables(ranking):
        sections.append(_Section("tests", "Tests", tests))
    page = load_templates(Path(__file__).parent / "templates").get_template("report.html.jinja")
    return page.render(ranking=ranking, headline=headline(ranking), sections=sections)
