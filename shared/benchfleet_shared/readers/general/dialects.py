"""The ways in which a line of a table splits into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.numbers import FAILED, is_unit, is_value, split_quantity

_MAX_COLUMNS = 200
_MAX_LINES_IN_A_CELL = 10
_MAY_HOLD_A_VALUE = re.compile("|".join([r"\d", *map(re.escape, sorted(FAILED))]), re.IGNORECASE)
_ALIGNED_THOUSANDS = re.compile(r"[^\s,]  ++\d++,\d")
_NOT_A_HEADING = re.compile(r'[{}"]|: |^.{80}|^(?:\S++ ){6}|^n/a$', re.IGNORECASE)


class Header(NamedTuple):
    cells: list[str]
    line: int
    spans: tuple[tuple[int, int], ...] = ()
    """Where each cell begins and ends, in an aligned table."""
    padded: bool = False


class Dialect(Protocol):
    marks: str
    """The text has no table of this dialect unless it has one of these characters."""
    remedy: str

    def lines(self, document: Document) -> Iterable[tuple[int, str]]: ...

    def headers(self, line: str, number: int) -> list[Header]:
        """Each way of reading the line as a header, the likeliest last."""

    def may_be_row(self, line: str) -> bool:
        """A quick look that rules out most log lines."""

    def row(self, line: str, header: Header) -> list[str] | None:
        """As many cells as the header has, or None."""

    def is_broken_row(self, line: str, header: Header) -> bool:
        """For a line that does not fit: whether it is a row all the same, and no log line."""

    def may_begin_row(self, line: str) -> bool: ...

    def is_deliberate(self, header: Header) -> bool:
        """Whether the header is laid out as one, unlike a sentence."""


def _is_header(cells: list[str]) -> bool:
    named = list(filter(None, cells))
    if not max(2, len(cells) / 2) <= len(named) <= _MAX_COLUMNS:
        return False
    return not any(_is_plain_number(cell) or _NOT_A_HEADING.search(cell) for cell in named)


def _is_plain_number(cell: str) -> bool:
    return split_quantity(cell) == (cell, "")


class Delimited:
    """CSV and its kin."""

    def __init__(self, marks: str) -> None:
        self.marks = marks
        self._mark = re.compile(f"[{marks}]")
        self.remedy = f"quote a cell that holds {marks[0]!r}"

    def lines(self, document: Document) -> Iterator[tuple[int, str]]:
        """A quoted cell may run over several lines."""
        lines = document.numbered_lines()
        for number, line in lines:
            if line.count('"') % 2 and f'{self.marks}"' in f"{self.marks}{line}":
                following = document.lines[number : number + _MAX_LINES_IN_A_CELL]
                count = next((n for n, more in enumerate(following, 1) if more.count('"') % 2), 0)
                line = " ".join([line, *(more for _, more in islice(lines, count))])
            yield number, line

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            return list(map(str.strip, line.split(self.marks)))
        cells = next(csv.reader([line], delimiter=self.marks, skipinitialspace=True))
        return list(map(str.strip, cells))

    def headers(self, line: str, number: int) -> list[Header]:
        cells = self.split(line)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            cells[0] = cells[0].removeprefix("# ")
        return [Header(cells, number)] if _is_header(cells) else []

    def may_be_row(self, line: str) -> bool:
        return self._mark.search(line) is not None and _MAY_HOLD_A_VALUE.search(line) is not None

    def row(self, line: str, header: Header) -> list[str] | None:
        if self.marks == "," and _ALIGNED_THOUSANDS.search(line):
            return None
        cells, width = self.split(line), len(header.cells)
        if len(cells) == width:
            return cells
        if len(cells) > width:
            return None if any(cells[width:]) else cells[:width]
        # Empty cells at the end of a TSV line went with its trailing space.
        short = len(cells) > 1 and (self.marks == "\t" or cells[-1].lower() in FAILED)
        return cells + [""] * (width - len(cells)) if short else None

    def is_broken_row(self, line: str, header: Header) -> bool:
        return any(map(_is_plain_number, self.split(line)[1:]))

    def may_begin_row(self, line: str) -> bool:
        return self.marks in line or " " not in line

    def is_deliberate(self, header: Header) -> bool:
        return True


class Ruled(Delimited):
    """Markdown and box-drawn tables."""

    _BAR = re.compile(r"(?<!\\)[|│┃║]")
    _EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")

    def lines(self, document: Document) -> Iterator[tuple[int, str]]:
        return document.numbered_lines()

    def split(self, line: str) -> list[str]:
        cells = list(map(str.strip, self._BAR.split(line)))
        if len(cells) > 2 and not cells[0]:
            cells = cells[1:] if cells[-1] else cells[1:-1]
        if "*" in line or "`" in line or "\\" in line:
            return [self._EMPHASIS.sub(r"\2", cell).replace("\\|", "|") for cell in cells]
        return cells

    def row(self, line: str, header: Header) -> list[str] | None:
        # A row that opens with a bar and does not close with one has lost its end.
        is_open = line.lstrip()[0] in self.marks and line[-1] not in self.marks
        return None if is_open else super().row(line, header)

    def may_begin_row(self, line: str) -> bool:
        return self._mark.search(line) is not None


class Aligned:
    """Columns set apart by spaces. A cell may hold single spaces, or be blank."""

    marks = " "
    remedy = "put two spaces between columns"

    _NO_HEADER = re.compile(r"[|│┃║]|(?::|\.\.\.)$")
    _BARE_NUMBER = re.compile(r"(?<!\S)[\d.]++(?!\S)")
    _PHRASE = re.compile(r"\S++(?: \S++)*+")
    _HEADING = re.compile(r"\S++(?:(?<![)\]]) \S++)*+")
    _WORD = re.compile(r"\S++(?: [(\[][^()\[\]]*+[)\]](?!\S))?")

    def lines(self, document: Document) -> Iterator[tuple[int, str]]:
        return ((number, line.expandtabs()) for number, line in document.numbered_lines())

    def headers(self, line: str, number: int) -> list[Header]:
        padded = "  " in line.strip()
        if self._NO_HEADER.search(line) or (not padded and self._BARE_NUMBER.search(line)):
            return []
        found: list[Header] = []
        for pattern in (self._WORD, self._HEADING, self._PHRASE):
            matches = list(islice(pattern.finditer(line), _MAX_COLUMNS + 1))
            spans = tuple(match.span() for match in matches)
            header = Header([match[0] for match in matches], number, spans, padded)
            if header not in found and _is_header(header.cells):
                found.append(header)
        return found

    def may_be_row(self, line: str) -> bool:
        if "  " in line:
            return _MAY_HOLD_A_VALUE.search(line) is not None
        last = line.rpartition(" ")[2]
        return is_value(last) or is_unit(last) or last.endswith(")")

    def row(self, line: str, header: Header) -> list[str] | None:
        width = len(header.cells)
        phrases: list[str] = self._PHRASE.findall(line)
        left_of_header = line[: header.spans[0][0]].lstrip()
        if len(phrases) == width + 1 and left_of_header.startswith(f"{phrases[0]} "):
            return phrases[1:]  # The unnamed index that pandas prints.
        if len(phrases) == 2 and phrases[1].lower() in FAILED:
            return phrases + [""] * (width - 2)
        if len(phrases) == width and not any(map(self._is_run_together, phrases[1:])):
            return phrases
        if len(phrases) == 1 and header.padded and len(line) < header.spans[-1][1]:
            return None  # Only a name that overflows its column leaves a row without padding.
        words = self._words(line)
        text = next((n for n, word in enumerate(words) if n and is_value(word)), len(words))
        ends_in_values = all(map(is_value, words[text:]))
        # With no padding to go by, a row must not look like a sentence with a number in it.
        if len(words) == width and (len(phrases) > 1 or (ends_in_values and 2 * text <= width + 1)):
            return words
        if len(phrases) > 1 and ends_in_values and len(words) - text == width - 1:
            return [" ".join(words[:text]), *words[text:]]
        return self._by_position(line, header) if 1 < len(phrases) < width else None

    def _is_run_together(self, phrase: str) -> bool:
        return " " in phrase and all(map(split_quantity, phrase.split()))

    def _words(self, line: str) -> list[str]:
        """A unit, a margin or a remark in brackets stays with the number before it."""
        words: list[str] = []
        for word in self._WORD.findall(line):
            follows = is_unit(word) or word == "±" or (words and words[-1].endswith("±"))
            if follows and len(words) > 1 and words[-1][0].isdigit():
                words[-1] += f" {word}"
            else:
                words.append(word)
        return words

    def _by_position(self, line: str, header: Header) -> list[str] | None:
        """For a row with blank cells: each of the others stands under one heading of its own."""
        cells = [""] * len(header.cells)
        for match in self._PHRASE.finditer(line):
            start, end = match.span()
            above = [n for n, span in enumerate(header.spans) if span[0] < end and start < span[1]]
            if len(above) != 1 or cells[above[0]]:
                return None
            cells[above[0]] = match[0]
        return cells

    def is_broken_row(self, line: str, header: Header) -> bool:
        values = self._words(line)[1:]
        numbers = sum(split_quantity(word) is not None for word in values)
        mostly_numbers = 0 < numbers == len(values) or numbers > max(len(header.cells) / 2, 1)
        return mostly_numbers and ("  " in line.strip() or not header.padded)

    def may_begin_row(self, line: str) -> bool:
        return "  " in line.strip() or " " not in line.strip()

    def is_deliberate(self, header: Header) -> bool:
        return header.padded


RULED = Ruled("|│┃║")
DIALECTS: tuple[Dialect, ...] = (
    RULED,
    Delimited("\t"),
    Delimited(";"),
    Delimited(","),
    Aligned(),
)
