"""From what was trained to the folder that the package ships."""

import json
import random
import shutil
from pathlib import Path

from safetensors.torch import load_file, save_file

import absahub
from absahub.inference.static_int8 import measure_inputs
from absahub.modeling import get_method
from absahub.modeling.checkpoint.ready import load_ready
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.ready import ADAPTER_FILE, DEFAULT, RANGES_FILE, ReadyModel
from absahub.store.files import write_text
from absahub.training.lora import SCALE
from benchmarks.ready.calibration import calibrate
from benchmarks.ready.training import TRAINED

PROCESSOR_FILE = "processor_config.json"
_RANGE_SAMPLES = 400  # training texts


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
    shutil.copyfile(work / "config.json", folder / "config.json")
    texts = json.loads((work / "run.json").read_bytes())["texts"]
    TrainingTexts.of(texts).save(folder)

    trained = json.loads((work / PROCESSOR_FILE).read_bytes())
    pairs = trained["pairs"] | {"ready": ready.name}
    processor = {"polarities": trained["polarities"], "pairs": pairs}
    processor |= {"as_prose": True} if trained.get("as_prose") else {}
    write_text(folder / PROCESSOR_FILE, json.dumps(processor))
    threshold, calibration = calibrate(load_ready(ready, get_method("opinion-slots").model))
    pairs |= {"english_only": ready.english_only, "calibration": calibration}
    write_text(folder / PROCESSOR_FILE, json.dumps(processor | {"threshold": threshold}, indent=2))
    config = json.loads((folder / "config.json").read_bytes()) | {"threshold": threshold}
    write_text(folder / "config.json", json.dumps(config, indent=2))
    if ready.name == DEFAULT:  # a narrower encoder loses too much in integers
        save_ranges(ready, texts)


def save_ranges(ready: ReadyModel, texts: list[str]) -> None:
    read = absahub.pipeline(ready.name, runtime="torch", device="cpu")
    samples = random.Random(0).sample(texts, _RANGE_SAMPLES)
    measured = measure_inputs(read.model.encoder.encoder.layer, lambda: read(samples))
    save_file({name: own.half() for name, own in measured.items()}, ready.folder / RANGES_FILE)
    (ready.folder / RANGES_FILE).chmod(0o644)
