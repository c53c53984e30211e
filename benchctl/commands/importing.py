"""`benchctl import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchctl.commands import options
from benchctl.output.terminal import Styled, print_json, say
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.samples import Better
from benchfleet_shared.text.quantities import plural

_BATCH_RECORDS = 20_000


def _name_option(help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=help)


def import_history(
    ctx: typer.Context,
    repository: options.RepositoryName,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="A github-action-benchmark data.js, or CSV or JSON with dates."
        ),
    ],
    suite: Annotated[
        str | None,
        _name_option("The suite to add to. [default: as in the file, or the only suite]"),
    ] = None,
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
    unit: Annotated[str | None, _name_option("The unit, if the file has none.")] = None,
    better: Annotated[
        Better | None,
        typer.Option(help="Whether lower or higher is better, if the unit does not say."),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Treat the values as having no noise.")
    ] = False,
    day_first: Annotated[
        bool, typer.Option("--day-first", help="Read 01/02/2024 as February 1.")
    ] = False,
    month_first: Annotated[
        bool, typer.Option("--month-first", help="Read 01/02/2024 as January 2.")
    ] = False,
    decimal: Annotated[
        DecimalMark | None, typer.Option(help="The decimal mark, for numbers such as 1,234.")
    ] = None,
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
    from benchctl.history_files.options import ImportOptions
    from benchctl.history_files.read_file import read_history
    from benchctl.output import trends

    import_options = ImportOptions(
        suite=suite,
        branch=branch,
        hardware=hardware,
        cell=options.parse_pairs("--cell", cell),
        exact=exact,
        benchmark=benchmark,
        unit=unit,
        better=better,
        day_first=day_first,
        month_first=month_first,
        decimal=decimal,
        date_column=date_column,
        value_columns=tuple(value_column or ()),
        name_columns=tuple(name_column or ()),
        variant_column=variant_column,
    )
    # Every file is read before any is stored, so that a bad file leaves the history unchanged.
    histories = [read_history(_read_file(path), str(path), import_options) for path in files]
    records = [record for history in histories for record in history.records]
    notes = list(dict.fromkeys(note for history in histories for note in history.notes))
    for note in notes:
        say(Styled("Note: ", "yellow"), note, stderr=True)
    series = trends.series_of(records)
    counts = {"series": len(series), "points": len(records), "added": 0, "known": 0}
    if not dry_run:
        client = options.connect(ctx)
        for start in range(0, len(records), _BATCH_RECORDS):
            stored = client.import_history(repository, records[start : start + _BATCH_RECORDS])
            counts["added"] += stored.added
            counts["known"] += stored.known
    if as_json:
        print_json(counts | {"notes": notes})
    elif dry_run:
        trends.print_series(series)
        say(f"Read {plural(len(records), 'point')}, and stored nothing.", stderr=True)
    else:
        known = f"; {counts['known']:,} were there already" if counts["known"] else ""
        say(f"Added {plural(counts['added'], 'point')} to {len(series):,} series{known}.")
        say(f"Next: benchctl history {repository}", stderr=True)


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
