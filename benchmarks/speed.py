"""Times absahub and its baselines on Rest14, in one run: python -m benchmarks.speed [PART]...

Each measurement has a process of its own, so that its peak memory is its own too.
"""

import csv
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

import absahub
from absahub.evaluation.data import Data
from absahub.inference.processes import hardware, make_accelerator
from absahub.modeling import get_method
from absahub.modeling.external.pretrained import MINILM, quiet_transformers
from absahub.records import Sentence
from absahub.training.settings import resolve_settings
from absahub.training.trainer import Trainer
from benchmarks import baselines

T = TypeVar("T")

ENCODER_BATCH = 32
PEER_SIZES = {"batch_size": 64, "hidden_size": 300}


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def _with_memory(work: Callable[..., list[float]], *arguments: Any) -> Timing:
    seconds = median(work(*arguments))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def _quietly(work: Callable[..., T], *arguments: Any) -> T:
    with quiet_transformers():
        return work(*arguments)


def apart(work: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_quietly, work, *arguments).result()


def measure(work: Callable[..., list[float]], *arguments: Any) -> Timing:
    return apart(_with_memory, work, *arguments)


def _new_model(data: Data, id: str, settings: dict[str, Any]) -> tuple[Any, Any]:
    resolved = resolve_settings(get_method(id), "cpu", settings)
    return resolved.new_model(data.labels, data.splits["train"], seed=1), resolved.recipe


def our_epochs(data: Data, id: str, settings: dict[str, Any], epochs: int) -> list[float]:
    model, recipe = _new_model(data, id, settings | {"epochs": epochs, "patience": epochs})
    trainer = Trainer(make_accelerator(), model, recipe, seed=1, metric="unused")
    with TemporaryDirectory() as folder:
        examples = model.processor.encode(data.splits["train"])
        trainer.fit(examples, lambda: {"unused": 0.0}, Path(folder, "state.pt"))
    return [epoch.seconds for epoch in trainer.history]


def _save_untrained(data: Data, id: str, folder: Path) -> None:
    """Training would not change its speed."""
    _new_model(data, id, {})[0].save_pretrained(folder)


def our_predictions(checkpoint: Path, rows: Path, runtime: str, repeats: int) -> list[float]:
    """From a CSV to JSON Lines, the loading of the model included."""
    predict, output = absahub.predict, rows.with_suffix(".jsonl")

    def once() -> float:
        started = time.perf_counter()
        predict(checkpoint, rows, output, runtime=runtime, overwrite=True)
        return time.perf_counter() - started

    return [once() for _ in range(repeats)]


def _row(work: str, baseline: float, ours: Timing, baseline_memory: str = "") -> str:
    times = f"{baseline:.1f} | {ours.seconds:.2f} | {baseline / ours.seconds:.1f}"
    return f"| {work} | {times} | {baseline_memory} | {ours.megabytes:.0f} |"


def word_vector_epochs(data: Data, parser: str, repeats: int) -> Iterator[str]:
    yardstick = measure(baselines.yardstick, data.splits["train"], repeats).seconds
    ratios = []
    for id, yardsticks in baselines.ABSA_PYTORCH_YARDSTICKS.items():
        settings = PEER_SIZES | ({"parser": parser} if "parser" in get_method(id).needs else {})
        ours = measure(our_epochs, data, id, settings, repeats)
        ratios.append(yardsticks * yardstick / ours.seconds)
        yield _row(f"epoch of `{id}`", yardsticks * yardstick, ours)
    yield f"| their geometric mean | | | {geometric_mean(ratios):.1f} | | |"


def encoder_epoch(data: Data) -> Iterator[str]:
    stock = measure(baselines.stock_trainer, data.splits["train"], MINILM, ENCODER_BATCH)
    ours = measure(our_epochs, data, "bert-spc", {"batch_size": ENCODER_BATCH}, 1)
    yield _row("epoch of `bert-spc`", stock.seconds, ours, f"{stock.megabytes:.0f}")


def predictions(data: Data, repeats: int) -> Iterator[str]:
    stock = measure(baselines.stock_pipeline, data.splits["train"], MINILM, repeats)
    with TemporaryDirectory() as scratch:
        rows = Path(scratch, "rows.csv")
        with rows.open("w", encoding="utf-8", newline="") as file:
            pairs = (pair[:2] for pair in baselines.pairs(data.splits["train"]))
            csv.writer(file).writerows([("text", "aspect"), *pairs])
        for id, runtimes in {"bert-spc": ("torch", "int8"), "td-lstm": ("torch",)}.items():
            apart(_save_untrained, data, id, Path(scratch, id))
            for runtime in runtimes:
                ours = measure(our_predictions, Path(scratch, id), rows, runtime, repeats)
                work = f"`predict --runtime {runtime}` with `{id}`"
                yield _row(work, stock.seconds, ours, f"{stock.megabytes:.0f}")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="vectors, encoder, predict")] = None,
    dataset: str = "rest14",
    parser: str = "stanza",
    repeats: int = 3,
) -> None:
    """Print a Markdown table. Run it on a quiet machine."""
    corpus = Data.load(dataset, "aspect", None)
    published: list[Sentence] = corpus.splits["train"] + corpus.splits["validation"]
    data = Data(corpus.name, corpus.task, corpus.labels, {"train": published})
    rows = {
        "vectors": word_vector_epochs(data, parser, repeats),
        "encoder": encoder_epoch(data),
        "predict": predictions(data, repeats),
    }
    if unknown := set(parts or ()) - rows.keys():
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(rows)}.")
    print(f"{len(baselines.pairs(published)):,} aspects; {hardware(make_accelerator())}\n")
    print("| work | baseline (s) | absahub (s) | times as fast | baseline (MB) | absahub (MB) |")
    print("|---|--:|--:|--:|--:|--:|")
    for part in parts or rows:
        for row in rows[part]:
            print(row, flush=True)


if __name__ == "__main__":
    typer.run(main)
