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
    """The benchmarks in `data`, or a ResultsError whose message begins with `source`."""
    from benchfleet_shared.readers import pipeline

    return pipeline.read(data, options, source)


def merge_results(parts: Sequence[Results]) -> Results:
    """Several files as one: the same benchmark in two is more samples, and test counts add up."""
    from benchfleet_shared.readers import pipeline

    return pipeline.merge(parts)
