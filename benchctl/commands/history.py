"""`benchctl history` and `benchctl export`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import NotFoundError

if TYPE_CHECKING:
    from benchctl.client.client import Client
    from benchctl.client.history import SeriesQuery

Benchmark = Annotated[
    str,
    typer.Argument(
        metavar="BENCHMARK", help="A benchmark's name; * matches any text.", show_default=False
    ),
]
Branch = Annotated[str, typer.Option("--branch", metavar="NAME", help="Only this branch.")]
Suite = Annotated[str, typer.Option("--suite", metavar="NAME", help="Only this suite.")]
Metric = Annotated[str, typer.Option("--metric", metavar="NAME", help="Only this metric.")]
_MAX_LISTED = 50
_MAX_TRENDS = 12


def history(
    ctx: typer.Context,
    repository: options.RepositoryName,
    benchmark: Benchmark = "",
    branch: Branch = "",
    suite: Suite = "",
    metric: Metric = "",
    cell: options.Cell = None,
    limit: Annotated[
        int, typer.Option(min=1, max=10_000, help="Read this many of each series' newest points.")
    ] = 1000,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Show how a repository's results have changed over time.

    Without BENCHMARK, lists each series (one metric of one benchmark on one branch) with its
    latest value. With BENCHMARK, shows its values and the commits at which they changed for good.
    """
    from benchctl.output import trends
    from benchfleet_shared.reports import history_json

    query = _query(repository, benchmark, branch, suite, metric, cell)
    client = options.connect(ctx)
    max_series = _MAX_TRENDS if benchmark else _MAX_LISTED
    listed = client.series(query, limit=None if everything or as_json else max_series)
    if not listed.total:
        _explain_no_match(client, query)
    found = (client.trend(each.id, limit=limit) for each in listed.series)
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
    """Print a repository's history as CSV.

    Each row is one measured value. `benchctl import` reads the file back.
    """
    import io

    from benchctl.history_files.write_export import write_csv, write_json

    query = _query(repository, benchmark, branch, suite, metric, cell)
    client = options.connect(ctx)
    client.series(query, limit=1)  # A bad query fails here, before anything is printed.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", newline="")
    write = write_json if as_json else write_csv
    write(client.export_history(query), sys.stdout)


def _query(
    repository: str, benchmark: str, branch: str, suite: str, metric: str, cell: list[str] | None
) -> SeriesQuery:
    from benchctl.client.history import SeriesQuery

    cell_values = options.parse_pairs("--cell", cell)
    return SeriesQuery(repository, branch, suite, benchmark, metric, cell_values)


def _explain_no_match(client: Client, query: SeriesQuery) -> None:
    """Says that the history is empty, or else raises an error that names the filter at fault."""
    from benchctl.client.history import SeriesQuery
    from benchfleet_shared.text.suggest import did_you_mean

    known = client.series(SeriesQuery(query.repository)).series
    if not known:
        say("No history yet. Runs on a branch add to it, as does `benchctl import`.", stderr=True)
        return
    listing = f"see `benchctl history {query.repository}`"
    for field in ("branch", "suite", "benchmark", "metric"):
        given = getattr(query, field)
        names = {getattr(each, field) for each in known}
        if given and "*" not in given and given not in names:
            remedy = did_you_mean(given, names, listing)
            raise NotFoundError(f"no series has the {field} {given!r}; {remedy}")
    raise NotFoundError(f"no series matches; {listing}")
