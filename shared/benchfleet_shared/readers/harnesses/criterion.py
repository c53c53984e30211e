"""Criterion.rs: what `cargo bench` prints."""

import re

from benchfleet_shared.model.samples import CPU_TIME, OTHER_THREADS, TIME
from benchfleet_shared.model.units import OPS_PER_SECOND, Unit, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses.cargo import read_libtest
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import ReaderOutput, text_reader
from benchfleet_shared.text.read_errors import ReadError, cut_short

# The same labels come under `change:` with percentages, which these figures do not match.
_FIGURE = rf"{NUMBER} ++[^\s\]%]++"
_INTERVAL = re.compile(
    rf"(time|thrpt): ++\[ *+{_FIGURE} ++({NUMBER}) ++([^\s\]%]++) ++{_FIGURE} *+\]"
)
_SIGNATURE = re.compile(rf".*?{_INTERVAL.pattern}")
_STARTED = re.compile(r"Benchmarking (.+?)(?:: (?:Warming up|Collecting|Analyzing).*)?$")
# Added in lockstep mode, by hooks/criterion/cpu_clock.c.
_CPU_USE = re.compile(r"benchfleet: (\d{1,7}) ppm on (the core|other threads)$")
_ELEMENTS = {"elem/s": 1.0, "Kelem/s": 1e3, "Melem/s": 1e6, "Gelem/s": 1e9}
_BITS = {"b/s": 1 / 8, "Kb/s": 1e3 / 8, "Mb/s": 1e6 / 8, "Gb/s": 1e9 / 8}


def _read(document: Document) -> ReaderOutput:
    # One `cargo bench` runs a workspace's libtest benchmarks too.
    if " ... bench:" in document.text:
        yield from read_libtest(document)
    name = above = started = ""
    time: tuple[str, float] | None = None
    for number, line in document.numbered_lines():
        if match := _INTERVAL.search(line):
            label, estimate, unit = match.groups()
            if label == "time":
                name = line[: match.start()].strip() or started or above
                started = ""
                if not name:
                    problem = "expected a benchmark's name on or above this line"
                    raise ReadError(f"line {number}", problem, "keep all of Criterion's output")
                time = unit, harness_number(estimate)
                yield measured(name, TIME, *time)
            elif name:
                rate = harness_number(estimate)
                yield measured(name, THROUGHPUT, _rate_unit(unit), rate, primary=False)
        elif document.ends_within(number) and (
            started or re.search(r"(time|thrpt):[^\]]*+$", line)
        ):
            raise cut_short(number, "`time: [low estimate high]`")
        elif time and (match := _CPU_USE.match(line)):
            share = int(match[1]) / 1e6
            if match[2] == "the core":
                yield measured(name, CPU_TIME, time[0], time[1] * share, primary=False)
            else:
                yield measured(name, OTHER_THREADS, "", share, primary=False)
        elif match := _STARTED.match(line):
            started = match[1]
        elif started and " panicked at " in line:
            yield failure(started)
            started = ""
        elif line:
            above = line.strip()


def _rate_unit(text: str) -> Unit:
    """Converts multiples such as `Kelem/s`, since base and head may print different ones."""
    if text in _ELEMENTS:
        return parse_unit(OPS_PER_SECOND)._replace(multiplier=_ELEMENTS[text])
    if text in _BITS:
        return parse_unit("B/s")._replace(multiplier=_BITS[text])
    return parse_unit(text)


_EXPECTS = "Criterion's `time: [low estimate high]` lines"
READERS = (
    text_reader(_EXPECTS, "time: ", _SIGNATURE, _read),
    text_reader(_EXPECTS, ": Warming up for ", _STARTED, _read),
)
