"""Reads a file with the readers that a run uses."""

from dataclasses import replace
from typing import NamedTuple

from benchctl.history_files.asv_files import AsvRun, describe_run
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.origins import Origin, check_flags_fit, find_origin
from benchctl.history_files.path_facts import full_path
from benchctl.history_files.runs import split_runs
from benchfleet_shared.model.reader_options import MetricOptions
from benchfleet_shared.readers import ReaderOptions, Results, read_results
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.formats import GENERAL, HARNESSES, readers_of
from benchfleet_shared.text.read_errors import ReadError

_UNNAMED = "benchmark"
"""What the general readers call a benchmark that no column names."""


class HarnessRun(NamedTuple):
    """The results of one run, and what is known about it."""

    source: str
    results: Results
    origin: Origin
    asv: AsvRun | None


def harness_of(document: Document) -> str | None:
    """Returns the format of the harness that wrote the document, if one did."""
    return next(
        (name for name in HARNESSES if any(e.recognises(document) for e in readers_of(name))), None
    )


def read_runs(
    data: bytes, document: Document, harness: str | None, options: ImportOptions
) -> list[HarnessRun]:
    source = document.source
    reading = _reader_options(harness, options)
    runs = split_runs(document, options)
    commits = {run.facts.commit.text for run in runs if run.facts.commit}
    check_flags_fit(len(commits), len({run.facts.date for run in runs}), options)
    read = []
    for text, facts, is_selected in runs:
        own = replace(reading, rows="@") if is_selected else reading
        results = read_results(data if text is None else text.encode(), own, source)
        asv = None
        if results.format == "asv":
            values = (document if text is None else Document(text)).json.values
            content = next((each for each in values if isinstance(each, dict)), {})
            asv = describe_run(content, full_path(source).parent)
        origin = find_origin(facts, source, options)
        read.append(HarnessRun(source, _with_name(results, options.benchmark), origin, asv))
    return read


def _reader_options(harness: str | None, options: ImportOptions) -> ReaderOptions:
    reading = ReaderOptions(
        format=options.format,
        better=options.better,
        repeats=bool(options.repeats),
        pattern=options.pattern,
        rows=options.rows,
        name=options.name,
        metrics=options.metrics,
    )
    # The flags for tables may be meant for another file, and would turn a harness's reader off.
    if harness or options.format not in (None, *GENERAL):
        return reading
    if options.date_column:
        problem = "--date-column applies only to plain CSV and JSON"
        remedy = "use --name-column and --value-column with it, or give --date in its place"
        raise ReadError("", problem, remedy)
    if options.variant_column:
        problem = "--variant-column applies only to a table with dates"
        raise ReadError("", problem, "make the column part of the name, with --name")
    return replace(
        reading,
        name=options.name or options.name_columns,
        metrics=options.metrics or tuple(map(MetricOptions, options.value_columns)),
        unit=options.unit,
        decimal=options.decimal,
    )


def _with_name(results: Results, name: str | None) -> Results:
    if not name or results.format not in GENERAL:
        return results
    named = (e._replace(name=name) if e.name == _UNNAMED else e for e in results.measurements)
    return replace(results, measurements=tuple(named))
