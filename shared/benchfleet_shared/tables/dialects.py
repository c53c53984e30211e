"""Splits lines into cells, for each way of laying out a table."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Protocol

from benchfleet_shared.tables.numbers import FAILED, is_unit, is_value, split_quantity
from benchfleet_shared.text.lines import TextLines

if TYPE_CHECKING:
    from _csv import Reader as CsvReader

_MAX_COLUMNS = 200
_MAX_LINES_IN_A_CELL = 10
_MAY_HOLD_A_VALUE = re.compile("|".join([r"\d", *map(re.escape, sorted(FAILED))]), re.IGNORECASE)
_ALIGNED_THOUSANDS = re.compile(r"[^\s,]  ++\d++,\d")
_NOT_A_HEADING = re.compile(
    r'[{}"]|: |^.{80}|^(?:\S++ ){6}|^n/a$|^\d++\.\d|\d±|^[-=]{3}|\):$', re.IGNORECASE
)


class HeaderLine(NamedTuple):
    """A line that may be a table's header, split into cells."""

    cells: list[str]
    line: int
    spans: tuple[tuple[int, int], ...] = ()
    """Where each cell begins and ends, in an aligned table."""
    padded: bool = False
    """Whether it has two spaces in a row, in an aligned table."""


class Dialect(Protocol):
    """One way of laying out a table in text."""

    delimiters: str
    """The characters that can separate cells."""
    remedy: str
    """What to tell the user about a row with the wrong number of cells."""

    def lines(self, text: TextLines) -> Iterable[tuple[int, str]]: ...

    def headers(self, line: str, number: int) -> list[HeaderLine]:
        """Returns each way of reading the line as a header, with the likeliest last."""

    def may_be_row(self, line: str) -> bool:
        """A quick test that rules out most log lines."""

    def row(self, line: str, header: HeaderLine) -> list[str] | None:
        """Returns as many cells as the header has, or None if the line does not fit."""

    def is_broken_row(self, line: str, header: HeaderLine) -> bool:
        """Whether a line that does not fit the header is a damaged row, and not a log line."""

    def may_begin_row(self, line: str) -> bool:
        """Whether the line may be the start of a row that was cut short."""

    def looks_like_header(self, header: HeaderLine) -> bool:
        """Whether the header's layout sets it apart from a sentence."""


