"""`absahub train`, `benchmark` and `search`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import absahub
from absahub.cli import options
from absahub.cli.hub import Private
from absahub.console import stderr
from absahub.errors import AbsahubError

if TYPE_CHECKING:
    from absahub.store.results import RunResult
    from absahub.training.sweep import Sweep


def train(
    dataset: options.Dataset,
    output_dir: Annotated[Path, Option(help="Where the checkpoint and result.json go.")],
    model: Annotated[str | None, Option(help="A method; see `absahub list models`.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same weights.")] = 1,
    name: options.Name = None,
    shots: Annotated[str, Option(metavar="N", help="Train on only N sentences.")] = "all",
    preset: options.Preset = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    parser: options.Parser = None,
    set_: options.Set = None,
    settings_files: options.SettingsFiles = None,
    plugin: options.Plugin = None,
    tracker: options.Tracker = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    from_checkpoint: Annotated[str | None, Option(help="Start from these weights.")] = None,
    new_head: Annotated[bool, Option("--new-head", help="Give that model new labels.")] = False,
    trust_remote_code: options.TrustRemoteCode = False,
    resume: Annotated[bool, Option("--resume", help="Finish a run that was stopped.")] = False,
    overwrite: options.Overwrite = False,
    push_to_hub: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="Upload the finished checkpoint.")
    ] = None,
    private: Private = False,
) -> None:
    """Train one method on one dataset, and score it on the test split."""
    settings = options.settings(
        set_, epochs=epochs, batch_size=batch_size, encoder=encoder, vectors=vectors, parser=parser
    )
    options.load_plugins(plugin)
    result = absahub.train(
        model,
        dataset,
        output_dir,
        seed=seed,
        name=name,
        shots=options.shots(shots),
        preset=preset,
        settings=settings,
        settings_files=settings_files or (),
        columns=options.assignments("--column", column),
        encoding=encoding,
        from_checkpoint=from_checkpoint,
        new_head=new_head,
        trust_remote_code=trust_remote_code,
        resume=resume,
        overwrite=overwrite,
        device=device,
        trackers=tracker or (),
        push_to_hub=push_to_hub,
        private=private,
    )
    print_scores(result, output_dir)


def print_scores(result: "RunResult", output_dir: Path | None) -> None:
    if options.is_main_process():
        shown = {"method", "dataset", "metrics", "validation_metrics"}
        print(json.dumps(result.model_dump(include=shown, exclude_defaults=True), indent=2))
        if output_dir is not None:
            stderr.print(f"Saved in {output_dir}")


def _seeds(listed: str | None) -> list[int]:
    if listed is not None and not re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*)*", listed):
        raise AbsahubError(f"--seeds {listed!r} is not a list of whole numbers, such as 1,2,3.")
    return [int(seed) for seed in listed.split(",")] if listed else []


def benchmark(
    models: Annotated[str | None, Option(help="A,B,... By default, every classifier.")] = None,
    datasets: Annotated[
        str | None, Option(help="A,B,... By default, the benchmark's corpora.")
    ] = None,
    seeds: Annotated[str | None, Option("--seeds", "--seed", help="1,2,... By default, 1.")] = None,
    suite: Annotated[
        str | None, Option(help="Run the sweeps of `leaderboard`, or those of a TOML file.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list a suite's runs and repositories.")
    ] = False,
    output_dir: Annotated[Path, Option(help="Where the results and the report go.")] = Path("runs"),
    name: options.Name = None,
    test_on: Annotated[
        str | None, Option(metavar="A,B", help="Also score each run on these datasets.")
    ] = None,
    shots: Annotated[
        str | None, Option(metavar="8,32,all", help="Train on samples of this many sentences.")
    ] = None,
    split: options.Split = "test",
    keep_checkpoints: Annotated[
        bool, Option("--keep-checkpoints", help="Save the models, and not only their results.")
    ] = False,
    shard: Annotated[str, Option(metavar="I/N", help="Do only this share: 1/N to N/N.")] = "1/1",
    jobs: Annotated[int, Option(help="Runs at once. They share the cores equally.")] = 1,
    preset: options.Preset = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    parser: options.Parser = None,
    set_: options.Set = None,
    settings_files: options.SettingsFiles = None,
    plugin: options.Plugin = None,
    tracker: options.Tracker = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    push_to_hub: Annotated[
        str | None,
        Option(
            metavar="OWNER/NAME",
            help="Upload the results there, and each checkpoint as NAME-DATASET-METHOD-seed-N. "
            "With --suite, give only the OWNER.",
        ),
    ] = None,
    private: Private = False,
) -> None:
    """Train methods on datasets, and rank them. Run it again to go on where it stopped."""
    seed_list = _seeds(seeds)
    index, count = options.shard(shard)
    settings = options.settings(
        set_, epochs=epochs, batch_size=batch_size, encoder=encoder, vectors=vectors, parser=parser
    )
    options.load_plugins(plugin)
    shared: dict[str, Any] = {
        "models": options.comma_separated("--models", models),
        "datasets": options.comma_separated("--datasets", datasets),
        "output_dir": output_dir,
        "settings": settings,
        "settings_files": settings_files or (),
        "columns": options.assignments("--column", column),
        "encoding": encoding,
        "shard": (index, count),
        "jobs": jobs,
        "overwrite": overwrite,
        "device": device,
        "trackers": tracker or (),
        "push_to_hub": push_to_hub,
        "private": private,
    }
    shared |= {"seeds": seed_list} if seed_list else {}
    if suite is None:
        if dry_run:
            raise AbsahubError("--dry-run lists the runs of a suite. Give --suite too.")
        sweep = absahub.benchmark(
            name=name,
            shots=[options.shots(size) for size in options.comma_separated("--shots", shots) or ()],
            test_on=options.comma_separated("--test-on", test_on) or (),
            preset=preset,
            keep_checkpoints=keep_checkpoints,
            **shared,
        )
    elif name or shots or test_on:
        raise AbsahubError(
            "A suite declares its own runs. Leave out --name, --shots and --test-on."
        )
    else:
        sweep = absahub.run_suite(suite, preset=preset or "cpu", dry_run=dry_run, **shared)
        if dry_run:
            return
    if options.is_main_process():
        if count == 1:
            _print_rankings(sweep, output_dir, split)
        else:
            stderr.print(f"Once every shard is done, run: absahub rank {output_dir}")
        saved = any((folder / "config.json").exists() for folder in sweep.results)
        variant = "METHOD+NAME" if name else "METHOD"
        kept = "Results and checkpoints" if saved else "Results"
        stderr.print(f"{kept}: {output_dir / 'DATASET' / variant / 'seed-N'}")
        for folder, cause in sweep.failures.items():
            stderr.print(f"Failed: {folder}: {cause}")
    if sweep.failures:
        raise Exit(1)


def _print_rankings(sweep: "Sweep", output_dir: Path, split: options.Split) -> None:
    from absahub.ranking import print_ranking, rank, write_report
    from absahub.ranking.report.files import report_files
    from absahub.ranking.sources.loading import ABLATIONS
    from absahub.store.files import check_not_read
    from absahub.tasks import DEFAULT_TASK

    results = sweep.results | (sweep.transfers if split == "test" else {})
    results = {
        run: r for run, r in results.items() if not run.is_relative_to(output_dir / ABLATIONS)
    }
    for task in sorted({result.task for result in results.values()}):
        try:
            ranking = rank(list(results), task=task, split=split, complete_only=True)
        except AbsahubError as error:
            stderr.print(f"The runs cannot be ranked: {error}")
            continue
        print_ranking(ranking)
        unusual = [part for part in (task, split) if part not in (DEFAULT_TASK, "test")]
        folder = output_dir / "-".join(["report", *unusual])
        check_not_read(report_files(folder), sweep.files_read)
        stderr.print(f"Report: {write_report(ranking, folder)}")


def search(
    model: Annotated[str, Option(help="A method; see `absahub list models`.")],
    dataset: options.Dataset,
    vary: Annotated[
        list[str], Option(metavar="KEY=VALUES", help="A setting's values: A,B,C or LOW..HIGH.")
    ],
    output_dir: Annotated[Path, Option(help="Where best.json and the trials go.")],
    trials: Annotated[int, Option(help="How many in all, with those already there.")] = 20,
    prune: Annotated[bool, Option(help="Stop a trial that falls behind the median.")] = True,
    seed: Annotated[int, Option(help="That of every trial, and of the values drawn.")] = 1,
    seeds: Annotated[str | None, Option(help="1,2,... Average each trial over these.")] = None,
    preset: options.Preset = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    parser: options.Parser = None,
    set_: options.Set = None,
    settings_files: options.SettingsFiles = None,
    plugin: options.Plugin = None,
    tracker: options.Tracker = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
) -> None:
    """Tune settings on the validation split. Run it again to go on, or several times at once."""
    settings = options.settings(
        set_, epochs=epochs, batch_size=batch_size, encoder=encoder, vectors=vectors, parser=parser
    )
    varied = options.assignments("--vary", vary)
    options.load_plugins(plugin)
    best = absahub.search(
        model,
        dataset,
        varied,
        output_dir,
        trials=trials,
        prune=prune,
        seed=seed,
        seeds=_seeds(seeds),
        preset=preset,
        settings=settings,
        settings_files=settings_files or (),
        columns=options.assignments("--column", column),
        encoding=encoding,
        trackers=tracker or (),
        device=device,
    )
    options.write_utf8()
    print(best.to_json(), end="")
    stderr.print(f"To train with these, pass --settings {output_dir / 'best.json'}")
