"""Short ways to read a text and look at what came of it."""

import json
from textwrap import dedent

import pytest

from benchfleet_shared.readers import ReaderOptions, ResultsError, read_results


def read(content, **options):
    """`content` is bytes, text to dedent, or a value to write as JSON."""
    if isinstance(content, str):
        content = dedent(content).removeprefix("\n").encode()
    elif not isinstance(content, bytes):
        content = json.dumps(content).encode()
    return read_results(content, ReaderOptions(**options), "out.txt")


def by_key(results):
    return {(found.name, found.metric): found for found in results.measurements}


def primary(results):
    """The value of each benchmark's first metric; None if it failed."""
    values = {}
    for found in results.measurements:
        values.setdefault(found.name, found.value)
    return values


def metrics(results):
    """The first benchmark's metrics, in order."""
    name = results.measurements[0].name
    return {m.metric: (m.value, m.unit, m.better) for m in results.measurements if m.name == name}


def refusal(content, **options):
    with pytest.raises(ResultsError) as caught:
        read(content, **options)
    message = str(caught.value)
    assert "\n" not in message
    return message