def split_csv(lines: Iterable[str], delimiter: str) -> "CsvReader":
    """Returns a CSV reader that allows spaces after a delimiter."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _may_be_header(cells: list[str]) -> bool:
    named = list(filter(None, cells))
    if not max(2, len(cells) / 2) <= len(named) <= _MAX_COLUMNS:
        return False
    return not any(_is_plain_number(cell) or _NOT_A_HEADING.search(cell) for cell in named)


def _is_plain_number(cell: str) -> bool:
    return split_quantity(cell) == (cell, "")


class DelimitedDialect:
    """Cells separated by commas, semicolons or tabs."""

    def __init__(self, delimiters: str) -> None:
        self.delimiters = delimiters
        self._delimiter = re.compile(f"[{delimiters}]")
        self.remedy = f"quote a cell that holds {delimiters[0]!r}"

    def lines(self, text: TextLines) -> Iterator[tuple[int, str]]:
        """Joins the lines of a quoted cell that runs over several."""
        lines = text.numbered_lines()
        for number, line in lines:
            if line.count('"') % 2 and f'{self.delimiters}"' in f"{self.delimiters}{line}":
                following = text.lines[number : number + _MAX_LINES_IN_A_CELL]
                count = next((n for n, more in enumerate(following, 1) if more.count('"') % 2), 0)
                line = " ".join([line, *(more for _, more in islice(lines, count))])
            yield number, line

    def split(self, line: str) -> list[str]:
        if '"' not in line:
            return list(map(str.strip, line.split(self.delimiters)))
        cells = next(split_csv([line], self.delimiters))
        return list(map(str.strip, cells))

    def headers(self, line: str, number: int) -> list[HeaderLine]:
        cells = self.split(line)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            cells[0] = cells[0].removeprefix("# ")
        return [HeaderLine(cells, number)] if _may_be_header(cells) else []

    def may_be_row(self, line: str) -> bool:
        return (
            self._delimiter.search(line) is not None and _MAY_HOLD_A_VALUE.search(line) is not None
        )

    def row(self, line: str, header: HeaderLine) -> list[str] | None:
        if self.delimiters == "," and _ALIGNED_THOUSANDS.search(line):
            return None
        cells, width = self.split(line), len(header.cells)
        if len(cells) == width:
            return cells
        if len(cells) > width:
            return None if any(cells[width:]) else cells[:width]
        # Stripping a TSV line has removed the empty cells at its end.
        short = len(cells) > 1 and (self.delimiters == "\t" or cells[-1].lower() in FAILED)
        return cells + [""] * (width - len(cells)) if short else None

    def is_broken_row(self, line: str, header: HeaderLine) -> bool:
        return any(map(_is_plain_number, self.split(line)[1:]))

    def may_begin_row(self, line: str) -> bool:
        return self.delimiters in line or " " not in line

    def looks_like_header(self, header: HeaderLine) -> bool:
        return True


class PipeDialect(DelimitedDialect):
    """Cells separated by vertical bars, as in Markdown and box-drawn tables."""

    _BAR = re.compile(r"(?<!\\)[|│┃║]")
    _EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")

    def lines(self, text: TextLines) -> Iterator[tuple[int, str]]:
        return text.numbered_lines()

    def split(self, line: str) -> list[str]:
        cells = list(map(str.strip, self._BAR.split(line)))
        if len(cells) > 2 and not cells[0]:
            cells = cells[1:] if cells[-1] else cells[1:-1]
        if "*" in line or "`" in line or "\\" in line:
            return [self._EMPHASIS.sub(r"\2", cell).replace("\\|", "|") for cell in cells]
        return cells

    def row(self, line: str, header: HeaderLine) -> list[str] | None:
        # A row that opens with a bar and does not close with one has lost its end.
        is_open = line.lstrip()[0] in self.delimiters and line[-1] not in self.delimiters
        return None if is_open else super().row(line, header)

    def may_begin_row(self, line: str) -> bool:
        return self._delimiter.search(line) is not None


class AlignedDialect:
    """Columns lined up with spaces. A cell may hold single spaces, or be blank."""

    delimiters = " "
    remedy = "put two spaces between columns"

    _NO_HEADER = re.compile(r"[|│┃║]|(?::|\.\.\.)$")
    _BARE_NUMBER = re.compile(r"(?<!\S)[\d.]++(?!\S)")
    _PHRASE = re.compile(r"\S++(?: \S++)*")
    _HEADING = re.compile(r"\S++(?:(?<![)\]]) \S++)*")
    _WORD = re.compile(r"\S++(?: [(\[][^()\[\]]*+[)\]](?!\S))?")

    def lines(self, text: TextLines) -> Iterator[tuple[int, str]]:
        return ((number, line.expandtabs()) for number, line in text.numbered_lines())

    def headers(self, line: str, number: int) -> list[HeaderLine]:
        padded = "  " in line.strip()
        if self._NO_HEADER.search(line) or (not padded and self._BARE_NUMBER.search(line)):
            return []
        found: list[HeaderLine] = []
        for pattern in (self._WORD, self._HEADING, self._PHRASE):
            matches = list(islice(pattern.finditer(line), _MAX_COLUMNS + 1))
            spans = tuple(match.span() for match in matches)
            header = HeaderLine([match[0] for match in matches], number, spans, padded)
            if header not in found and _may_be_header(header.cells):
                found.append(header)
        return found

    def may_be_row(self, line: str) -> bool:
        if "  " in line:
            return _MAY_HOLD_A_VALUE.search(line) is not None
        last = line.rpartition(" ")[2]
        return is_value(last) or is_unit(last) or last.endswith(")")

    def row(self, line: str, header: HeaderLine) -> list[str] | None:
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
            return None  # A row has no padding only if its name overflows its column.
        words = self._words(line)
        first_value = next((n for n, word in enumerate(words) if n and is_value(word)), len(words))
        ends_in_values = all(map(is_value, words[first_value:]))
        # A line with no padding is a row only if it is unlike a sentence with a number in it.
        if len(words) == width and (
            len(phrases) > 1 or (ends_in_values and 2 * first_value <= width + 1)
        ):
            return words
        if len(phrases) > 1 and ends_in_values and len(words) - first_value == width - 1:
            return [" ".join(words[:first_value]), *words[first_value:]]
        return self._by_position(line, header) if 1 < len(phrases) < width else None

    def _is_run_together(self, phrase: str) -> bool:
        return " " in phrase and all(map(split_quantity, phrase.split()))

    def _words(self, line: str) -> list[str]:
        """Splits at spaces, but keeps a unit, a margin or a bracketed remark with its number."""
        words: list[str] = []
        for word in self._WORD.findall(line):
            follows = is_unit(word) or word == "±" or (words and words[-1].endswith("±"))
            if follows and len(words) > 1 and words[-1][0].isdigit():
                words[-1] += f" {word}"
            else:
                words.append(word)
        return words

    def _by_position(self, line: str, header: HeaderLine) -> list[str] | None:
        """Splits a row that has blank cells, by which heading each piece of text is under."""
        cells = [""] * len(header.cells)
        for match in self._PHRASE.finditer(line):
            start, end = match.span()
            above = [n for n, span in enumerate(header.spans) if span[0] < end and start < span[1]]
            if len(above) != 1 or cells[above[0]]:
                return None
            cells[above[0]] = match[0]
        return cells

    def is_broken_row(self, line: str, header: HeaderLine) -> bool:
        values = self._words(line)[1:]
        numbers = sum(split_quantity(word) is not None for word in values)
        mostly_numbers = 0 < numbers == len(values) or numbers > max(len(header.cells) / 2, 1)
        return mostly_numbers and ("  " in line.strip() or not header.padded)

    def may_begin_row(self, line: str) -> bool:
        return "  " in line.strip() or " " not in line.strip()

    def looks_like_header(self, header: HeaderLine) -> bool:
        return header.padded


PIPES = PipeDialect("|│┃║")
DIALECTS: tuple[Dialect, ...] = (
    PIPES,
    DelimitedDialect("\t"),
    DelimitedDialect(";"),
    DelimitedDialect(","),
    AlignedDialect(),
)
"""From the strictest to the loosest."""
