"""Finds the first error in a build's output, which is usually the cause of all the others."""

import re

from benchfleet_shared.text.sanitize import last_lines, shown_lines

_ERROR_LINE = re.compile(
    rb"""(?mx)^(?:
      # gcc, clang, nvcc, javac, tsc, MSBuild and the linkers, after a place or a program's name
        [^\n]{0,400}?(?::|\ -)\ (?:fatal\ )?error(?:\ [A-Z\#]+\d+(?:-D)?)?:
      | [^\n]{0,400}?:\ undefined\ reference\ to
      # rustc, git, pip, Maven, Bazel and npm
      | [ ]*(?:error(?:\[\w+\])?:|fatal:|\[?ERROR[]:]|npm\ (?:ERR!|error))
      | CMake\ Error
      | Traceback\ \(most\ recent\ call\ last\)
      # Go's compiler does not use the word.
      | (?:vet:\ )?\S{1,400}\.go:\d+:\d+:\ (?!warning)
      | [^\n]{0,400}?:\ command\ not\ found
    )"""
)
_WORDS = (b"rror", b"ERR", b"fatal", b"undefined", b"Traceback", b".go:", b"not found")
"""Each error has one of these. Looking for them is much quicker than for the expression."""
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_MAX_LINE_BYTES = 4 << 10
_EXCERPT_BYTES = 8 << 10
_EXCERPT_LINES = 12
_END_LINES = 15


class FirstError:
    """A reader of a stream, which keeps the part that starts at its first error."""

    def __init__(self) -> None:
        self._unfinished_line = b""
        self._excerpt = b""

    def write(self, data: bytes) -> None:
        if self._excerpt:
            self._excerpt += data[: max(_EXCERPT_BYTES - len(self._excerpt), 0)]
        elif data:
            text = _COLOUR.sub(b"", self._unfinished_line + data)
            if any(word in text for word in _WORDS) and (found := _ERROR_LINE.search(text)):
                self._excerpt = text[found.start() :][:_EXCERPT_BYTES]
            self._unfinished_line = text.rpartition(b"\n")[2][:_MAX_LINE_BYTES]

    def with_end(self, tail: bytes) -> str:
        """Return the first error and then the end of the output, to show beside a failure."""
        is_whole = len(self._excerpt) < _EXCERPT_BYTES
        lines = shown_lines(self._excerpt)
        end = last_lines(tail, _END_LINES)
        if is_whole and len(lines) <= _END_LINES:
            return end
        if is_whole and len(lines) <= _EXCERPT_LINES + _END_LINES:
            return "\n".join(lines)
        return "\n".join([*lines[:_EXCERPT_LINES], "…", end])
