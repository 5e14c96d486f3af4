"""From what was trained to the folder that the package ships."""

import json
import shutil
from pathlib import Path

from safetensors.torch import load_file, save_file

from absahub.modeling import load_model
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.store.files import write_text
from absahub.training.lora import SCALE
from benchmarks.ready.calibration import calibrate
from benchmarks.ready.training import TRAINED

_SETTINGS_FILES = "config.json", "processor_config.json"
# Gentle, so that a ready model learns a user's few labels and keeps what it knows.
_FINE_TUNING = {"lora_rank": 16, "learning_rate": 2e-4, "head_learning_rate": 3e-4, "epochs": 4}


def pack(ready: ReadyModel, work: Path) -> None:
    """Half precision halves the size. It is calibrated and scored as it will be loaded."""
    folder, weights = ready.folder, {}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, weight in load_file(work / TRAINED).items():
        if name.endswith(".lora_B.default.weight"):
            name, weight = name.replace("lora_B.default.weight", "up"), SCALE * weight
        weights[name.replace("lora_A.default.weight", "down")] = weight.half()
    save_file(weights, folder / ADAPTER_FILE)
    (folder / ADAPTER_FILE).chmod(0o644)
    TrainingTexts.of(json.loads((work / "run.json").read_bytes())["texts"]).save(folder)

    config, processor = (json.loads((work / name).read_bytes()) for name in _SETTINGS_FILES)
    languages = ["en" if ready.english_only else "multilingual"]
    config |= {"languages": languages, "reads_sentences": True, "fine_tuning": _FINE_TUNING}

    def write_settings() -> None:
        for name, content in zip(_SETTINGS_FILES, (config, processor), strict=True):
            write_text(folder / name, json.dumps(content, indent=2))

    write_settings()
    threshold, calibration = calibrate(load_model(ready.name))
    config["threshold"] = processor["threshold"] = threshold
    processor["calibration"] = calibration
    write_settings()
