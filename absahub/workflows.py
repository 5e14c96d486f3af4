"""`train`, `benchmark` and `run_suite`: training, with its cards and uploads."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from accelerate import PartialState

from absahub.errors import AbsahubError, unknown_name
from absahub.evaluation.data import DataSource, Shots
from absahub.hub.card import write_model_card
from absahub.hub.push import check_destination, push_run, push_sweep
from absahub.hub.suites import Publication
from absahub.inference.devices import Device, choose_device
from absahub.modeling.base import AbsaModel
from absahub.modeling.external.pretrained import quiet_transformers
from absahub.store.jobs import check_shard
from absahub.store.results import RunResult
from absahub.training.run import plan_run
from absahub.training.suites import read_suite
from absahub.training.sweep import Sweep, plan_sweep, run_sweep

logger = logging.getLogger(__name__)


def train(
    model: str | None,
    dataset: DataSource,
    output_dir: str | Path,
    *,
    seed: int = 1,
    name: str | None = None,
    shots: Shots = "all",
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    settings_files: Sequence[str | Path] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    from_checkpoint: str | Path | None = None,
    new_head: bool = False,
    trust_remote_code: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    trackers: Sequence[Any] = (),
    push_to_hub: str | None = None,
    private: bool = False,
    device: Device = None,
) -> RunResult:
    """Train the method `model`, and write its checkpoint and `result.json` to `output_dir`.

    `dataset` may be a `DatasetDict`. Several names, in a list or joined by commas, are pooled.
    `name` is what a ranking calls the run, and `shots` how many sentences it trains on.
    `settings` holds what `--set` would, such as `epochs`, `encoder` or `dropout`, and changes
    those of `settings_files`, such as a search's best.json. `model` may be None with
    `from_checkpoint`. `trackers` are Accelerate's, by name or as objects. `push_to_hub` names a
    repository for the finished checkpoint. `device` is by default a GPU if there is one.
    """
    choose_device(device)  # a wrong one is refused before anything is downloaded
    check_destination(push_to_hub, "model", private=private)
    run = plan_run(
        model,
        dataset,
        seed=seed,
        name=name,
        shots=shots,
        preset=preset,
        settings=settings,
        settings_files=settings_files,
        columns=columns,
        encoding=encoding,
        from_checkpoint=from_checkpoint,
        new_head=new_head,
        trust_remote_code=trust_remote_code,
    )
    folder = Path(output_dir).expanduser()
    result = run.execute(
        folder,
        resume=resume,
        overwrite=overwrite,
        trackers=trackers,
        device=device,
        preset=preset,
        save=_save_checkpoint,
    )
    if push_to_hub and PartialState().is_main_process:
        push_run(folder, push_to_hub, private=private)
    return result


def benchmark(
    models: Sequence[str] | None = None,
    datasets: Sequence[str | Path] | None = None,
    output_dir: str | Path = "runs",
    *,
    seeds: Sequence[int] = (1,),
    name: str | None = None,
    shots: Sequence[Shots] = (),
    test_on: Sequence[str | Path] = (),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    settings_files: Sequence[str | Path] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    shard: tuple[int, int] = (1, 1),
    jobs: int = 1,
    keep_checkpoints: bool = False,
    overwrite: bool = False,
    trackers: Sequence[Any] = (),
    push_to_hub: str | None = None,
    private: bool = False,
    device: Device = None,
) -> Sweep:
    """Train each method on each dataset that serves its task, into DIR/dataset/method/seed-N.

    By default that is every aspect classifier on the eight corpora. Finished runs are skipped,
    stopped ones are resumed, and one that fails is recorded while the rest go on. A setting
    applies to the methods that have it. `shard=(i, n)` takes every n-th run, from the i-th.
    `jobs` runs are done at once, each in a process with an equal share of the threads.
    `push_to_hub` names a dataset for the results; each checkpoint goes to a model named after it.

    `name` keeps a variant beside the others in one folder. Each run is done with each number of
    training sentences in `shots`, and is also scored on each dataset in `test_on`.
    """
    choose_device(device)  # a wrong one is refused before anything is downloaded
    check_destination(push_to_hub, "dataset", private=private)
    runs = plan_sweep(
        models,
        datasets,
        Path(output_dir).expanduser(),
        seeds=seeds,
        name=name,
        shots=shots,
        test_on=test_on,
        preset=preset,
        settings=settings,
        settings_files=settings_files,
        columns=columns,
        encoding=encoding,
        shard=shard,
    )
    sweep = run_sweep(
        runs,
        jobs,
        resume=not overwrite,
        overwrite=overwrite,
        trackers=trackers,
        device=device,
        preset=preset,
        save=_save_checkpoint if keep_checkpoints or push_to_hub else None,
    )
    bare = [folder for folder in sweep.results if not (folder / "config.json").exists()]
    if keep_checkpoints and bare:
        logger.warning(
            f"{len(bare):,} runs finished earlier and kept no checkpoint, such as {bare[0]}. "
            "To train them again, delete their folders or pass --overwrite."
        )
    if push_to_hub and sweep.results and PartialState().is_main_process:
        root, trained, scored = Path(output_dir).expanduser(), [*sweep.results], [*sweep.transfers]
        push_sweep(root, trained, scored, push_to_hub, private=private)
    return sweep


def run_suite(
    suite: str | Path = "leaderboard",
    output_dir: str | Path = "runs",
    *,
    preset: str = "cpu",
    seeds: Sequence[int] | None = None,
    models: Sequence[str] | None = None,
    datasets: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    shard: tuple[int, int] = (1, 1),
    push_to_hub: str | None = None,
    private: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> Sweep:
    """Run the sweeps that `suite`, a shipped name or a TOML file, declares, and keep the weights.

    `seeds` and `settings` change every sweep, and `models` and `datasets` keep only those runs.
    A shard takes every n-th cell with all its seeds. `push_to_hub` is the user or organisation
    under which everything is published. `dry_run` only prints the runs and the repositories.
    `options` go to `benchmark`, as `jobs` and `device` do.
    """
    check_shard(shard)
    declared, root = read_suite(suite), Path(output_dir).expanduser()
    cells = declared.cells(preset, seeds)
    for kind, wanted in (("model", models), ("dataset", datasets)):
        for name in set(wanted or ()) - (known := {getattr(cell, kind) for cell in cells}):
            raise unknown_name(f"{kind} of this suite", name, known)
        cells = [cell for cell in cells if not wanted or getattr(cell, kind) in wanted]
    plan = Publication.of(
        push_to_hub or "OWNER", preset, cells, declared.ready_models, shard, private
    )
    done = Sweep()
    if dry_run:
        print(*(f"run {run}" for cell in plan.cells for run in cell.folders(root)), sep="\n")
        print(*(f"{kind} {repo}" for kind, repo in plan.repositories()), sep="\n")
        return done
    check_destination(push_to_hub and f"{push_to_hub}/absahub", "space", private=private)

    # Cells that differ only in their method are one sweep, whose runs may go side by side.
    for first, group in groupby(plan.cells, lambda cell: replace(cell, model="")):
        together = list(group)
        try:
            sweep = benchmark(
                [cell.model for cell in together],
                [first.dataset],
                first.root(root),
                seeds=first.seeds,
                name=first.name,
                preset=preset,
                settings=first.settings | dict(settings or {}),
                keep_checkpoints=True,
                **options,
            )
        except AbsahubError as error:  # such as a corpus that needs a licence; the others go on
            logger.warning(f"The runs on {first.dataset} cannot start: {error}")
            sweep = Sweep(failures={run: str(error) for c in together for run in c.folders(root)})
        done.results |= sweep.results
        done.failures |= sweep.failures
        done.files_read |= sweep.files_read
    if push_to_hub and done.results and PartialState().is_main_process:
        plan.publish(root, done.results)
    return done


def _save_checkpoint(model: AbsaModel, result: RunResult, folder: Path) -> None:
    with quiet_transformers():
        model.save_pretrained(folder)
    write_model_card(model, result, folder)
