"""Train, calibrate and score a ready model, and write its folder in the package.

Run it again to go on where it stopped. Delete the work folder to start afresh.
"""

import argparse
import json
import logging
from pathlib import Path

from absahub.ready import ADAPTER_FILE, READY_MODELS
from absahub.store.files import write_text
from benchmarks.ready.card import write_card
from benchmarks.ready.packing import pack
from benchmarks.ready.scores import measure
from benchmarks.ready.training import train

parser = argparse.ArgumentParser(prog="python -m benchmarks.ready", description=__doc__)
parser.add_argument("name", choices=READY_MODELS)
parser.add_argument("--work-dir", type=Path, default=Path("runs/ready-models"))
parser.add_argument("--starred", type=Path, help="a CSV file with the columns Review and Rating")
arguments = parser.parse_args()
logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("absahub").setLevel(logging.INFO)

ready, work = READY_MODELS[arguments.name], arguments.work_dir / arguments.name
if not (work / ADAPTER_FILE).exists():
    train(ready, work)
if not (scores_file := work / "scores.json").exists():
    pack(ready, work)
    scores = {}
    for name, value in measure(ready, arguments.starred):
        print(f"{name}: {value:.2%}", flush=True)
        scores[name] = value
    write_text(scores_file, json.dumps(scores))
write_card(ready, *(json.loads(file.read_bytes()) for file in (work / "run.json", scores_file)))
