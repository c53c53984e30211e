"""Which benchmarks the patterns of `--bench` choose."""

import re
from collections.abc import Collection, Sequence

from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.text.suggest import nearest_names

MAX_PATTERNS = 100
MAX_PATTERN_LENGTH = 1000
_BEFORE_A_PART = r"(?:^|(?<=[./:(\[])|(?<= > ))"
_AFTER_A_PART = r"(?:$|(?=[./:(\[]| > ))"


def check_patterns(patterns: Sequence[str]) -> None:
    """Raise if there are too many patterns, or one is empty or too long."""
    if len(patterns) > MAX_PATTERNS or any(len(each) > MAX_PATTERN_LENGTH for each in patterns):
        raise InputError(
            f"--bench takes up to {MAX_PATTERNS} patterns of up to {MAX_PATTERN_LENGTH:,} "
            "characters; use * to match many names"
        )
    if not all(each.strip() for each in patterns):
        raise InputError("--bench is empty; give a benchmark's name, or a part of it")


def matches_of(pattern: str, names: Collection[str]) -> list[str]:
    """The names that a pattern matches: in full; failing that, in whole parts; else anywhere.

    So `test_sort` chooses `a.py::test_sort[9]`, and `test_sorted` only if there is no `test_sort`.
    """
    pieces = [re.escape(piece).replace(r"\?", ".") for piece in pattern.split("*")]
    for before, after in (("^", "$"), (_BEFORE_A_PART, _AFTER_A_PART), ("", "")):
        # Atomic groups keep a pattern with many stars from trying every way to place them.
        first, *others = [before + pieces[0], *pieces[1:]]
        middle = "".join(f"(?>.*?{piece})" for piece in others[:-1])
        last = f".*{others[-1]}" if others else ""
        expression = re.compile(first + middle + last + after)
        if found := [name for name in names if expression.search(name)]:
            return found
    return []


def select(patterns: Sequence[str], names: Collection[str]) -> frozenset[str]:
    """The names that any of the patterns matches. Raises for a pattern that matches nothing."""
    chosen: set[str] = set()
    for pattern in patterns:
        if not (found := matches_of(pattern, names)):
            nearest = ", ".join(f"`{name}`" for name in nearest_names(pattern, names))
            raise NotFoundError(f"--bench `{pattern}` matches no benchmark; the nearest: {nearest}")
        chosen.update(found)
    return frozenset(chosen)
