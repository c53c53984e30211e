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


def _name(help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=help)


def import_history(
    ctx: typer.Context,
    repository: options.RepositoryName,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A data.js, or dated CSV or JSON.")
    ],
    suite: Annotated[str | None, _name("[default: the file's, or the repository's one]")] = None,
    branch: Annotated[str | None, _name("[default: the file's, or the default branch]")] = None,
    cell: options.Cell = None,
    hardware: Annotated[
        str | None, _name("The class that measured it. [default: imported]")
    ] = None,
    benchmark: Annotated[str | None, _name("Where the file names none.")] = None,
    unit: Annotated[str | None, _name("Where the file names none.")] = None,
    better: Annotated[Better | None, typer.Option(help="Where the unit does not tell.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="The values have no noise.")] = False,
    day_first: Annotated[bool, typer.Option("--day-first", help="01/02 is in February.")] = False,
    month_first: Annotated[bool, typer.Option("--month-first", help="It is in January.")] = False,
    decimal: Annotated[DecimalMark | None, typer.Option(help="The numbers' decimal mark.")] = None,
    date_column: Annotated[str | None, _name("The one that dates a row.")] = None,
    name_column: Annotated[list[str] | None, _name("One that names a row. Repeatable.")] = None,
    value_column: Annotated[list[str] | None, _name("One that holds a metric. Repeatable.")] = None,
    variant_column: Annotated[str | None, _name("The one that tells variants apart.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is read.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add results that were measured elsewhere to a repository's history.

    Points that are there already are left alone, so a file can be imported again.
    """
    from benchctl.history_files.options import ImportOptions
    from benchctl.history_files.read_file import read_history
    from benchctl.output import trends

    how = ImportOptions(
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
    # All are read first, so that one bad file leaves the history as it was.
    read = [read_history(_content(path), str(path), how) for path in files]
    records = [record for each in read for record in each.records]
    notes = list(dict.fromkeys(note for each in read for note in each.notes))
    for note in notes:
        say(Styled("Note: ", "yellow"), note, stderr=True)
    series = trends.series_of(records)
    counts = {"series": len(series), "points": len(records), "added": 0, "known": 0}
    for start in range(0, 0 if dry_run else len(records), _BATCH_RECORDS):
        client, batch = options.connect(ctx), records[start : start + _BATCH_RECORDS]
        stored = client.import_history(repository, batch)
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


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
