"""Finds an XML document in an output and lists its elements, without entities or deep nesting."""

import re
from typing import NamedTuple
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from benchfleet_shared.readers.faults import CUT_SHORT, ReadError
from benchfleet_shared.readers.limits import MAX_DEPTH


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    line: int


class _Collector:
    def __init__(self, first_line: int) -> None:
        self.elements: list[Element] = []
        self.parser = DefusedXMLParser(target=self)
        self._open: list[Element] = []
        self._first_line = first_line

    @property
    def line(self) -> int:
        line: int = self.parser.parser.CurrentLineNumber
        return self._first_line + line - 1

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) == MAX_DEPTH:
            problem = f"expected XML nested at most {MAX_DEPTH} deep"
            raise ReadError(f"line {self.line}", problem, "write a flatter report")
        parent = self._open[-1] if self._open else None
        element = Element(tag.rpartition("}")[2], attributes, parent, self.line)
        self.elements.append(element)
        self._open.append(element)

    def end(self, _: str) -> None:
        self._open.pop()
        if not self._open:
            raise _RootClosed


class _RootClosed(Exception):  # noqa: N818
    """Ends the parse early, so that log lines may follow the document."""


def opening(*roots: str) -> re.Pattern[str]:
    """Matches where a document with one of these root elements begins."""
    preamble = r"(?:<[?!][^<]{0,1000}+){0,20}+"
    return re.compile(rf"^[ \t]*+({preamble}<(?:{'|'.join(roots)})[\s/>])", re.MULTILINE)


def xml_elements(text: str, start: re.Pattern[str]) -> list[Element]:
    """In document order; none if no document begins like `start`."""
    if not (match := start.search(text)):
        return []
    collector = _Collector(text.count("\n", 0, match.start(1)) + 1)
    try:
        collector.parser.feed(text[match.start(1) :])
        collector.parser.close()
    except _RootClosed:
        pass
    except DefusedXmlException as error:
        problem = "expected XML without entity declarations"
        raise ReadError(f"line {collector.line}", problem, "remove its DOCTYPE") from error
    except ParseError as error:
        problem = f"expected well-formed XML ({ErrorString(error.code)})"
        raise ReadError(f"line {collector.line}", problem, CUT_SHORT) from error
    return collector.elements
