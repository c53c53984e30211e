"""Remedies for a name that matches nothing."""

import difflib
import heapq
from collections.abc import Iterable


def did_you_mean(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """The nearest choice as a question; if none is near, `otherwise` or the choices themselves."""
    by_folded = {choice.casefold(): choice for choice in choices}
    longer = [each for each in sorted(by_folded) if each.startswith(f"{word.casefold()}-")]
    if near := longer or difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.65):
        return f"did you mean {by_folded[near[0]]!r}?"
    return otherwise or f"choose from {', '.join(sorted(by_folded.values()))}"


def nearest_names(pattern: str, names: Iterable[str], count: int = 3) -> list[str]:
    """The names with a part that is most like a pattern, which is often much shorter than they."""
    wanted = pattern.replace("*", "").casefold()
    matcher = difflib.SequenceMatcher(b=wanted, autojunk=False)

    def distance(name: str) -> tuple[float, int]:
        matcher.set_seq1(name.casefold())
        here, there, _ = matcher.find_longest_match()
        start = max(here - there, 0)
        matcher.set_seq1(name.casefold()[start : start + len(wanted) + 1])
        return -matcher.ratio(), len(name)

    return heapq.nsmallest(count, sorted(set(names)), key=distance)
