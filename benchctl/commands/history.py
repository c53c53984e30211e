"""`benchctl history` and `benchctl export`."""

import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import typer

from benchctl.commands import options
from benchctl.commands.option_groups import with_option_groups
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


@dataclass(frozen=True)
class SeriesOptions:
    """The arguments and options that select series."""

    repository: options.RepositoryName
    benchmark: Benchmark = ""
    branch: Branch = ""
    suite: Suite = ""
    metric: Metric = ""
    cell: options.Cell = None

    def query(self) -> "SeriesQuery":
        from benchctl.client.history import SeriesQuery

        cell = options.parse_pairs("--cell", self.cell)
        return SeriesQuery(
            self.repository, self.branch, self.suite, self.benchmark, self.metric, cell
        )


@with_option_groups
def history(
    ctx: typer.Context,
    filters: SeriesOptions,
    limit: Annotated[
        int, typer.Option(min=1, max=10_000, help="Read this many of each series' newest points.")
    ] = 1000,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Show how a repository's results have changed over time.

    Without BENCHMARK, lists each series (one metric of one benchmark on one branch) with its latest
    value, the worst regression first. With BENCHMARK, shows its values and its steps: the commits
    at which the level changed and stayed changed.
    """
    from benchctl.output import trends
    from benchfleet_shared.reports import history_json

    # A script gets every series by itself, in an order that does not move.
    query = replace(filters.query(), without_continued=not as_json, worst_first=not as_json)
    client = options.connect(ctx)
    max_series = _MAX_TRENDS if query.benchmark else _MAX_LISTED
    listed = client.series(query, limit=None if everything or as_json else max_series)
    if not listed.total:
        _explain_no_match(client, query)
    found = (client.trend(each.id, limit=limit, joined=not as_json) for each in listed.series)
    if as_json and query.benchmark:
        print_json([history_json.trend(each) for each in found])
    elif as_json:
        print_json([history_json.series(each) for each in listed.series])
    elif query.benchmark:
        for each, series in zip(found, listed.series, strict=True):
            trends.print_trend(each, series, everything=everything, brief=listed.total > 1)
    elif listed.total:
        trends.print_series(listed.series)
    if listed.unsearched and not query.benchmark:
        say(f"{listed.unsearched:,} series are still being searched for steps.", stderr=True)
    if more := listed.total - len(listed.series):
        say(f"And {more:,} more series; narrow them down, or pass --all.", stderr=True)


@with_option_groups
def export(
    ctx: typer.Context,
    filters: SeriesOptions,
    as_json: options.Json = False,
) -> None:
    """Print a repository's history as CSV.

    Each row is one measured value. `benchctl import` reads the file back.
    """
    import io

    from benchctl.history_files.write_export import write_csv, write_json

    query = filters.query()
    client = options.connect(ctx)
    client.series(query, limit=1)  # A bad query fails here, before anything is printed.
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", newline="")
    write = write_json if as_json else write_csv
    write(client.export_history(query), sys.stdout)


def _explain_no_match(client: "Client", query: "SeriesQuery") -> None:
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
