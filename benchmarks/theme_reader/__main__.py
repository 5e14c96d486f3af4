"""Train the ready theme reader, score it against people's labels, and write its card.

Run it again to go on where it stopped. Delete the work folder to start afresh.
"""

import argparse
import json
import logging
import shutil
from pathlib import Path

from absahub.analysis.themes.files import catalogue, read_themes
from absahub.dataset_scripts import CORPORA
from absahub.hub.markdown import CARD_FILE, join_card
from absahub.ready import ADAPTER_FILE, READY_MODELS, THEMES
from absahub.reporting.templates import load_templates
from absahub.store.checkpoints import TRAINING_TEXTS_FILE
from absahub.store.files import write_text
from benchmarks.theme_reader.data import HERE
from benchmarks.theme_reader.scores import DRAWS, measure_all, validate
from benchmarks.theme_reader.training import train

parser = argparse.ArgumentParser(prog="python -m benchmarks.theme_reader", description=__doc__)
parser.add_argument("--work-dir", type=Path, default=Path("runs/ready-models") / THEMES)
parser.add_argument("--fabsa-themes", type=Path, help="a themes.csv with FABSA's own names")
parser.add_argument("--score-only", action="store_true", help="score the reader that is shipped")
parser.add_argument("--validate", action="store_true", help="the same, on the validation sets")
arguments = parser.parse_args()
logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("absahub.training").setLevel(logging.INFO)

ready, work = READY_MODELS[THEMES], arguments.work_dir
rebuilds = not (arguments.score_only or arguments.validate)
if rebuilds:
    if not (work / ADAPTER_FILE).exists():
        train(ready, work)
    for name in (ADAPTER_FILE, TRAINING_TEXTS_FILE, "config.json", "processor_config.json"):
        shutil.copyfile(work / name, ready.folder / name)

scores, given = {}, arguments.fabsa_themes and read_themes(arguments.fabsa_themes)
for name, figures in validate(work) if arguments.validate else measure_all(work, given):
    for own in figures:
        print(name, {key: f"{value:.1%}" for key, value in own.items()}, flush=True)
    scores[name] = figures

if rebuilds:
    metadata = {
        "library_name": "transformers",
        "pipeline_tag": "text-classification",
        "inference": False,
        "tags": ["absahub", "sentiment-analysis", "theme-reader"],
        "language": "multilingual",
        "base_model": ready.encoder,
    }
    template = load_templates(HERE, html=False).get_template("card.md.jinja")
    run = json.loads((work / "run.json").read_bytes())
    body = template.render(
        ready=ready,
        run=run,
        scores=scores,
        corpora=CORPORA,
        draws=DRAWS,
        catalogue=len(catalogue()),
    )
    write_text(ready.folder / CARD_FILE, join_card(metadata, f"\n{body}\n"))
