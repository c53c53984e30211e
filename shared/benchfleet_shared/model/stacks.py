"""Profiles as folded stacks: a line for each stack, outermost frame first, and then its count."""

import re
from collections import Counter
from typing import NamedTuple

from benchfleet_shared.text.sanitize import one_line, shorten

_MAX_NAME_LENGTH = 200
_FRAMES_AT_EACH_END = 120
_LINE_NUMBER = re.compile(r"(.*?):(\d{1,9})(?::\d+)?")


class Frame(NamedTuple):
    """A function on a stack."""

    function: str
    file: str = ""
    line: int = 0
    """The line that was running, or 0 if that is not known."""

    @classmethod
    def parse(cls, text: str) -> "Frame":
        """Reads `FUNCTION`, `FUNCTION (FILE)` or `FUNCTION (FILE:LINE)`."""
        function, bracket, place = text.rpartition(" (")
        if not (bracket and place.endswith(")")):
            return cls(text)
        found = _LINE_NUMBER.fullmatch(place[:-1])
        return cls(function, found[1], int(found[2])) if found else cls(function, place[:-1])

    @property
    def label(self) -> str:
        """One line of limited length. It omits the line number, which an edit above would move."""
        function, file = (shorten(one_line(each), _MAX_NAME_LENGTH) for each in self[:2])
        return (f"{function} ({file})" if file else function).replace(";", ",")


Stack = tuple[Frame, ...]
Stacks = Counter[Stack]
"""How many samples found each stack."""

_LEFT_OUT = "[rare stacks, left out to fit]"


def read_folded(text: str) -> Stacks:
    """Lines that are not stacks are skipped. A very deep stack loses its middle."""
    stacks = Stacks()
    for line in text.splitlines():
        frames, _, count = line.strip().rpartition(" ")
        if frames and re.fullmatch(r"[0-9]{1,15}", count):
            labels = frames.split(";")
            del labels[_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END]
            stacks[tuple(map(Frame.parse, labels))] += int(count)
    return +stacks


def write_folded(stacks: Stacks, max_bytes: int) -> bytes:
    """The most frequent stacks that fit, and one line that holds the count of all the others."""
    counts = Counter[str]()
    for stack, count in stacks.items():
        counts[";".join(frame.label for frame in stack)] += count
    lines, left_out = [], 0
    room = max_bytes - 100
    for frames, count in counts.most_common():
        line = f"{frames} {count}\n".encode(errors="replace")
        if len(line) <= room:
            lines.append(line)
            room -= len(line)
        else:
            left_out += count
    return b"".join(lines) + (f"{_LEFT_OUT} {left_out}\n".encode() if left_out else b"")
