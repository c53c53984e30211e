"""Cuts the harness's frames from a profile, and makes the two sides' frames comparable."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from benchfleet_shared.model.stacks import Frame, Stack, Stacks

UNKNOWN = "[unknown]"
_HOOK = re.compile(r"/given/hooks/")
_UNTIMED = re.compile(r"_untimed \(.*/given/hooks/|redo_setup \(")
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_INSTALLED = re.compile(
    r".*/(?:site-packages|dist-packages|node_modules|_deps|pkg/mod|[^/]*venv)/(.*)"
)
_BUILDS_HASH = re.compile(r"-[0-9a-f]{16}$")
_STANDARD_LIBRARY = re.compile(r"<?(std|core|alloc|__gnu_cxx)::")


class Trimmer:
    """The cutter of one side's stacks.

    In its results, the repository's files have relative paths, and all others start with `/`.
    """

    def __init__(
        self, checkout: str, tracked_files: Collection[str], renamed: Mapping[str, str]
    ) -> None:
        """`renamed` has the path on head of each file that has another one on this side."""
        self._renamed = renamed
        self._prefix = f"{checkout}/"
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in tracked_files:
            self._by_name[posixpath.basename(path)].append(path)
        self._comparable = cache(self._make_comparable)

    def whole(self, stacks: Stacks) -> Stacks:
        """For a command that has no harness."""
        trimmed = Stacks()
        for stack, count in stacks.items():
            if not any(_HOOK.search(frame.file) for frame in stack):
                trimmed[self._clean(stack)] += count
        del trimmed[()]
        return trimmed

    def below_harness(
        self, stacks: Stacks, timing_loop: re.Pattern[str] | None, other_threads: bool
    ) -> Stacks:
        """Keep what the timing loop called and, with `other_threads`, the repository's own code."""
        trimmed = Stacks()
        for stack, count in stacks.items():
            labels = [f"{frame.function} ({frame.file})" for frame in stack]
            if any(map(_UNTIMED.search, labels)):
                continue
            loops = [
                index
                for index, label in enumerate(labels)
                if _HOOK.search(label) or (timing_loop and timing_loop.search(label))
            ]
            if loops:
                trimmed[self._clean(stack[loops[-1] + 1 :])] += count
            elif other_threads and any(map(is_own, cleaned := self._clean(stack))):
                trimmed[cleaned[[*map(is_own, cleaned)].index(True) :]] += count
        del trimmed[()]
        return trimmed

    def _clean(self, stack: Stack) -> Stack:
        # A comprehension is part of its function, as it is from Python 3.12 on.
        return tuple(self._comparable(e) for e in stack if not e.function.endswith(_COMPREHENSIONS))

    def _make_comparable(self, frame: Frame) -> Frame:
        function = UNKNOWN if frame.function.startswith("0x") else frame.function
        # In a program without debug information, only the name tells a template's origin.
        own = None if _STANDARD_LIBRARY.match(function) else self._own_path(frame)
        if own or not frame.file:
            file = _BUILDS_HASH.sub("", own or "")
            return Frame(function, self._renamed.get(file, file), frame.line)
        return Frame(function, "/" + "/".join(frame.file.lstrip("/").split("/")[-2:]))

    def _own_path(self, frame: Frame) -> str | None:
        """The file's path in the repository, also for a copy of it that `build` installed."""
        path = posixpath.normpath(frame.file or "/")
        installed = _INSTALLED.fullmatch(path)
        if path.startswith(self._prefix) and not installed:
            return path.removeprefix(self._prefix)
        if path.startswith("/") and not installed:
            return None
        ending = f"/{installed[1] if installed else path}"
        same_name = self._by_name.get(posixpath.basename(path), [])
        if installed and "/" not in installed[1]:  # A lone module's name proves little.
            same_name = [each for each in same_name if posixpath.dirname(each) in ("", "src")]
        return min((e for e in same_name if f"/{e}".endswith(ending)), key=len, default=None)


def is_own(frame: Frame) -> bool:
    """Whether a trimmed frame is of the repository's code."""
    return bool(frame.file) and not frame.file.startswith("/")
