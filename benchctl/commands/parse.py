"""`benchctl parse`."""

import gc
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.option_groups import with_option_groups
from benchctl.commands.reader_options import ReaderFlags
from benchctl.history_files.folders import find_result_files
from benchctl.output.parsed_results import add_answers, print_results, results_json
from benchctl.output.terminal import print_json
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers import MAX_BYTES, Results, ResultsError, merge_results, read_results
from benchfleet_shared.readers.formats import FORMATS


@with_option_groups
def parse(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Files or folders of results. Use - for standard input."
        ),
    ],
    flags: ReaderFlags,
    format_id: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="ID",
            help=f"The format, which is detected by default: {', '.join(sorted(FORMATS))}.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the results that benchfleet reads from a benchmark's output, and how it read them.

    The options match the keys under a suite's `results`. Except for --format, --better, --repeats
    and --json, they apply only to the formats table, regex and json. Several files are merged.
    """
    gc.disable()  # Results hold no cycles, and a large file makes millions of objects.
    options = flags.options(format_id)
    found = find_result_files(files)
    try:
        results = merge_results([_read(file, options) for file in found.files])
    except ResultsError as error:
        add_answers(error)
        raise
    results = replace(results, notes=(*found.notes, *results.notes))
    if as_json:
        print_json(results_json(results))
    else:
        print_results(results)


def _read(file: str, options: ReaderOptions) -> Results:
    # Reading one byte more than the limit is enough to show that a file is too large.
    if file == "-":
        return read_results(sys.stdin.buffer.read(MAX_BYTES + 1), options, "standard input")
    try:
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; give the path of a file of results") from error
    return read_results(data, options, file)
