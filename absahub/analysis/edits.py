"""themes.csv and check.csv. Once the user has edited one, it is read and never replaced."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from absahub.analysis.engine import write_table
from absahub.analysis.themes.assigning import Themes
from absahub.analysis.themes.files import choose_themes, read_themes
from absahub.dataset_scripts.readers.check_sheet import COLUMNS, Verdict, read_verdicts
from absahub.errors import AbsahubError
from absahub.store.analysis import AnalysisFolder
from absahub.tables import open_table
from absahub.tables.text_files import unless_utf8

THEMES, THEMES_USED, CHECK = EDITABLE = "themes.csv", "themes-used.csv", "check.csv"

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

    def read(self) -> tuple[Themes | int | None, list[Verdict]]:
        """The themes or how many to find, and the answers of whoever checked the model."""
        given = self._users(THEMES) if self.themes is None else self.themes
        themes, file = choose_themes(given, self.encoding)
        sheet = Path(self.checked).expanduser() if self.checked else self._users(CHECK)
        self.folder.inputs = [*self.folder.inputs, *filter(None, (file, sheet))]
        if self._themes_name() == THEMES_USED:
            self.folder.add([THEMES_USED])
        if sheet is None:
            return themes, []
        table = open_table(sheet, expect=COLUMNS, encoding=unless_utf8(sheet, self.encoding))
        return themes, list(read_verdicts(table))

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

    def write(self, themes: pd.DataFrame, sheet: pd.DataFrame, staged: Path) -> None:
        """The last thing to do before publishing, so that an edit saved until then is seen."""
        if name := self._themes_name():
            self.folder.add([name])
            write_table(themes, staged / name)
        if name == THEMES_USED:
            logger.info(f"{self._users(THEMES)} is yours, so the themes of this run go to {name}.")
        elif self.themes is None and self._was_read(THEMES):
            logger.info(f"The themes are yours, from {self._users(THEMES)}.")
        if not (self._users(CHECK) or self._was_read(CHECK)):
            self.folder.add([CHECK])
            write_table(sheet, staged / CHECK)
