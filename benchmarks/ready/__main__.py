"""Train one of the package's ready models further, then calibrate and score it.

The new model is left in the work folder. Run it again to go on where it stopped.
"""

import argparse
import json
import logging
import shutil
from pathlib import Path

from absahub.inference.processes import join_processes
from absahub.ready import ADAPTER_FILE, READY_MODELS, ReadyModel
from absahub.store.files import write_text
from benchmarks.ready.card import write_card
from benchmarks.ready.packing import pack
from benchmarks.ready.recipes import RECIPES
from benchmarks.ready.scores import measure
from benchmarks.ready.staging import Staged
from benchmarks.ready.training import train

parser = argparse.ArgumentParser(prog="python -m benchmarks.ready", description=__doc__)
parser.add_argument("name", choices=RECIPES)
parser.add_argument("--work-dir", type=Path, default=Path("runs/ready-models"))
parser.add_argument("--starred", type=Path, help="a CSV file with the columns Review and Rating")
parser.add_argument("--limit", type=int, help="read at most this many texts of each source")
parser.add_argument("--validate", action="store_true", help="stop at the validation scores")
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--score-only", action="store_true", help="score the model that is shipped")
mode.add_argument("--install", action="store_true", help="then replace the package's model")
arguments = parser.parse_args()
if arguments.install and (arguments.limit or arguments.validate):
    parser.error("--install needs a whole run. Drop --limit and --validate.")
logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("absahub").setLevel(logging.INFO)
shipped, limit = READY_MODELS[arguments.name], arguments.limit


def score(ready: ReadyModel, split: str) -> str:
    scores = {}
    for name, value in measure(ready, split, limit, arguments.starred if split == "test" else None):
        print(f"{split} {name}: {value:.2%}", flush=True)
        scores[name] = value
    return json.dumps(scores)


if arguments.score_only:
    score(shipped, "validation" if arguments.validate else "test")
    parser.exit()

# A full run must not take a trial's files for its own.
work = arguments.work_dir / (f"{shipped.name}-limit-{limit}" if limit else shipped.name)
staged = Staged(**vars(shipped), work=work)
if not (work / ADAPTER_FILE).exists():
    train(shipped, work, limit)
if not join_processes().is_main_process:
    parser.exit()
if not (work / "validation.json").exists():
    pack(staged, limit)
    write_text(work / "validation.json", score(staged, "validation"))
if not arguments.validate:
    if not (work / "test.json").exists():
        write_text(work / "test.json", score(staged, "test"))
    write_card(staged, *(json.loads((work / n).read_bytes()) for n in ("run.json", "test.json")))
if arguments.install:
    shutil.copytree(staged.folder, shipped.folder, dirs_exist_ok=True)
print(f"The model is in {(shipped if arguments.install else staged).folder}")
