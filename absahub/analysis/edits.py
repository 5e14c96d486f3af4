"""themes.csv and labels.csv. Once the user has edited one, it is read and never replaced."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from absahub.analysis.engine import write_table
from absahub.analysis.themes.files import CHECKED, OWN_COLUMNS, Themes, choose_themes, read_themes
from absahub.analysis.themes.labels import Sheet, read_sheet
from absahub.dataset_scripts.readers.check_sheet import Verdict, is_check_sheet, read_verdicts
from absahub.errors import AbsahubError
from absahub.store.analysis import AnalysisFolder
from absahub.tables import open_table
from absahub.tables.text_files import unless_utf8

EDITABLE = "themes.csv", "themes-used.csv", "labels.csv", "check.csv"  # 0.2.0 wrote the last
THEMES, THEMES_USED, LABELS, CHECK = EDITABLE

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edits:
    """`themes` and `checked` are the options of `analyze`, which outrank the folder's files."""

    folder: AnalysisFolder
    themes: str | Path | int | Themes | None
    checked: str | Path | None
    encoding: str | None

    def _users(self, name: str) -> Path | None:
        return self.folder.folder / name if self.folder.is_users(name) else None

    def read(self) -> tuple[Themes | int | None, Sheet, list[Verdict]]:
        """The themes or how many to find, and the answers of whoever checked the model."""
        given = self._users(THEMES) if self.themes is None else self.themes
        themes, file = choose_themes(given, self.encoding)
        named = Path(self.checked).expanduser() if self.checked else None
        files = list(filter(None, (self._users(CHECK), self._users(LABELS), named)))
        self.folder.inputs = [*self.folder.inputs, *filter(None, [file]), *files]
        if self._themes_name() == THEMES_USED:
            self.folder.add([THEMES_USED])
        sheet, verdicts = Sheet(), []
        for own in files:  # the last of each kind counts
            table = open_table(own, expect=OWN_COLUMNS, encoding=unless_utf8(own, self.encoding))
            if is_check_sheet(table) or own == self.folder.folder / CHECK:
                verdicts = list(read_verdicts(table))
            else:
                sheet = read_sheet(table)
        return themes, sheet, verdicts

    def check(self) -> None:
        _, sheet, _ = self.read()
        if sheet.path and not sheet.reviews:
            logger.warning(f"No row of {sheet.path} counts yet. Write yes under checked.")
        if sheet.path and (own := self._users(LABELS)) and not own.samefile(sheet.path):
            logger.warning(f"The labels are those of {sheet.path}, so {own} is not used.")

    def last_themes(self) -> Themes | None:
        """Those that the last run wrote down. They stay, so earlier months keep their figures."""
        file = self.folder.stored_file(self._themes_name() or THEMES)
        with suppress(AbsahubError):  # it found none
            return read_themes(file) if file else None
        return None

    def _was_read(self, name: str) -> bool:
        file = self.folder.folder / name
        return file.exists() and any(f.exists() and file.samefile(f) for f in self.folder.inputs)

    def _themes_name(self) -> str | None:
        if self._was_read(THEMES) or self._was_read(THEMES_USED):
            return None
        return THEMES_USED if self._users(THEMES) else THEMES

    def _has_copied_labels(self) -> bool:
        """Whether labels.csv holds those of an earlier `checked`, which may be gone by now."""
        file = self.folder.stored_file(LABELS)
        return bool(file and read_sheet(open_table(file, expect=OWN_COLUMNS)).reviews)

    def write(self, themes: pd.DataFrame, sheet: pd.DataFrame, staged: Path) -> None:
        """The last thing to do before publishing, so that an edit saved until then is seen."""
        if name := self._themes_name():
            self.folder.add([name])
            write_table(themes, staged / name)
        if name == THEMES_USED:
            logger.info(f"{self._users(THEMES)} is yours, so the themes of this run go to {name}.")
        elif self.themes is None and self._was_read(THEMES):
            logger.info(f"The themes are yours, from {self._users(THEMES)}.")
        if not sheet[CHECKED].eq("yes").any() and self._has_copied_labels():
            file = self.folder.folder / LABELS
            logger.warning(
                f"{file} has the labels of an earlier --checked, which this run did not use. "
                f"Pass --checked {file}, or delete it."
            )
        elif not (self._users(LABELS) or self._was_read(LABELS)):
            self.folder.add([LABELS])
            write_table(sheet, staged / LABELS, "utf-8-sig")  # else Excel garbles the accents
        if not self._was_read(CHECK):
            self.folder.add_if_own([CHECK])  # which removes one that nobody filled in
