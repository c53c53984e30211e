"""Turns what the readers found into the values that a run would store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from benchctl.history_files.asv_files import AsvBenchmark, read_benchmarks, without_parameters
from benchctl.history_files.asv_versions import VERSION, short_version, with_old_versions_apart
from benchctl.history_files.flag_errors import in_terms_of_flags
from benchctl.history_files.harness_file import HarnessRun
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.origins import describe_origins
from benchctl.history_files.path_facts import full_path
from benchctl.history_files.records import (
    FileContents,
    ImportedValue,
    PointContext,
    SeriesKey,
    SeriesTraits,
)
from benchfleet_shared.errors import InputError
from benchfleet_shared.readers import Measurement, Results, ResultsError, merge_results
from benchfleet_shared.readers.formats import GENERAL
from benchfleet_shared.readers.measurements import user_unit
from benchfleet_shared.stats.summary import round_value
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import quote_all
from benchfleet_shared.text.sanitize import one_line

_MAX_READER_NOTES = 10
_MAX_FILES = 5


def values_of_runs(runs: Sequence[HarnessRun], options: ImportOptions) -> FileContents:
    """Files of one commit, time and machine are merged, as a run merges its files."""
    benchmarks_beside = cache(read_benchmarks)
    together = defaultdict(list)
    for run in runs:
        together[run.origin[:2], run.asv and run.asv.hardware].append(run)
    values: list[ImportedValue] = []
    failures: list[tuple[str, str]] = []
    versions: dict[str, str] = {}
    for parts in together.values():
        first = parts[0]
        results = _merged(parts)
        failed = {each.name for each in results.measurements if each.failed}
        failures += [(name, first.source) for name in sorted(failed)]
        listed = benchmarks_beside(full_path(first.source).parent) if first.asv else {}
        versions |= {name: short_version(e.version) for name, e in listed.items() if e.version}
        working = [each for each in results.measurements if each.name not in failed]
        values += _values(first, working, listed, options)
    notes = [*_origin_notes(runs), *_reader_notes(runs)]
    if failures:
        names = quote_all(list(dict.fromkeys(name for name, _ in failures)))
        notes.append(
            f"No point is made for {plural(len(failures), 'result')} that failed,"
            f" first in {failures[0][1]}: {names}."
        )
    return FileContents(with_old_versions_apart(values, versions, notes), notes)


def _merged(parts: Sequence[HarnessRun]) -> Results:
    try:
        return merge_results([part.results for part in parts])
    except ResultsError as error:
        sources = ", ".join(part.source for part in parts[:_MAX_FILES])
        sources += ", …" if len(parts) > _MAX_FILES else ""
        problem = in_terms_of_flags(error).partition(": ")[2]
        raise InputError(one_line(f"{sources} have one commit and date, and {problem}")) from error


def _values(
    run: HarnessRun,
    measurements: Sequence[Measurement],
    listed: Mapping[str, AsvBenchmark],
    options: ImportOptions,
) -> Iterator[ImportedValue]:
    @cache
    def context(version: str) -> PointContext:
        facts = (run.asv.environment if run.asv else {}) | ({VERSION: version} if version else {})
        environment = tuple(sorted(facts.items()))
        return PointContext(run.origin.nanoseconds, run.origin.commit, environment=environment)

    hardware = run.asv.hardware if run.asv else ""
    versions = run.asv.versions if run.asv else {}
    flagged_unit = None if run.results.format in GENERAL else options.unit
    for each in measurements:
        key = without_parameters(each.name)
        value, unit, better = round_value(each, options.summary), each.unit, each.better
        given = listed.get(key, AsvBenchmark()).unit or flagged_unit
        if given and each.primary and not unit:
            parsed = user_unit(given, options.better)
            value, unit, better = parsed.convert(value), parsed.name, parsed.better or better
        yield ImportedValue(
            SeriesKey(benchmark=each.name, metric=each.metric, unit=unit, hardware=hardware),
            context(short_version(versions.get(key, ""))),
            value,
            (value,),
            SeriesTraits(better, each.primary, each.exact),
        )


def _origin_notes(runs: Sequence[HarnessRun]) -> Iterator[str]:
    alike = defaultdict(list)
    for run in runs:
        alike[run.results.format, run.origin.commit_place, run.origin.date_place].append(run)
    for (format_id, *_), own in alike.items():
        yield describe_origins(format_id, {e.source for e in own}, [e.origin for e in own])


def _reader_notes(runs: Sequence[HarnessRun]) -> Iterator[str]:
    first_in = {note: run.source for run in reversed(runs) for note in run.results.notes}
    warnings = {note for run in runs for note in run.results.warnings}
    ordered = sorted(first_in, key=lambda note: note not in warnings)
    yield from (f"{first_in[note]}: {note}." for note in ordered[:_MAX_READER_NOTES])
    if (more := len(ordered) - _MAX_READER_NOTES) > 0:
        yield f"{plural(more, 'more note')} not shown; `benchctl parse` prints those of a file."
