"""A ready model under each runtime, against the stock pipeline on its encoder, in one run.

    python -m benchmarks.ready_speed [speed] [answers] [--model NAME] [--runtimes A,B]

Times are CPU seconds on one thread, so other work on the machine disturbs them less.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from io import StringIO
from typing import Annotated, Any

import torch
import transformers
import typer

import absahub
from absahub.evaluation.data import Data
from absahub.inference.devices import has_native_bf16
from absahub.inference.processes import hardware, make_accelerator
from absahub.inference.writers import write_json_lines
from absahub.modeling.checkpoint.loading import fetch_encoder
from absahub.modeling.external.pretrained import quiet_transformers
from absahub.ready import DEFAULT, READY_MODELS
from absahub.text.sentences import split_sentences

STOCK_BATCH = 32
WARM_UP = ["The soup was cold.", "We waited an hour for a table, but the staff were lovely."]


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def load(model: str, runtime: str) -> Any:
    read = absahub.pipeline(model, runtime=runtime, device="cpu")
    read(WARM_UP)
    return read


def stock_seconds(model: str, texts: list[str]) -> float:
    with quiet_transformers():
        folder = str(fetch_encoder(READY_MODELS[model]))
        classify = transformers.pipeline("text-classification", folder, device="cpu")
    classify(WARM_UP)
    return seconds(partial(classify, texts, batch_size=STOCK_BATCH))


def matmul_gflops(dtype: torch.dtype) -> float:
    square = torch.randn(1024, 1024).to(dtype)
    return 2 * 1024**3 / min(seconds(lambda: square @ square) for _ in range(10)) / 1e9


def time_stages(read: Any, texts: list[str]) -> Counter[str]:
    """Of one call. The model's time includes the encoder's."""
    spent: Any = Counter()

    def watch(owner: Any, method: str, stage: str) -> None:
        work = getattr(owner, method)

        def timed(*arguments: Any, **options: Any) -> Any:
            spent[stage] -= time.process_time()
            result = work(*arguments, **options)
            spent[stage] += time.process_time()
            return result

        setattr(owner, method, timed)

    watch(read.model, "read_words", "encoder")
    watch(read.model, "forward", "model")
    watch(read.processor, "encode", "tokenising")
    watch(read.processor, "decode", "decoding")
    found: list[Any] = []
    spent["all"] = seconds(lambda: found.extend(read(texts)))
    spent["heads"] = spent.pop("model") - spent["encoder"]
    spent["splitting"] = seconds(
        lambda: [split_sentences(f"{text} ") for text in texts]
    )  # uncached
    rows = ({"text": text, "opinions": own} for text, own in zip(texts, found, strict=True))
    spent["writing"] = seconds(partial(write_json_lines, StringIO(), rows))
    return spent


def speed(model: str, runtimes: list[str]) -> None:
    texts = [sentence["text"] for sentence in Data.load("rest14", "aspect", None).splits["test"]]
    stock = stock_seconds(model, texts)
    stages = ("splitting", "tokenising", "encoder", "heads", "decoding", "writing")
    print(
        "| runtime | sentences/s | times stock | load (s) | encoder GFLOPS |",
        " | ".join(stages),
        "|",
    )
    print("|---" + "|--:" * (4 + len(stages)) + "|")
    print(f"| stock | {len(texts) / stock:.1f} |", flush=True)
    for runtime in runtimes:
        started = time.process_time()
        read = load(model, runtime)
        loading, spent = time.process_time() - started, time_stages(read, texts)
        tokens = sum(e.length + 2 for e in read.processor.encode([{"text": t} for t in texts]))
        weights = sum(w.numel() for w in read.model.encoder.encoder.parameters() if w.dim() == 2)
        shares = " | ".join(f"{spent[stage] / spent['all']:.1%}" for stage in stages)
        print(
            f"| {runtime} | {len(texts) / spent['all']:.1f} | {stock / spent['all']:.2f} | "
            f"{loading:.1f} | {2 * weights * tokens / spent['encoder'] / 1e9:.0f} | {shares} |",
            flush=True,
        )
    rates = f"{matmul_gflops(torch.float32):.0f} GFLOPS in fp32"
    if has_native_bf16():
        rates += f", and {matmul_gflops(torch.bfloat16):.0f} in bf16"
    print(f"\n{len(texts)} sentences. A large matrix product runs at {rates}.\n")


def count_changed(found: list[Any], other: list[Any]) -> int:
    """Sentences whose opinions differ in more than their scores."""
    ours, theirs = ([[o | {"score": 0} for o in row] for row in rows] for rows in (found, other))
    return sum(a != b for a, b in zip(ours, theirs, strict=True))


def answers(model: str, runtimes: list[str]) -> None:
    corpora = [Data.load(f"aste_{name}", "structured", None) for name in ("rest14", "lap14")]
    data = corpora[0]
    sentences = [s for c in corpora for split in ("validation", "test") for s in c.splits[split]]
    texts, exact = [sentence["text"] for sentence in sentences], None
    print(
        f"| runtime | triplet F1 | of {len(texts)} sentences, unlike torch's | unlike when alone |"
    )
    print("|---|--:|--:|--:|")
    for runtime in dict.fromkeys(["torch", *runtimes]):
        read = load(model, runtime)
        found = read(texts)
        exact = exact or found
        f1 = data.task.score(sentences, found, read.model.config).metrics["triplet_f1"]
        alone = "" if runtime == "torch" else count_changed(found, read(texts, batch_size=1))
        print(
            f"| {runtime} | {100 * f1:.2f} | {count_changed(found, exact)} | {alone} |", flush=True
        )


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="speed, answers")] = None,
    model: str = DEFAULT,
    runtimes: str = "auto,openvino,torch,int8",
) -> None:
    """Print Markdown tables."""
    known = {"speed": speed, "answers": answers}
    if unknown := set(parts or ()) - known.keys():
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(known)}.")
    torch.set_num_threads(1)
    print(f"{model}; {hardware(make_accelerator('cpu'))}; imports {time.process_time():.1f} s\n")
    for part in parts or known:
        known[part](model, runtimes.split(","))


if __name__ == "__main__":
    typer.run(main)
