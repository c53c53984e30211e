"""`benchctl history` and `benchctl export`."""

import sys
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say

Benchmark = Annotated[
    str,
    typer.Argument(metavar="BENCHMARK", help="A name, in which * is any text.", show_default=False),
]
Branch = Annotated[str, typer.Option("--branch", metavar="NAME", help="Only this branch's.")]
Suite = Annotated[str, typer.Option("--suite", metavar="NAME", help="Only this suite's.")]
Metric = Annotated[str, typer.Option("--metric", metavar="NAME", help="Only this metric.")]
_MAX_LISTED, _MAX_TRENDS = 50, 12


def history(
    ctx: typer.Context,
    repository: options.RepositoryName,
    benchmark: Benchmark = "",
    branch: Branch = "",
    suite: Suite = "",
    metric: Metric = "",
    cell: options.Cell = None,
    limit: Annotated[
        int, typer.Option(min=1, max=10_000, help="Read this many of a series' newest points.")
    ] = 1000,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """List a repository's series; or show a benchmark's, with the steps in them."""
    from benchctl.output import trends
    from benchfleet_shared.reports import history_json
    from benchfleet_shared.v1 import control_pb2 as pb

    wanted = pb.SeriesFilter(
        repository=repository,
        benchmark=benchmark,
        branch=branch,
        suite=suite,
        metric=metric,
        cell=options.parse_pairs("--cell", cell),
        limit=0 if everything or as_json else _MAX_TRENDS if benchmark else _MAX_LISTED,
    )
    client = options.connect(ctx)
    listed = client.call(client.stub.ListSeries, wanted)
    if not listed.total:
        trends.explain_absence(client, wanted)
    requests = (pb.GetTrendRequest(series_id=each.id, limit=limit) for each in listed.series)
    found = (client.call(client.stub.GetTrend, each) for each in requests)
    if as_json and benchmark:
        print_json([history_json.trend(each) for each in found])
    elif as_json:
        print_json([history_json.series(each) for each in listed.series])
    elif benchmark:
        for each in found:
            trends.print_trend(each, everything=everything, brief=listed.total > 1)
    elif listed.total:
        trends.print_series(listed.series)
    if more := listed.total - len(listed.series):
        say(f"And {more:,} more series; narrow them down, or pass --all.", stderr=True)


def export(
    ctx: typer.Context,
    repository: options.RepositoryName,
    benchmark: Benchmark = "",
    branch: Branch = "",
    suite: Suite = "",
    metric: Metric = "",
    cell: options.Cell = None,
    as_json: options.Json = False,
) -> None:
    """Print a repository's history as CSV, a row for each point. `import` reads it back."""
    import io

    from benchctl.history_files.write_export import write_csv, write_json
    from benchfleet_shared.v1 import control_pb2 as pb

    wanted = pb.SeriesFilter(
        repository=repository,
        benchmark=benchmark,
        branch=branch,
        suite=suite,
        metric=metric,
        cell=options.parse_pairs("--cell", cell),
        limit=1,
    )
    client = options.connect(ctx)
    client.call(client.stub.ListSeries, wanted)  # So that a mistake leaves stdout empty.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", newline="")
    write = write_json if as_json else write_csv
    write(client.stream(client.stub.ReadHistory, wanted), sys.stdout)
