"""`cargo bench` with libtest, and Criterion's `--output-format bencher`."""

import re

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import ReaderOutput, text_reader
from benchfleet_shared.text.read_errors import cut_short

_TEST = re.compile(r"\s*+test (.+?) \.\.\.(?: |$)")
_BENCH = re.compile(rf"bench: *+({NUMBER}) (\w++)/iter \(\+/- [^)]*+\)(?: = ({NUMBER}) MB/s)?")
_TARGET = re.compile(r"\s*+Running .*[/\\]deps[/\\]([\w-]+)-[0-9a-f]{16}")


def read_libtest(document: Document) -> ReaderOutput:
    target = name = ""
    owners: dict[str, str] = {}
    for number, line in document.numbered_lines():
        # What a benchmark prints comes between its name and its outcome.
        if match := _TEST.match(line):
            name = match[1].strip()
            line = line[match.end() :]
            if owners.setdefault(name, target) != target:
                name = f"{target}::{name}"
        elif match := _TARGET.match(line):
            target = match[1]
        if name and (match := _BENCH.search(line)):
            median, unit, rate = match.groups()
            yield measured(name, TIME, f"{unit}/iter", harness_number(median))
            if rate:
                yield measured(name, THROUGHPUT, "MB/s", harness_number(rate), primary=False)
        elif name and line.startswith(("FAILED", "error: bench failed")):
            yield failure(name)
        elif not line.startswith(("ok", "ignored", "test result:")):
            if document.ends_within(number) and (name or line.startswith("test ")):
                raise cut_short(number, "`test NAME ... bench: N ns/iter (+/- N)`")
            continue
        name = ""


READERS = (text_reader("the output of `cargo bench`", " ... ", _TEST, read_libtest),)
