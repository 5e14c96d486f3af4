"""An analysis's folder as a zip file, which the visitor's browser keeps for the next run."""

import hmac
import io
import secrets
import shutil
from base64 import b64decode
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from absahub.analysis.edits import LABELS, THEMES
from absahub.analysis.engine import write_table
from absahub.analysis.themes.files import read_themes
from absahub.errors import AbsahubError

NAME = "findings"
_KEY = secrets.token_bytes()


def pack(folder: Path, upload: bytes) -> tuple[bytes, str]:
    """The zip file, and the signature by which this process knows it for that of this upload."""
    archive = Path(shutil.make_archive(str(folder), "zip", folder.parent, folder.name)).read_bytes()
    return archive, _signature(archive, upload)


def unpack(kept: str, folder: Path, upload: bytes) -> None:
    """`kept` is a signature, a comma and the zip file in base64. Any other is ignored."""
    signature, _, content = kept.partition(",")
    try:
        archive = b64decode(content)
    except ValueError:
        return
    if hmac.compare_digest(
        signature.encode(errors="replace"), _signature(archive, upload).encode()
    ):
        ZipFile(io.BytesIO(archive)).extractall(folder.parent)


def _signature(archive: bytes, upload: bytes) -> str:
    return hmac.new(hmac.digest(_KEY, upload, "sha256"), archive, "sha256").hexdigest()


def themes_text(folder: Path) -> str:
    """themes.csv as the page shows it, with a line for each theme."""
    try:
        themes = read_themes(folder / THEMES)
    except AbsahubError:  # there are none
        return ""
    return "\n".join(f"{name}: {'; '.join(examples)}" for name, examples in themes.items())


def save_edits(folder: Path, themes: str, labels: str) -> None:
    """As a user of the command line would have saved them."""
    folder.mkdir(exist_ok=True)
    if not themes.strip():
        (folder / THEMES).unlink(missing_ok=True)
    elif themes != themes_text(folder):
        lines = [line.partition(":")[::2] for line in themes.splitlines() if line.strip()]
        table = pd.DataFrame(lines, columns=["theme", "examples"]).map(str.strip)
        write_table(table, folder / THEMES)
    if labels:
        (folder / LABELS).write_text(labels, "utf-8", "replace", newline="")
