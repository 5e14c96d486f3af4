"""`absahub rank`, `compare` and `errors`, which read stored results."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from absahub.cli import options
from absahub.console import stderr

Alpha = Annotated[float, Option(help="The significance level.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the summary.")]


def _names(text: str | None) -> list[str] | None:
    """Split at commas, but not at those within a variant's brackets."""
    return [n.strip() for n in re.split(r",(?![^()]*\))", text) if n.strip()] if text else None


def rank(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="A results folder or Hub id, a table of scores, 'paper' or 'leaderboard'.",
        ),
    ],
    task: Annotated[
        str | None,
        Option(help="Such as aspect, structured or tagging. By default, the first present."),
    ] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Rank only these methods.")] = None,
    datasets: Annotated[str | None, Option(metavar="A,B", help="Use only these datasets.")] = None,
    metric: Annotated[str | None, Option(help="What a table holds, if it does not say.")] = None,
    methods_in: Annotated[
        Literal["rows", "columns"] | None,
        Option(help="Where a wide table has its methods, if it does not say."),
    ] = None,
    encoding: options.Encoding = None,
    split: options.Split = "test",
    complete_only: Annotated[
        bool | None,
        Option(
            "--complete-only/--require-all",
            help="Where cells are missing, rank the complete part or stop. "
            "It stops by default, except with 'leaderboard'.",
            show_default=False,
        ),
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="METHOD", help="Test it against each other method, Holm-corrected."),
    ] = None,
    baselines: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="On each dataset, test the other methods against the best of these. "
            "By default, all but --against.",
        ),
    ] = None,
    test: Annotated[
        Literal["signed-rank", "rank-sum"],
        Option(help="Wilcoxon's paired test, or the unpaired one behind the paper's p-values."),
    ] = "signed-rank",
    alpha: Alpha = 0.05,
    priority: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The metrics that decide a pair, in order. By default the main scores, then time.",
        ),
    ] = None,
    top: Annotated[int, Option(help="How many of the best-ranked methods may be candidates.")] = 10,
    as_json: Json = False,
    output_dir: Annotated[
        Path | None, Option(help="Write the report, tables and figures here.")
    ] = None,
) -> None:
    """Rank methods across datasets, and say which differences are significant."""
    from absahub import ranking
    from absahub.reporting.tables import to_json

    result = ranking.rank(
        sources,
        task=task,
        methods=_names(methods),
        datasets=_names(datasets),
        metric=metric,
        methods_in=methods_in,
        encoding=encoding,
        split=split,
        complete_only=complete_only,
        alpha=alpha,
        test=test,
        priority=_names(priority),
        top=top,
        against=against,
        baselines=_names(baselines),
    )
    report = output_dir and ranking.write_report(result, output_dir)
    if as_json:
        print(to_json(result.to_dict()), end="")
    else:
        ranking.print_ranking(result)
    if report:
        stderr.print(f"The report is {report}")


def compare(
    a: Annotated[str, Argument(help="A run, a folder of its seeds, a Hub id or a file of labels.")],
    b: Annotated[str, Argument(help="Another, such as leaderboard/rest14/asgcn.")],
    gold: Annotated[
        Path | None, Option(help="The right labels, if neither A nor B has them.")
    ] = None,
    alpha: Alpha = 0.05,
    encoding: options.Encoding = None,
    resamples: Annotated[int, Option(help="How many bootstrap samples to draw.")] = 10_000,
    as_json: Json = False,
) -> None:
    """Test whether two systems differ on one test set, over its examples and their seeds."""
    from absahub import ranking
    from absahub.reporting.tables import to_json

    result = ranking.compare(a, b, gold=gold, alpha=alpha, resamples=resamples, encoding=encoding)
    if as_json:
        print(to_json(result.to_dict()), end="")
    else:
        ranking.print_comparison(result)


def errors(
    run: Annotated[str, Argument(help="A run's folder or Hub id.")],
    other: Annotated[
        str | None, Argument(help="A run to set beside it, such as leaderboard/rest14/asgcn.")
    ] = None,
    dataset: Annotated[
        str | None, Option(help="The path of the runs' data, if it is your own.")
    ] = None,
    as_json: Json = False,
    output_dir: Annotated[Path | None, Option(help="Write a page with the examples here.")] = None,
) -> None:
    """Show where one or two runs go wrong: by label, by slice and example by example."""
    from absahub import diagnosis
    from absahub.reporting.tables import to_json

    result = diagnosis.diagnose(run, other, dataset=dataset)
    page = output_dir and diagnosis.write_diagnosis(result, output_dir)
    if as_json:
        print(to_json(result.to_dict()), end="")
    else:
        diagnosis.print_diagnosis(result)
    if page:
        stderr.print(f"The examples are in {page}")
