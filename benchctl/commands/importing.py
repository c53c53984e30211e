"""`benchctl import`."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from benchctl.commands import options
from benchctl.commands.option_groups import with_option_groups
from benchctl.commands.reader_options import ImportFlags
from benchctl.output.long_steps import StepProgress
from benchctl.output.terminal import Styled, print_json, print_table, say
from benchfleet_shared.model.policy import Policy, Summary
from benchfleet_shared.text.quantities import format_value, plural

if TYPE_CHECKING:
    from benchctl.history_files.read_file import ImportedHistory


_MANY_POINTS = 10_000
"""Fewer are stored too soon to need a report of progress."""


def _name_option(help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=help)


@with_option_groups
def import_history(
    ctx: typer.Context,
    repository: options.RepositoryName,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Files or folders: whatever `parse` reads, asv's results folder,"
            " github-action-benchmark's data.js, or CSV or JSON with dates.",
        ),
    ],
    *,
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="SHA", help="The commit that was measured. [default: from the file or its path]"
        ),
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(
            "--date",
            metavar="DATE",
            help="When it was measured. [default: from the file, its path or the commit]",
        ),
    ] = None,
    suite: Annotated[
        str | None,
        _name_option("The suite to add to. [default: as in the file, or the only suite]"),
    ] = None,
    new_suite: Annotated[
        bool, typer.Option("--new-suite", help="Add the suite without asking, if it is new.")
    ] = False,
    branch: Annotated[
        str | None,
        _name_option("The branch to add to. [default: as in the file, or the default branch]"),
    ] = None,
    cell: options.Cell = None,
    hardware: Annotated[
        str | None,
        _name_option("The class of hardware that measured the results. [default: imported]"),
    ] = None,
    benchmark: Annotated[
        str | None, _name_option("The benchmark's name, if the file has none.")
    ] = None,
    fields: ImportFlags,
    exact: Annotated[
        bool, typer.Option("--exact", help="Treat the values as having no noise.")
    ] = False,
    repeats: Annotated[
        bool | None,
        typer.Option(
            "--repeats/--no-repeats",
            help="Whether results with one name in one run are repeats of one benchmark.",
            show_default=False,
        ),
    ] = None,
    summary: Annotated[
        Summary, typer.Option(help="How a harness's iterations become one value, as in the suite.")
    ] = Policy.summary,
    format_id: Annotated[
        str | None,
        typer.Option("--format", metavar="ID", help="The format, as for `parse`."),
    ] = None,
    day_first: Annotated[
        bool, typer.Option("--day-first", help="Read 01/02/2024 as February 1.")
    ] = False,
    month_first: Annotated[
        bool, typer.Option("--month-first", help="Read 01/02/2024 as January 2.")
    ] = False,
    date_column: Annotated[str | None, _name_option("The column that holds the date.")] = None,
    name_column: Annotated[
        list[str] | None, _name_option("A column that names the benchmark. Repeatable.")
    ] = None,
    value_column: Annotated[
        list[str] | None, _name_option("A column that holds a metric. Repeatable.")
    ] = None,
    variant_column: Annotated[
        str | None, _name_option("The column that names the variant.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is read, and store nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Add results that were measured elsewhere to a repository's history.

    Points that already exist are left alone, so it is safe to import a file twice.
    """
    from benchctl.history_files.allocator import return_large_blocks_when_freed
    from benchctl.history_files.folders import find_result_files
    from benchctl.history_files.new_suites import confirm_new_suites
    from benchctl.history_files.options import ImportOptions
    from benchctl.history_files.read_file import read_histories
    from benchctl.history_files.storing import store_history

    reading = fields.options(format_id)
    import_options = ImportOptions(
        suite=suite,
        branch=branch,
        hardware=hardware,
        cell=options.parse_pairs("--cell", cell),
        commit=commit,
        date=date,
        repeats=repeats,
        summary=summary,
        format=format_id,
        pattern=reading.pattern,
        rows=reading.rows,
        name=reading.name,
        metrics=reading.metrics,
        exact=exact,
        benchmark=benchmark,
        unit=reading.unit,
        better=reading.better,
        day_first=day_first,
        month_first=month_first,
        decimal=reading.decimal,
        date_column=date_column,
        value_columns=tuple(value_column or ()),
        name_columns=tuple(name_column or ()),
        variant_column=variant_column,
    )
    return_large_blocks_when_freed()
    # Every file is read before any is stored, so that a bad file leaves the history unchanged.
    found = find_result_files(files)
    history = read_histories(
        _opened(found.files), import_options, lambda path: StepProgress(f"Reading {path}")
    )
    series, points = history.series, history.point_count
    notes = [*(f"{note[0].upper()}{note[1:]}." for note in found.notes), *history.notes]
    for note in notes:
        say(Styled("Note: ", "yellow"), note, stderr=True)
    counts = {"series": len(series), "points": points, "added": 0, "known": 0}
    import_id = None
    if not dry_run:
        client = options.connect(ctx)
        suites = () if new_suite else client.import_history(repository, []).suites
        for note in confirm_new_suites({each.key.suite for each in series}, suites):
            notes.append(note)
            say(Styled("Note: ", "yellow"), note, stderr=True)
        source = " ".join(Path(each).name for each in files).encode(errors="replace").decode()
        progress = StepProgress(f"Storing {points:,} points") if points > _MANY_POINTS else None
        stored = store_history(client, repository, history, source, progress)
        counts |= {"added": stored.added, "known": stored.known}
        import_id = stored.import_id or None
    if as_json:
        print_json(counts | {"notes": notes, "id": import_id})
    elif dry_run:
        _preview(history)
        say(f"Read {plural(points, 'point')}, and stored nothing.", stderr=True)
    else:
        known = f"; {counts['known']:,} were there already" if counts["known"] else ""
        say(f"Added {plural(counts['added'], 'point')} to {len(series):,} series{known}.")
        if import_id:
            say(f"To undo this: benchctl imports undo {import_id}", stderr=True)
        say(f"Next: benchctl history {repository}", stderr=True)


def _preview(history: "ImportedHistory") -> None:
    from benchctl.history_files.records import to_record
    from benchctl.output import trends

    series = trends.series_of(to_record(each, each.points[-1]) for each in history.series)
    if dated := [each for each in series if each.latest.HasField("measured_at")]:
        trends.print_series(dated)
    undated = [
        (e.benchmark, e.metric, format_value(e.latest.value, e.unit), e.latest.commit[:10])
        for e in series
        if not e.latest.HasField("measured_at")
    ]
    if undated:
        print_table(("BENCHMARK", "METRIC", "VALUE", "COMMIT"), undated, right=[2])


def _opened(paths: Iterable[str]) -> Iterator[tuple[str, BinaryIO]]:
    """Yields each file, open until the next. A pipe is copied, as a file may be read twice."""
    from benchctl.history_files.read_file import unreadable

    for path in paths:
        with ExitStack() as stack:
            try:
                file = (
                    sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
                )
                if path == "-" or not file.seekable():
                    pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(pipe, file)
            except OSError as error:
                raise unreadable(path, error) from error
            yield path, file
