"""Finds where a function is defined, and whether the diff between the sides touches it."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchfleet_shared.git.command import Git, GitError
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.stacks import Frame

_MAX_FILE_BYTES = 4 << 20
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_CLOSURE = re.compile(r"(\.func\d+|\.\d+|\[\.\.\.\])+$")
_DEFINITION = re.compile(r"\s*(async )?(def|fn|func|function)\b")
_STATEMENT = re.compile(r"\s*(for|if|elif|while|with|switch|match|return)\b")
_NOT_CODE_OF_ITS_OWN = re.compile(r"\s*($|[{)#]|//|/?\*)")


@dataclass(frozen=True)
class Sources:
    """The two commits' files, read from the agent's mirror, where no job can change them."""

    git: Git
    commits: Mapping[Side, str]

    def tracked_files(self, side: Side) -> list[str]:
        return self.git.records("ls-tree", "-r", "-z", "--name-only", self.commits[side])

    def renamed(self, side: Side) -> dict[str, str]:
        """Head's path for each file that has another one on this side."""
        options = "-r", "-z", "-M", "--diff-filter=R", "--name-status"
        fields = self.git.records(
            "diff-tree", *options, self.commits[side], self.commits[Side.HEAD]
        )
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def lines_of(self, side: Side, frame: Frame) -> range:
        """The lines of the function that a frame was running."""
        text = self._read("cat-file", "blob", f"{self.commits[side]}:{frame.file}")
        return function_lines(text.split("\n"), frame.function, frame.line)

    def is_changed(self, side: Side, file: str, lines: range) -> bool:
        """Whether one of these lines is on this side alone."""
        ends = self.commits[Side.BASE], self.commits[Side.HEAD]
        patch = self._read("diff-tree", "-p", "-U0", *ends, "--", f":(literal){file}")
        hunks = (each[:2] if side == Side.BASE else each[2:] for each in _HUNK.findall(patch))
        changed = (range(int(start), int(start) + int(count or 1)) for start, count in hunks)
        return any(max(e.start, lines.start) < min(e.stop, lines.stop) for e in changed)

    def _read(self, *arguments: str) -> str:
        with contextlib.suppress(GitError, ValueError):  # A profile may name any file.
            return self.git.run(*arguments, max_bytes=_MAX_FILE_BYTES).decode(errors="replace")
        return ""


def function_lines(source: Sequence[str], function: str, line: int) -> range:
    """The lines, counted from 1, of the function that holds `line`; or else just that line.

    It goes by indentation, which suits every language. The function starts at the nearest line that
    has its name and is less indented than all that follows, up to `line`.
    """
    last_word = [function, *re.findall(r"\w+", _CLOSURE.sub("", function))][-1]
    name = re.compile(rf"\b{re.escape(last_word)}\b")
    least = math.inf
    for start in range(line if line <= len(source) else 0, 0, -1):
        text = source[start - 1]
        if _NOT_CODE_OF_ITS_OWN.match(text) or _indent(text) >= least:
            continue
        least = _indent(text)
        # On the running line itself, the name is more often a call than a definition.
        can_define = start < line or not least or _opens_block(source, start)
        if name.search(text) and (
            _DEFINITION.match(text) or (can_define and not _STATEMENT.match(text))
        ):
            return range(start, _end(source, start))
    # A transpiler moves lines, so take the nearest block that starts with the name.
    named = (n for n, text in enumerate(source, 1) if name.search(text) and _opens_block(source, n))
    nearest = min(named, key=lambda number: abs(number - line), default=None)
    return range(nearest, _end(source, nearest)) if nearest else range(line, line + 1)


def _end(source: Sequence[str], start: int) -> int:
    """The number of the first line after the block that `start` opens."""
    last = start
    for number, text in enumerate(source[start:], start + 1):
        if not _NOT_CODE_OF_ITS_OWN.match(text):
            if _indent(text) <= _indent(source[start - 1]):
                break
            last = number
    return last + 1


def _opens_block(source: Sequence[str], number: int) -> bool:
    return number < len(source) and _indent(source[number]) > _indent(source[number - 1])


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
