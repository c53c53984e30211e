"""`cargo bench` with libtest, and Criterion's `--output-format bencher`."""

import re

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.questions import same_name
from benchfleet_shared.readers.reader import (
    FormerName,
    KnownRepeats,
    ReaderOutput,
    text_reader,
    unread_line,
)
from benchfleet_shared.text.read_errors import cut_short

_TEST = re.compile(r"\s*+test (.+?) \.\.\.(?: |$)")
_BENCH = re.compile(rf"bench: *+({NUMBER}) (\w++)/iter \(\+/- [^)]*+\)(?: = ({NUMBER}) MB/s)?")
_TARGET = re.compile(r"\s*+Running .*[/\\]deps[/\\]([\w-]+)-[0-9a-f]{16}")


def read_libtest(document: Document, repeats: bool = False) -> ReaderOutput:
    """A name begins with its target, if cargo's own lines are among the output."""
    target = name = printed = ""
    first_names: dict[str, str] = {}
    seen: set[str] = set()
    for number, line in document.numbered_lines():
        # What a benchmark prints comes between its name and its outcome.
        if match := _TEST.match(line):
            printed = match[1].strip()
            name = f"{target}::{printed}" if target else printed
            line = line[match.end() :]
        elif match := _TARGET.match(line):
            target = match[1]
            seen = set()
        if name and (match := _BENCH.search(line)):
            if name in seen and not repeats:
                raise same_name(name, "add `2>&1` to the command, so that each has its target")
            seen.add(name)
            first_names.setdefault(printed, name)
            median, unit, rate = match.groups()
            yield measured(name, TIME, f"{unit}/iter", harness_number(median))
            if rate:
                yield measured(name, THROUGHPUT, "MB/s", harness_number(rate), primary=False)
        elif name and line.startswith(("FAILED", "error: bench failed")):
            yield failure(name)
        elif not line.startswith(("ok", "ignored", "test result:")):
            if document.ends_within(number) and (name or line.startswith("test ")):
                raise cut_short(number, "`test NAME ... bench: N ns/iter (+/- N)`")
            if line.startswith("bench:"):
                yield unread_line(number, document.lines[number - 1])
            continue
        name = ""
    if target:
        yield KnownRepeats()  # A name that came twice is from two runs of one target.
    yield from (FormerName(*names) for names in first_names.items() if names[0] != names[1])


_LIBTEST = text_reader("the output of `cargo bench`", " ... ", _TEST, read_libtest)
READERS = (_LIBTEST._replace(read=lambda text, options: read_libtest(text, options.repeats)),)
