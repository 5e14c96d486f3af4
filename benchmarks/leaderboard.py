"""Rerun the leaderboard: python -m benchmarks.leaderboard [STAGE...] [--preset paper]

Each stage is a few sweeps of evaluate_all.py, so it goes on where it stopped.
"""

import os
import shutil
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from absahub.ranking import load_scores
from absahub.ranking.sources.loading import ABLATIONS, SHIPPED
from absahub.ranking.sources.scores import LEADERBOARD, PAPER
from absahub.store.results import RESULT_FILE

EVALUATE_ALL = Path(__file__).parents[1] / "evaluate_all.py"
SPACY = "spacy:en_core_web_lg"
ROBERTA, BERT = "FacebookAI/roberta-base", "google-bert/bert-base-uncased"
CORPORA = "rest15,rest14,lap14,rest16,sentihood,mitchell,twitter,mams"
BEST_OVER_VECTORS = "gat-glove,rgat,tnet,ascnn,ram"  # by mean rank on macro-F1, with seed 1
SPAN_EPOCHS = {"twitter": 2, "mams": 3}  # about as many steps as 6 epochs of rest14
GRAPH_PARSERS = "biaffine,sfa,sfa2o"
MULTIBOOKED = "multibooked_eu", "multibooked_ca"
# To fit two cores, the larger corpora get few epochs, and the settings that learn soonest.
GRAPH_EPOCHS = {"darmstadt_unis": 12, "norec": 5, "mpqa": 4}
SLOT_EPOCHS = {"norec": 3, "mpqa": 2}
SHORT_RECIPE = (
    "--set schedule=linear --set warmup=0.05 --set dropout=0.2 --set label_share=0.1"
    " --set edge_share=0.05"
)
EARLIER_RECIPE = (
    "--set beta2=0.9 --set loss_divisor=batch --set label_share=0.1 --set choose_threshold=none"
    " --set lstm_layers=3"
)
WITH_EARLIER_RECIPE = {
    "earlier-recipe": f"--models {GRAPH_PARSERS} --seeds 1,2,3",
    "no-first-order-gates": "--models sfa,sfa2o --set first_order_gates=false",
    "no-second-order-gates": "--models sfa2o --set second_order_gates=false",
    "no-gates": "--models sfa2o --set first_order_gates=false --set second_order_gates=false",
}
SLOT_RECIPE = (
    "--batch-size 8 --set bucket=64 --set dropout=0.2 --set word_dropout=0.05"
    " --set average_decay=0.99"
)
SLOT_TUNING = {  # by corpora: the triplets', then the quads'
    "aste_rest15,aste_rest16,aste_lap14,aste_rest14": (
        "--set epochs=8 --set tuned_layers=6 --set lora_rank=16 --set learning_rate=1e-3"
    ),
    "asqp_rest15,asqp_rest16,acos_rest,acos_laptop": (
        "--set epochs=7 --set tuned_layers=none --set lora_rank=32 --set learning_rate=7e-4"
    ),
}
# glibc then keeps freed memory, where it would map and zero it again for every large tensor.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "2000000000"}
KERNELS = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16384"}  # bf16 compiles some for each batch's shape

Preset = Literal["cpu", "paper"]


class Stage(StrEnum):
    classifiers = "classifiers"
    parsers = "parsers"
    ablations = "ablations"
    roberta = "roberta"
    bert = "bert"
    opinions = "opinions"


class Sweep(NamedTuple):
    options: str
    folder: str = ""  # for runs that differ from others in their settings alone


