"""`absahub export`: any model as a whole checkpoint in a folder."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from absahub.errors import AbsahubError
from absahub.hub.checkpoints import model_upload
from absahub.hub.inference_code import generated_files
from absahub.hub.markdown import CARD_FILE
from absahub.ready import ready_model
from absahub.store.checkpoints import CHECKPOINT_FILES, ONNX_FILES, model_files
from absahub.store.files import atomic_path, check_not_read
from absahub.store.results import RESULT_FILE


def export(
    checkpoint: str | Path,
    output_dir: str | Path,
    *,
    onnx: bool = False,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write a checkpoint that transformers loads by itself.

    A ready model is merged with its encoder. With `onnx`, write in its place a graph that
    runs without torch.
    """
    from absahub.hub.onnx_files import write_onnx
    from absahub.modeling import load_model

    folder = Path(output_dir).expanduser()
    if folder.is_file():
        raise AbsahubError(f"The output folder {folder} is a file. Choose another.")
    replaced = [folder / name for name in (*CHECKPOINT_FILES, *ONNX_FILES, RESULT_FILE)]
    replaced += generated_files(folder)
    check_not_read(replaced, model_files(checkpoint))
    if not overwrite and (held := next(filter(Path.exists, replaced), None)):
        raise AbsahubError(f"{held} exists. Choose another --output-dir, or pass --overwrite.")
    model = load_model(checkpoint, trust_remote_code=trust_remote_code)
    ready = ready_model(checkpoint)
    card = (ready.folder / CARD_FILE).read_text(encoding="utf-8") if ready else ""
    with TemporaryDirectory() as scratch:
        files = (
            write_onnx(model, Path(scratch))
            if onnx
            else model_upload(model, ".", Path(scratch), tags=(), ready_card=card).files
        )
        for name, content in files.items():
            with atomic_path(folder / name) as path:
                if isinstance(content, bytes):
                    path.write_bytes(content)
                else:
                    shutil.copyfile(content, path)
    for file in replaced:
        if file.name not in files:
            file.unlink(missing_ok=True)  # an earlier model's would pass for this one's
    return folder
