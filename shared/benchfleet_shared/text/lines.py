"""Splits a program's output into lines."""

from collections.abc import Iterator
from functools import cached_property

MAX_LINE_LENGTH = 10_000
"""A longer line is treated as blank, which limits the work of any pattern that is matched to it."""


class TextLines:
    """A text, and its lines without trailing spaces."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        lines = self.text.removesuffix("\n").split("\n")
        return [line.rstrip() if len(line) <= MAX_LINE_LENGTH else "" for line in lines]

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, 1)

    def ends_within(self, line: int) -> bool:
        """Whether that line is the last and has no line ending, as when a file is cut short."""
        return line == len(self.lines) and not self.text.endswith("\n")
