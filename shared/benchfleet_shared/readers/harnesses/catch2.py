"""Catch2, versions 2 and 3: the console and XML reporters."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import Reader, ReaderOutput, text_reader
from benchfleet_shared.readers.xml_scan import XmlElement, root_pattern, xml_elements
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError, cut_short, quote

_HEADER = re.compile(r"\s*benchmark name +samples +iterations +(mean$)?")
_WORDS = r"((?:\S++ ++)*?)"
_DURATION = rf"(-?{NUMBER}) ([mnuµμ]?s|m)"
_COUNTS = re.compile(rf" *+{_WORDS}\d++ ++\d++ ++{_DURATION}")
_ESTIMATES = re.compile(rf" *+{_WORDS}{_DURATION} ++{_DURATION} ++{_DURATION}")
_FAILURE = re.compile(r"(.*?)(?:\d++ ++\d++ ++\S++ \w++ *+)?Benchmark failed \(")
_ASSERTION = re.compile(r".*[:(]\d+\)?: (?:FAILED|PASSED|SKIPPED|warning|info):")
_RULE = "-" * 20
_XML = root_pattern("Catch2TestRun", "Catch")


class _Block(NamedTuple):
    """The lines of one benchmark, up to a blank one."""

    scope: str
    analysed: bool
    lines: list[tuple[int, str]]


def _read_console(document: Document) -> ReaderOutput:
    for block in _blocks(document):
        yield from _benchmarks(block, document)


def _blocks(document: Document) -> Iterator[_Block]:
    scope = ""
    analysed = True
    in_table = False
    since_rule: list[str] = []
    title: list[str] = []
    lines: list[tuple[int, str]] = []
    for number, line in document.numbered_lines():
        is_rule = line.startswith(_RULE)
        if lines and (is_rule or not line):
            yield _Block(scope, analysed, lines)
            lines = []
        if is_rule:
            # A test case's title stands between two rules, and a row of dots follows.
            in_table = bool(header := next(filter(None, map(_HEADER.match, since_rule[-3:])), None))
            analysed = not (header and header[1])
            title = since_rule
            since_rule = []
        elif line.startswith("." * 20):
            scope = _scope(title)
        elif line:
            since_rule.append(line)
            if line.startswith("=" * 20) or _HEADER.match(line) or _ASSERTION.match(line):
                in_table = False
            elif in_table:
                lines.append((number, line))
    if lines:
        yield _Block(scope, analysed, lines)


def _scope(title: list[str]) -> str:
    """Sections are indented; any other line continues the test case's name."""
    return "".join(f"{'/' if line[0] == ' ' else ' '}{line.strip()}" for line in title).strip("/ ")


def _benchmarks(block: _Block, document: Document) -> Iterator[Measurement]:
    """A long name wraps in the first column, above the counts or beside the estimates."""
    above: list[str] = []
    words: list[str] = []
    counts_line = 0
    mean = None
    for number, line in block.lines:
        if match := _ESTIMATES.fullmatch(line):
            words.append(match[1])
            mean = mean or (match if counts_line else None)
        elif "Benchmark failed (" in line and (match := _FAILURE.match(line)):
            yield failure(_name(block.scope, [*above, match[1]]))
            break
        elif match := _COUNTS.fullmatch(line):
            if mean:
                yield _time(block.scope, words, mean)
            words = [*above, match[1]]
            above = []
            counts_line = number
            mean = None if block.analysed else match
        elif document.ends_within(number):
            raise cut_short(number, "the rest of a benchmark's row")
        else:
            above.append(line)
    if mean:
        yield _time(block.scope, words, mean)
    elif counts_line:
        raise ReadError(f"line {counts_line}", "expected the mean on the next line", CUT_SHORT)


def _time(scope: str, words: list[str], mean: re.Match[str]) -> Measurement:
    unit = "min" if mean[3] == "m" else mean[3]
    return measured(_name(scope, words), TIME, unit, harness_number(mean[2]))


def _name(scope: str, words: list[str]) -> str:
    pieces = list(filter(None, map(str.strip, words)))
    # Catch2 adds a hyphen where it has to break a word.
    name = "".join(piece[:-1] if piece[-1] == "-" else f"{piece} " for piece in pieces[:-1])
    name += "".join(pieces[-1:])
    return f"{scope}/{name}" if scope else name


def _recognises_xml(document: Document) -> bool:
    return document.mentions("<Catch") and _XML.search(document.text) is not None


def _read_xml(document: Document, _: ReaderOptions) -> ReaderOutput:
    for element in xml_elements(document.text, _XML):
        if not element.parent or element.parent.tag != "BenchmarkResults":
            continue
        if element.tag == "failed":
            yield failure(_path(element.parent))
        elif element.tag == "mean":
            yield measured(_path(element.parent), TIME, "ns", _value(element))


def _path(element: XmlElement) -> str:
    name = element.attributes.get("name", "")
    parent = element.parent
    return f"{_path(parent)}/{name}" if parent and parent.tag in ("TestCase", "Section") else name


def _value(element: XmlElement) -> float:
    text = element.attributes.get("value", "")
    try:
        return float(text)
    except ValueError as error:
        problem = f"expected a number as the mean's value, found {quote(text)}"
        raise ReadError(f"line {element.line}", problem, CUT_SHORT) from error


READERS = (
    text_reader("Catch2's table of benchmarks", "benchmark name", _HEADER, _read_console),
    Reader("BenchmarkResults in Catch2's XML", _recognises_xml, _read_xml),
)