def sweeps(stage: Stage, preset: Preset) -> list[Sweep]:
    tagger = "--parser spacy:auto" if preset == "cpu" else "--parser stanza:auto"
    parser = f" --parser {SPACY}" if preset == "cpu" else ""
    if stage is Stage.classifiers:
        methods = ",".join(sorted({score.method for score in load_scores([PAPER])}))
        stand_ins = f" --vectors {SPACY} --parser {SPACY}" if preset == "cpu" else ""
        seeds = f"--models {BEST_OVER_VECTORS} --datasets {CORPORA} --seeds 2,3"
        return [
            Sweep(f"--models {methods} --datasets {CORPORA}{stand_ins}"),
            Sweep(seeds + stand_ins),
        ]
    if stage is Stage.ablations:
        changes = {name: f"{own} {EARLIER_RECIPE}" for name, own in WITH_EARLIER_RECIPE.items()}
        changes["odds-gating"] = f"--models sfa {tagger} --set gating=odds"
        return [
            Sweep(f"{own} --datasets multibooked_eu", f"{ABLATIONS}/{name}")
            for name, own in changes.items()
        ]
    if stage is Stage.roberta:
        span = f"--models aspect-span --encoder {ROBERTA}"
        short = SPAN_EPOCHS if preset == "cpu" else {}
        whole = ",".join(corpus for corpus in CORPORA.split(",") if corpus not in short)
        return [
            Sweep(f"--models rgat-bert,lsa --datasets rest14,lap14 --encoder {ROBERTA}{parser}"),
            Sweep(f"{span} --datasets {whole}"),
            *(
                Sweep(f"{span} --name aspect-span --datasets {corpus} --set epochs={epochs}")
                for corpus, epochs in short.items()
            ),
        ]
    if stage is Stage.bert:
        options = f"--datasets rest14,lap14 --encoder {BERT} --name bert-base{parser}"
        # Under the paper's preset, the classifiers have this encoder already.
        return [Sweep(f"--models bert-spc,aen-bert,gat-bert {options}")] * (preset == "cpu")
    if stage is Stage.opinions:
        options = f"--models opinion-slots --encoder {ROBERTA}"
        if preset == "paper":
            return [Sweep(f"{options} --datasets {','.join(SLOT_TUNING)}")]
        return [
            Sweep(f"{options} {SLOT_RECIPE} {tuning} --datasets {group}")
            for group, tuning in SLOT_TUNING.items()
        ]
    return parser_sweeps(tagger, shortened=preset == "cpu")


def parser_sweeps(tagger: str, shortened: bool) -> list[Sweep]:
    """Some for each corpus, so that the want of a licensed one stops no other."""

    def each(methods: str, corpus: str, epochs: dict[str, int], short: str = "") -> list[str]:
        if not (shortened and corpus in epochs):
            return [f"--models {methods} --datasets {corpus}"]
        own = f"--datasets {corpus} --set epochs={epochs[corpus]} {short}"
        return [f"--models {id} --name {id} {own}" for id in methods.split(",")]  # to keep its row

    options = []
    for corpus in (*MULTIBOOKED, *GRAPH_EPOCHS):
        seeds = "1,2,3" if corpus in MULTIBOOKED else "1"
        graphs = each(GRAPH_PARSERS, corpus, GRAPH_EPOCHS, SHORT_RECIPE)
        options += [f"{own} {tagger} --seeds {seeds}" for own in graphs]
    for corpus in (*MULTIBOOKED, *GRAPH_EPOCHS, "opener_en", "opener_es"):
        options += each("opinion-slots", corpus, SLOT_EPOCHS)
    options += [f"--models racl --datasets {c}" for c in (*MULTIBOOKED, "darmstadt_unis")]
    return list(map(Sweep, options))


def copy_new_results(source: Path, target: Path) -> None:
    """No result is ever replaced, so none can be repeated for its score."""
    for file in source.rglob(RESULT_FILE):
        copy = target / file.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def main(
    stages: Annotated[list[Stage] | None, typer.Argument(help="By default, all.")] = None,
    preset: Preset = "cpu",
    output_dir: Path | None = None,
    jobs: Annotated[int, typer.Option(help="The leaderboard has one thread for each job.")] = 1,
    ship: Annotated[
        bool, typer.Option("--ship", help="Run only what the leaderboard lacks, and add it.")
    ] = False,
) -> None:
    if ship and preset != "cpu":
        raise typer.BadParameter("The leaderboard holds runs of --preset cpu alone.")
    folder = output_dir or Path("runs", f"leaderboard-{preset}")
    environment = dict(os.environ)
    if preset == "cpu":
        environment |= ALLOCATOR | KERNELS | {"OMP_NUM_THREADS": str(jobs)}
    if ship:
        copy_new_results(SHIPPED[LEADERBOARD], folder)
    failed = False
    for stage in stages or Stage:
        for sweep in sweeps(stage, preset):
            options = [*sweep.options.split(), "--preset", preset, "--jobs", str(jobs)]
            options += ["--output-dir", str(folder / sweep.folder)]
            done = subprocess.run([sys.executable, EVALUATE_ALL, *options], env=environment)
            failed |= done.returncode != 0
            if ship:
                copy_new_results(folder, SHIPPED[LEADERBOARD])
    raise typer.Exit(failed)


if __name__ == "__main__":
    typer.run(main)
