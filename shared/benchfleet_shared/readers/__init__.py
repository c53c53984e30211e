"""Reads the results that benchmarks already print.

An idle agent imports this package, so the readers and their libraries load on first use.
"""

from collections.abc import Sequence

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.limits import MAX_BYTES
from benchfleet_shared.readers.model import Measurement, Results, ResultsError

__all__ = [
    "MAX_BYTES",
    "Measurement",
    "ReaderOptions",
    "Results",
    "ResultsError",
    "merge_results",
    "read_results",
]


def read_results(data: bytes, options: ReaderOptions, source: str) -> Results:
    """Returns the benchmarks in `data`. Raises a ResultsError that begins with `source`."""
    from benchfleet_shared.readers import pipeline

    return pipeline.read(data, options, source)


def merge_results(parts: Sequence[Results]) -> Results:
    """Merges several files. A repeated benchmark gains samples, and counts of tests add up."""
    from benchfleet_shared.readers import pipeline

    return pipeline.merge(parts)
