"""Record what a release stores, in a folder named after its version.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE:tests python tests/released/make.py VERSION

Run it once for each release, and never edit what it wrote. Every text is the project's own.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import torch
from interruptions import stopped_at_message
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

import absahub
from absahub.contract import stand_ins
from absahub.dataset_scripts import CORPORA, load_corpus
from absahub.modeling import list_methods, load_model, load_plugin
from absahub.ranking import rank

EXAMPLES = Path(absahub.__file__).parent.parent / "examples"
DATASET = "sample-cafes"
BERT, ROBERTA = {"encoder": "parts/bert"}, {"encoder": "parts/roberta"}
VECTORS = {"vectors": "parts/vectors.txt", "hidden_size": 8, "epochs": 2}
QUICK = {"learning_rate": 0.01, "batch_size": 16, "epochs": 2}
# Long enough that these find something.
FINDING = {
    "learning_rate": 0.02,
    "head_learning_rate": 0.02,
    "batch_size": 4,
    "dropout": 0,
    "epochs": 15,
    "patience": 15,
}
SMALL_LSTM = {"lstm_size": 16, "lstm_layers": 1, "average_decay": 0}
GRAPH = {"encoder_size": 8, "word_size": 16, "character_size": 4, "edge_size": 16}
SLOTS = ROBERTA | FINDING | SMALL_LSTM | {"slot_size": 16, "key_size": 8}
RUNS = {
    "word-vector": ("atae-lstm", VECTORS),
    "syntactic": ("asgcn", VECTORS | {"parser": "stand-in"}),
    "plugin": ("nearby-words", VECTORS),
    "bert": ("bert-spc", BERT | QUICK),
    "roberta": ("bert-spc", ROBERTA | QUICK),
    "tagger": ("aspect-tagger", ROBERTA | FINDING),
    "graph-parser": ("biaffine", ROBERTA | FINDING | SMALL_LSTM | GRAPH),
    "opinion-slots": ("opinion-slots", SLOTS | {"slots": 2}),
    "paired": ("opinion-slots", SLOTS | {"layout": "paired"}),
}
SWEEP = {
    "models": ["lstm", "td-lstm", "context-avg"],
    "datasets": [DATASET, "sample-hotels"],
    "settings": VECTORS,
}
FROM_READY = {"model": None, "dataset": "sample-hotels", "from_checkpoint": "parts/ready"}
SEARCH = {
    "model": "td-lstm",
    "dataset": DATASET,
    "vary": {"dropout": [0.1, 0.3, 0.5, 0.7]},
    "settings": VECTORS,
}
ANALYSIS = {"file": "reviews.csv", "group_by": "branch", "date": "date", "rating": "stars"}
LONG_FILE_ROWS = 1100  # three chunks


def make_roberta(folder):
    """With byte-level pieces, which differ after a space."""
    texts = list(load_corpus(DATASET)["train"]["text"])
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, 450, special_tokens=specials, show_progress=False)
    learnt = json.loads(pieces.to_str())["model"]
    merges = [tuple(pair) for pair in learnt["merges"]]
    RobertaTokenizer(learnt["vocab"], merges).save_pretrained(folder)
    config = RobertaConfig(
        vocab_size=len(learnt["vocab"]),
        hidden_size=8,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=66,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    RobertaModel(config).save_pretrained(folder)


def answers(checkpoint):
    sentences = load_corpus(DATASET)["train"].to_list()[:4]
    text = "Ｔhe  soup wasn’t hot 🍜, but the wine list is lovely."
    pipeline = absahub.pipeline(checkpoint)
    if pipeline.task == "aspect-sentiment":
        requests = [{"text": s["text"], "aspects": s["aspects"]} for s in sentences]
        requests.append({"text": text, "aspects": ["soup", "Wine list", "view"]})
    else:
        requests = [*(sentence["text"] for sentence in sentences), text]
        requests.append(" ".join(requests[:2]))
    if Path(checkpoint).name in ("paired", "from-ready"):
        requests.append({"text": text, "aspects": ["soup", "Wine list", "view"]})
    findings = pipeline(requests)
    assert any(findings), f"{checkpoint} finds nothing, so it would test nothing"
    return {"task": pipeline.task, "requests": requests, "findings": findings}


def make_tiny_ready():
    """The paired run, with all that tells the real ready model from other checkpoints."""
    model = load_model("runs/paired")
    real = load_model("ready-small")
    model.config.choose_threshold = real.config.choose_threshold
    abilities = "languages", "reads_sentences", "fine_tuning"
    model.config.update({name: getattr(real.config, name) for name in abilities})
    model.processor.calibration = real.processor.calibration
    model.save_pretrained(FROM_READY["from_checkpoint"])


def make_analysis(checkpoint, folder):
    """With a theme renamed, and a finding confirmed, one corrected and one struck out."""
    absahub.analyze(checkpoint, **ANALYSIS, output_dir=folder, themes=EXAMPLES / "themes.csv")
    themes, sheet = (pd.read_csv(f"{folder}/{n}.csv", dtype=str) for n in ("themes", "check"))
    themes.loc[len(themes)] = "parking", "parking; car park"
    themes.to_csv(f"{folder}/themes.csv", index=False)
    sheet["correct"] = ["yes", "no", "no", *[None] * (len(sheet) - 3)]
    sheet.loc[1, "label"] = "neutral"
    sheet.to_csv(f"{folder}/check.csv", index=False)
    absahub.analyze(checkpoint, **ANALYSIS, output_dir=folder)


def make_long_jobs():
    texts = load_corpus(DATASET)["train"]["text"]
    rows = [texts[number % 7] for number in range(LONG_FILE_ROWS)]
    pd.DataFrame({"id": range(len(rows)), "text": rows}).to_csv("long.csv", index=False)
    with stopped_at_message(f"of {LONG_FILE_ROWS:,} rows"):
        absahub.predict("runs/tagger", "long.csv", "predicted.jsonl")
    absahub.analyze("runs/tagger", "long.csv", "sharded", shard=(2, 2))


def ids():
    settings = {method.id: sorted(method.model.setting_types()) for method in list_methods()}
    return {"corpora": sorted(CORPORA), **settings}


def record(name, content):
    """One line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def make():
    stand_ins.make_encoder(Path(BERT["encoder"]))
    make_roberta(Path(ROBERTA["encoder"]))
    stand_ins.make_vectors(Path(VECTORS["vectors"]))
    stand_ins.make_parser()
    record("ids.json", ids())

    load_plugin(EXAMPLES / "nearby_words.py")
    calls = {
        name: {"model": model, "dataset": DATASET, "preset": "cpu", "settings": settings}
        for name, (model, settings) in RUNS.items()
    }
    for name, call in calls.items():
        absahub.train(**call, output_dir=f"runs/{name}")
    make_tiny_ready()
    calls["from-ready"] = FROM_READY
    absahub.train(**FROM_READY, output_dir="runs/from-ready")
    record("answers.json", {name: answers(f"runs/{name}") for name in calls})
    record("calls.json", calls | {"sweep": SWEEP, "search": SEARCH, "analysis": ANALYSIS})

    absahub.benchmark(**SWEEP, output_dir="sweep")
    ranking = rank(["sweep"]).metrics
    record("ranks.json", {name: ranking[name].mean_ranks for name in ("accuracy", "macro_f1")})

    with stopped_at_message("Epoch"):
        absahub.train(**calls["bert"], output_dir="stopped")
    with stopped_at_message("Epoch"):
        absahub.train(**calls["paired"], output_dir="stopped-paired")
    absahub.search(**SEARCH, output_dir="search", trials=2)
    with stopped_at_message("Epoch"):
        absahub.search(**SEARCH, output_dir="search", trials=3)

    shutil.copy(EXAMPLES / "reviews.csv", ANALYSIS["file"])
    make_analysis("ready", "analysis-by-ready")
    make_analysis("runs/from-ready", "analysis")
    make_long_jobs()

    for lock in Path().glob("**/lock"):
        lock.unlink()
    for cache in Path().glob("**/__pycache__"):
        shutil.rmtree(cache)


if __name__ == "__main__":
    print(f"Recording {Path(absahub.__file__).parent}")
    folder = Path(__file__).parent / sys.argv[1]
    folder.mkdir()
    with chdir(folder):
        make()
