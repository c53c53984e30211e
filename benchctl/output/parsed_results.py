"""Shows what a reader made of some output, or the question that it has."""

import shlex

from benchctl.output.terminal import print_table, say
from benchfleet_shared.readers import Measurement, Results, ResultsError
from benchfleet_shared.readers.model import Answer
from benchfleet_shared.readers.questions import key_lines
from benchfleet_shared.text.quantities import format_value, plural

_MAX_ROWS = 2_000
_MAX_COLUMNS = 60
_FLAGS = {"metrics": "metric"}


def results_json(results: Results) -> dict[str, object]:
    return {
        "format": results.format,
        "benchmarks": [found._asdict() for found in results.measurements],
        "notes": results.notes,
        "warnings": results.warnings,
        "columns": [column._asdict() for column in results.columns],
    }


def print_results(results: Results) -> None:
    """Print the measurements, and on standard error how they were read."""
    headers = ("Benchmark", "Metric", "Value", "Samples", "Better", "Judged")
    print_table(headers, map(_row, results.measurements[:_MAX_ROWS]), right=(2, 3))
    if (more := len(results.measurements) - _MAX_ROWS) > 0:
        say(f"{plural(more, 'more row')} not shown; --json prints them all.", stderr=True)
    count = len({found.name for found in results.measurements})
    say(f"{plural(count, 'benchmark')}, read as {results.format}.", stderr=True)
    for column, use, reason in results.columns[:_MAX_COLUMNS]:
        say(f"  {column or '(no heading)'}: {use} ({reason})", stderr=True)
    for note in results.notes:
        say(f"{'Warning' if note in results.warnings else 'Note'}: {note}.", stderr=True)
    if any(found.primary and not found.better for found in results.measurements):
        say("A metric with no direction is not judged; give it one with --better.", stderr=True)


def add_answers(error: ResultsError) -> None:
    """Follow a question with each answer's flags, and its lines for the suite file."""
    for answer in error.answers:
        advice = f"{answer.when.capitalize()}, pass {_flags(answer)}, and add this to the suite:"
        for line in ("", advice, "    results:", *(f"      {key}" for key in key_lines(answer))):
            error.add_note(line)


def _flags(answer: Answer) -> str:
    words = []
    for key, value in answer.keys.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [f"--{_FLAGS.get(key, key)}", *([] if each is True else [str(each)])]
    return shlex.join(words)


def _row(found: Measurement) -> tuple[str, ...]:
    value = "failed" if found.value is None else format_value(found.value, found.unit)
    samples = f"{len(found.samples):,}" if found.samples else ""
    better = found.better or "unknown"
    return found.name, found.metric, value, samples, better, _judged(found)


def _judged(found: Measurement) -> str:
    if not found.better:
        return "no"
    if found.exact:
        return "exact"
    return "yes" if found.primary else "no"
