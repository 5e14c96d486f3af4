"""The small file in a checkpoint that leads transformers' Auto classes to this package."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from absahub.store.checkpoints import CODE_FILES, ENTRY_FILE
from absahub.store.files import write_text
from absahub.store.plugins import PLUGIN_FILE

SHIM, PLUGIN = Path(ENTRY_FILE).stem, Path(PLUGIN_FILE).stem

# transformers does not scan imports inside `try`, so our advice is shown in place of its own.
_TEMPLATE = '''"""Loads this checkpoint with the absahub package."""

try:
    from absahub.modeling import get_method
except ImportError as error:
    raise ImportError(
        "This checkpoint needs absahub, which is not on PyPI. "
        "Clone its repository and run `pip install .` there. "
        "A copy that `absahub export` writes needs only transformers."
    ) from error
{plugin}
Model = get_method({id!r}).model
Config = Model.config_class
Processor = Model.processor_class
Pipeline = Model.pipeline_class
'''


class NeverCopied:
    """Keeps transformers from trying to copy our source files into a checkpoint."""

    @classmethod
    def register_for_auto_class(cls, *args: Any, **kwargs: Any) -> None:
        pass


def write_shim(folder: Path, method: Any, source: str) -> None:
    """`source` is the checkpoint that the model was loaded from, if any."""
    here = Path(__file__).parent
    if (here / ENTRY_FILE).exists():  # this code came with a checkpoint, and goes with the next
        folder.mkdir(parents=True, exist_ok=True)
        for file in (here / ENTRY_FILE, *here.glob(CODE_FILES)):
            shutil.copyfile(file, folder / file.name)
        # transformers left a plugin's own file behind, and absahub cannot load it without that.
        with suppress(OSError):
            shutil.copyfile(str(cached_file(source, PLUGIN_FILE)), folder / PLUGIN_FILE)
        return
    plugin = ""
    if method.plugin_source is not None:
        write_text(folder / f"{PLUGIN}.py", method.plugin_source)
        plugin = f"from .{PLUGIN} import __name__ as _plugin  # registers the method\n"
    write_text(folder / f"{SHIM}.py", _TEMPLATE.format(id=method.id, plugin=plugin))
