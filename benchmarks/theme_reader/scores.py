"""`analyze` against people's labels, on reviews that the theme reader was not trained on."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import pandas as pd
from defusedxml import ElementTree

import absahub
from absahub.analysis.themes.files import OTHER, Themes
from absahub.analysis.themes.labels import SAMPLE
from absahub.dataset_scripts import CORPORA
from absahub.dataset_scripts.corpora.reading import fetch
from absahub.metrics.themes import summary
from absahub.records import THEME_POLARITIES
from absahub.stats.proportions import wilson_interval
from benchmarks.theme_reader.data import (
    HELD_OUT_INDUSTRIES,
    UNSEEN_CORPUS,
    Row,
    is_held_out,
    reworded,
    second_wording,
    splits,
)

Wording = dict[str, tuple[str, list[str]]]
DRAWS = 3
_OTHER_LANGUAGES = "rest16_es", "rest16_fr", "rest16_nl", "rest16_ru", "rest16_tr"
_SIDES = {"negative": "complaint", "positive": "praise"}


@dataclass
class Scored:
    """One analysis. The labels are those of the reviews that were not checked."""

    gold: list[list[Row]]
    found: list[list[Row]]
    shares: pd.DataFrame  # for each theme and polarity: true, share, low, high, sample_width


def industry(name: str) -> list[Row]:
    rows = (row for split in splits("fabsa").values() for row in split)
    return [row for row in rows if row["id"].startswith(f"{name}/")]


def semeval_reviews(corpus: str, split: str = "test") -> list[Row]:
    """A published split's reviews, whole. A category counts as its entity, or else as a price."""
    (file,) = (file for file in CORPORA[corpus].files if file.split == split)
    rows = []
    for review in ElementTree.parse(fetch(CORPORA[corpus], file)).iter("Review"):
        labels = []
        for opinion in review.iter("Opinion"):
            entity, attribute = opinion.attrib["category"].split("#")
            theme = attribute if attribute == "PRICES" else entity
            labels.append({"theme": theme, "polarity": opinion.attrib["polarity"]})
        rows.append({"text": " ".join(t.text or "" for t in review.iter("text")), "themes": labels})
    return rows


def analyses(rows: Sequence[Row], wording: Wording, folder: Path, draws: int) -> Iterator[Scored]:
    """First with no labels, and then with each of several random samples as the checked reviews."""
    rows, themes = reworded(rows, wording), dict(wording.values())
    folder.mkdir(parents=True, exist_ok=True)
    file, sheet = folder / "reviews.csv", folder / "checked.csv"
    pd.DataFrame({"text": [row["text"] for row in rows]}).rename_axis("id").to_csv(file)
    for draw in range(draws + 1):
        checked = random.Random(draw).sample(range(len(rows)), SAMPLE) if draw else []
        lines = [
            {"row": n + 2, "text": rows[n]["text"], **_cells(rows[n], themes), "checked": "yes"}
            for n in checked
        ]
        pd.DataFrame(lines).to_csv(sheet, index=False)
        analysis = absahub.analyze(
            "ready", file, folder / "out", themes=themes, checked=sheet if draw else None
        )
        found: list[list[Row]] = [[] for _ in rows]
        for line in pd.read_csv(folder / "out/review-themes.csv").itertuples():
            if line.theme != OTHER:
                found[line.id].append({"theme": line.theme, "polarity": line.label})
        rest = sorted(set(range(len(rows))) - set(checked))
        shares = _shares(rows, checked, analysis.tables["summary-by-theme"].set_index("theme"))
        yield Scored([rows[n]["themes"] for n in rest], [found[n] for n in rest], shares)


def _has(row: Row, theme: str, polarity: str) -> bool:
    return {"theme": theme, "polarity": polarity} in row["themes"]


def _cells(row: Row, themes: Mapping[str, object]) -> dict[str, str]:
    sides = {t: [side for p, side in _SIDES.items() if _has(row, t, p)] for t in themes}
    return {theme: "both" if own[1:] else "".join(own) for theme, own in sides.items()}


def _shares(rows: Sequence[Row], checked: Sequence[int], table: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for theme in table.index.drop(OTHER):
        for polarity in THEME_POLARITIES:
            has = [_has(row, theme, polarity) for row in rows]
            low, high = wilson_interval(sum(has[n] for n in checked), max(len(checked), 1))
            own = (table.at[theme, f"{_SIDES[polarity]}_{end}"] for end in ("share", "low", "high"))
            lines.append((fmean(has), *own, high - low))
    return pd.DataFrame(lines, columns=["true", "share", "low", "high", "sample_width"])


def figures(scored: Sequence[Scored]) -> dict[str, float]:
    """Of these analyses together."""
    f1 = summary(*([own for s in scored for own in getattr(s, side)] for side in ("gold", "found")))
    shares = pd.concat(one.shares for one in scored)
    return {
        "F1": f1["theme_f1"],
        "complaints": f1["complaint_f1"],
        "held": shares["true"].between(shares["low"] - 1e-9, shares["high"] + 1e-9).mean(),
        "error": (shares["share"] - shares["true"]).abs().mean(),
        "width": (shares["high"] - shares["low"]).mean(),
        "sample_width": shares["sample_width"].mean(),
    }


def measure(
    sets: Mapping[str, Sequence[Row]], wording: Wording, work: Path, draws: int
) -> list[dict[str, float]]:
    """The figures with no labels and, if there are `draws`, with a checked sample."""
    runs = [list(analyses(rows, wording, work / name, draws)) for name, rows in sets.items()]
    checked = [one for own in runs for one in own[1:]]
    return [figures([own[0] for own in runs]), *([figures(checked)] if draws else [])]


def validate(work: Path) -> Iterator[tuple[str, list[dict[str, float]]]]:
    """On reviews and wordings that it was not trained on, and that no reported score uses."""
    fabsa = [row for row in splits("fabsa")["validation"] if not is_held_out(row)]
    books = splits(UNSEEN_CORPUS)
    sets = {
        "fabsa": (fabsa, second_wording("fabsa")),
        "books": (books["validation"] + books["train"][:400], second_wording(UNSEEN_CORPUS)),
        "restaurants": (semeval_reviews("rest16", "train"), second_wording("rest16")),
    }
    for name, (rows, wording) in sets.items():
        yield name, measure({name: rows}, wording, work / "validation", 1)


def measure_all(work: Path, given: Themes | None) -> Iterator[tuple[str, list[dict[str, float]]]]:
    """`given` words FABSA's themes under its own names for them."""
    held_out = {name: industry(name) for name in HELD_OUT_INDUSTRIES}
    title = "FABSA's banking and travel booking"
    if given:
        wording = {name: (name, list(examples)) for name, examples in given.items()}
        yield title, measure(held_out, wording, work, DRAWS)
    yield f"{title}, second wording", measure(held_out, second_wording("fabsa"), work, DRAWS)
    books = {UNSEEN_CORPUS: splits(UNSEEN_CORPUS)["test"]}
    wording = second_wording(UNSEEN_CORPUS)
    yield f"`{UNSEEN_CORPUS}`, whose themes are unseen", measure(books, wording, work, DRAWS)
    for corpus in _OTHER_LANGUAGES:
        reviews = {corpus: semeval_reviews(corpus)}
        yield f"`{corpus}`, English themes", measure(reviews, second_wording("rest16"), work, 0)
