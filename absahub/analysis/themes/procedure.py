"""From reviews, their opinions and a person's labels to the themes that are counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from absahub.analysis.inputs.export import Export
from absahub.analysis.themes.clauses import ReaderCache
from absahub.analysis.themes.files import ANY, OTHER, Themes
from absahub.analysis.themes.finding import find_themes
from absahub.analysis.themes.labels import (
    SAMPLE,
    Sheet,
    label_array,
    match_reviews,
    random_order,
    sheet_table,
    theme_successors,
)
from absahub.analysis.themes.learning import cross_fit
from absahub.analysis.themes.scoring import THRESHOLD, ClauseTable, Part, contrasted, with_opinions
from absahub.analysis.themes.shares import Checks, Corrections, unsampled_share
from absahub.analysis.themes.sorting import Answers
from absahub.analysis.themes.verdicts import apply_verdicts
from absahub.dataset_scripts.readers.check_sheet import Verdict

_MAIN_ASPECTS = 15
_MOST_SEARCHED = 5000  # reviews in which themes are looked for
_PROPOSED_SHARE, _FEWEST_PROPOSED = 0.03, 5  # of the new reviews, which a proposed theme must have


@dataclass(frozen=True)
class ThemeOptions:
    """Without a reader, the main aspects stand for themes."""

    reader: ReaderCache | None
    themes: Themes | int | None = None
    sheet: Sheet = field(default_factory=Sheet)
    verdicts: Sequence[Verdict] = ()
    earlier_themes: Themes = field(default_factory=dict)
    follows_opinions: bool = False  # the reader only says what each opinion is about


@dataclass(frozen=True)
class Themed:
    themes: Themes
    mentions: pd.DataFrame  # with their `theme`
    review_themes: pd.DataFrame
    corrections: Corrections
    accuracy: pd.DataFrame
    sheet: pd.DataFrame
    unsampled: float  # the share of the reviews that the checked ones do not stand for


@dataclass
class Sorting:
    """`counted` are the positions of the reviews that count, among those that were `read`."""

    export: Export
    read: pd.Index
    counted: pd.Index
    mentions: pd.DataFrame
    signs: Mapping[str, int]
    options: ThemeOptions
    arrivals: np.ndarray  # for each review, the number of the export in which it came

    @cached_property
    def _checked(self) -> tuple[np.ndarray, list[str]]:
        """Their positions. One that the export no longer has still teaches, so it is put last."""
        sheet, texts, positions = self.options.sheet, list(self.export.reviews["text"]), []
        matches = match_reviews(sheet, self.export.reviews.loc[self.counted])
        for review, position in zip(sheet.reviews, matches, strict=True):
            positions.append(len(texts) if position is None else position)
            texts += [review.text] * (position is None)
        return np.array(positions, int), texts

    @cached_property
    def _order(self) -> pd.Index:
        return random_order(self.export.reviews["text"][self.counted])

    @cached_property
    def _clauses(self) -> ClauseTable | None:
        follows, size = self.options.follows_opinions, len(self.export.rows)
        parts = [
            Part(review, passage.offset, passage.text, follows or bool(passage.sign))
            for review in self.read
            for passage in self.export.passages[review]
        ]
        parts += [Part(n, 0, text, False) for n, text in enumerate(self._checked[1][size:], size)]
        if not (self.options.reader and len(self.counted)):
            return None
        clauses = ClauseTable.of(parts, self.mentions, self.options.reader)
        return clauses if len(clauses.places) else None

    @cached_property
    def _themes(self) -> Themes:
        wanted, reader = self.options.themes, self.options.reader
        if not isinstance(wanted, int | None):
            return wanted
        if self._clauses and reader:
            sample = self._clauses.of_reviews(self._order[:_MOST_SEARCHED])
            return find_themes(sample, self.mentions, reader, wanted)
        aspects = self.mentions["aspect"][self.mentions["review"].isin(self.counted)]
        named = aspects[~aspects.isin(["", ANY, OTHER])]
        return {name: [name] for name in named.value_counts().index[:_MAIN_ASPECTS]}

    def run(self) -> Themed:
        options, themes, (checked, texts) = self.options, self._themes, self._checked
        answers = Answers.blank(texts, list(themes))
        successors = theme_successors(themes, options.earlier_themes)
        labels = label_array(options.sheet, answers.names, successors)
        # A review that the export no longer has lacks opinions, so only a reader can answer for it.
        usable, is_gone = labels.copy(), checked >= len(self.export.rows)
        usable[is_gone, answers.names.index(OTHER) if options.reader else slice(None)] = np.nan
        mentions, checks = self._answer(answers, usable)
        mentions = apply_verdicts(
            options.verdicts, mentions, self.export, answers, successors, self.signs
        )
        checks.overrule(answers)

        # In a grown export, this offers the added reviews their part of the sample.
        rest = self._order[:SAMPLE].difference(checked, sort=False)
        shown, rows = [*checked, *rest], self.export.reviews["row"]
        cells = np.concatenate([labels, answers.flags[rest]])
        sheet = sheet_table(
            [rows.get(n) for n in shown],
            [texts[n] for n in shown],
            cells,
            answers.names,
            len(checked),
        )
        arrivals = self.arrivals[self.counted], self.arrivals[checked[~is_gone]]
        unsampled = unsampled_share(*arrivals, int(is_gone.sum()))
        return Themed(
            themes,
            mentions,
            answers.table(self.export.reviews["text"][self.counted]),
            checks.corrections(answers, self.counted, unsampled),
            checks.accuracy(answers.names),
            sheet,
            unsampled,
        )

    def _answer(self, answers: Answers, labels: np.ndarray) -> tuple[pd.DataFrame, Checks]:
        """Fill in `answers`, from a reader that has learnt from the labels."""
        reader, clauses, themes = self.options.reader, self._clauses, self._themes
        mentions, checked = self.mentions, self._checked[0]
        if not (reader and clauses and themes):
            is_main = mentions["aspect"].isin(themes)
            answers.add(mentions := mentions.assign(theme=mentions["aspect"].where(is_main, OTHER)))
            return mentions, Checks(
                checked, labels, answers.scores[checked], answers.flags[checked]
            )

        clauses = clauses.for_themes(themes)
        fits, own = [with_opinions(contrasted(reader.weights(themes)))], clauses.of_reviews(checked)
        place = pd.Index(checked).get_indexer(own.reviews), slice(len(themes))
        if learns := not np.isnan(labels[place]).all():
            fits, held_out = cross_fit(own, labels[place], fits[0])
        mentions = mentions.assign(theme=answers.read(clauses, fits, mentions))
        if learns:
            seen = own.reviews, slice(len(themes))
            answers.scores[seen], answers.flags[seen] = held_out, held_out >= THRESHOLD
        answers.add(mentions[mentions["theme"] == OTHER])
        return mentions, Checks(checked, labels, answers.scores[checked], answers.flags[checked])

    def proposals(self, new: pd.Index) -> list[tuple[str, list[int]]]:
        """Themes that these reviews speak of and that are lacking, each with its reviews."""
        reader, new = self.options.reader, self._order.intersection(new, sort=False)
        if not (reader and self._clauses and self._themes and len(new)):
            return []
        sample = self._clauses.of_reviews(new[:_MOST_SEARCHED])
        if not (found := find_themes(sample, self.mentions, reader, given=self._themes)):
            return []
        weights, reviews = with_opinions(reader.weights(found)), [list[int]() for _ in found]
        for chunk in self._clauses.of_reviews(new).chunks():
            has = (chunk.best(chunk.probabilities(weights))[0] >= THRESHOLD).max(-1)
            for own, flags in zip(reviews, has.T, strict=True):
                own += chunk.reviews[flags].tolist()
        fewest = max(_PROPOSED_SHARE * len(new), _FEWEST_PROPOSED)
        return [(name, own) for name, own in zip(found, reviews, strict=True) if len(own) >= fewest]
