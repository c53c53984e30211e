"""Finds an XML document in an output and lists its elements. Entities are rejected."""

import re
from typing import NamedTuple
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from benchfleet_shared.readers.limits import MAX_DEPTH
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError


class XmlElement(NamedTuple):
    """An XML element without its text or its children."""

    tag: str
    attributes: dict[str, str]
    parent: "XmlElement | None"
    line: int


class _Collector:
    """The parser's target, which records each element as it opens."""

    def __init__(self, first_line: int) -> None:
        self.elements: list[XmlElement] = []
        self.parser = DefusedXMLParser(target=self)
        self._open: list[XmlElement] = []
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
        element = XmlElement(tag.rpartition("}")[2], attributes, parent, self.line)
        self.elements.append(element)
        self._open.append(element)

    def end(self, _: str) -> None:
        self._open.pop()
        if not self._open:
            raise _RootClosed


class _RootClosed(Exception):  # noqa: N818
    """Ends the parse early, so that log lines may follow the document."""


def root_pattern(*roots: str) -> re.Pattern[str]:
    """Returns a pattern for the start of a document that has one of these root elements."""
    preamble = r"(?>(?:<[?!][^<]{0,1000}+){0,20})"
    return re.compile(rf"^[ \t]*+({preamble}<(?:{'|'.join(roots)})[\s/>])", re.MULTILINE)


def xml_elements(text: str, start: re.Pattern[str]) -> list[XmlElement]:
    """Returns the elements in document order, or none if nothing matches `start`."""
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
