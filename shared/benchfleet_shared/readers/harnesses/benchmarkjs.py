"""Benchmark.js: what `String(event.target)` prints."""

import re

from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import ReaderOutput, text_reader
from benchfleet_shared.text.read_errors import cut_short

_RESULT = re.compile(rf"(.+) x ({NUMBER}) ops/sec(?!\w)")
# A benchmark that threw prints its error's enumerable properties, which are mostly none.
_THREW = re.compile(r"(\S.*?): $")
_PARTIAL_RESULT = re.compile(r" x(?: [\d,.]*+(?: [opsec/]*+)?)?$")


def _read(document: Document) -> ReaderOutput:
    unstripped = document.text.split("\n")
    for number, line in document.numbered_lines():
        if match := _RESULT.match(line):
            yield measured(match[1].strip(), THROUGHPUT, "ops/s", harness_number(match[2]))
        elif document.ends_within(number) and _PARTIAL_RESULT.search(line):
            raise cut_short(number, "`NAME x N ops/sec`")
        elif line.endswith(":") and (match := _THREW.match(unstripped[number - 1])):
            # A heading can end with a colon too, so a failure must be next to a result.
            neighbours = document.lines[max(number - 2, 0) : number + 1]
            if all(neighbours) and any(map(_RESULT.match, neighbours)):
                yield failure(match[1], THROUGHPUT, "ops/s")


READERS = (text_reader("lines like `NAME x N ops/sec`", " ops/sec", _RESULT, _read),)
