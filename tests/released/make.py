"""Record what a release stores and offers, in a folder named after its version.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/make.py

Run it once for each release, and never edit what it wrote. Every text is the built-in sample's.
"""

import json
import logging
import shutil
from contextlib import chdir, suppress
from pathlib import Path

import interface
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

import absahub
from absahub.contract import stand_ins
from absahub.dataset_scripts import load_corpus
from absahub.modeling import load_plugin
from absahub.ranking import rank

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
RUNS = {
    "word-vector": ("atae-lstm", VECTORS),
    "syntactic": ("asgcn", VECTORS | {"parser": "stand-in"}),
    "plugin": ("nearby-words", VECTORS),
    "bert": ("bert-spc", BERT | QUICK),
    "roberta": ("bert-spc", ROBERTA | QUICK),
    "tagger": ("aspect-tagger", ROBERTA | FINDING),
    "graph-parser": ("biaffine", ROBERTA | FINDING | SMALL_LSTM | GRAPH),
    "opinion-slots": (
        "opinion-slots",
        ROBERTA | FINDING | SMALL_LSTM | {"slots": 2, "slot_size": 16, "key_size": 8},
    ),
}
SWEEP = {
    "models": ["lstm", "td-lstm", "context-avg"],
    "datasets": [DATASET, "sample-hotels"],
    "settings": VECTORS,
}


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
    findings = pipeline(requests)
    assert any(findings), f"{checkpoint} finds nothing, so it would test nothing"
    return {"task": pipeline.task, "requests": requests, "findings": findings}


def stop_after_one_epoch(record):
    if record.getMessage().startswith("Epoch"):
        raise KeyboardInterrupt
    return True


def record(name, content):
    """One line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def make():
    stand_ins.make_encoder(Path(BERT["encoder"]))
    make_roberta(Path(ROBERTA["encoder"]))
    stand_ins.make_vectors(Path(VECTORS["vectors"]))
    stand_ins.make_parser()
    record("names.json", {path: interface.signature(path) for path in interface.public_paths()})
    record("commands.json", interface.commands())
    record("ids.json", interface.ids())

    load_plugin(Path(absahub.__file__).parent.parent / "examples/nearby_words.py")
    calls = {
        name: {"model": model, "dataset": DATASET, "preset": "cpu", "settings": settings}
        for name, (model, settings) in RUNS.items()
    }
    for name, call in calls.items():
        absahub.train(**call, output_dir=f"runs/{name}")
    record("answers.json", {name: answers(f"runs/{name}") for name in RUNS})
    record("calls.json", calls | {"sweep": SWEEP})

    absahub.benchmark(**SWEEP, output_dir="sweep")
    ranking = rank(["sweep"]).metrics
    record("ranks.json", {name: ranking[name].mean_ranks for name in ("accuracy", "macro_f1")})

    logger = logging.getLogger("absahub.training.trainer")
    logger.setLevel(logging.INFO)
    logger.addFilter(stop_after_one_epoch)
    with suppress(KeyboardInterrupt):
        absahub.train(**calls["bert"], output_dir="stopped")
    Path("stopped/.training/lock").unlink(missing_ok=True)
    for cache in Path().glob("**/__pycache__"):
        shutil.rmtree(cache)


if __name__ == "__main__":
    print(f"Recording {Path(absahub.__file__).parent}")
    folder = Path(__file__).parent / absahub.__version__
    folder.mkdir()
    with chdir(folder):
        make()
