"""Remedies for a name that matches nothing."""

import difflib
from collections.abc import Iterable


def did_you_mean(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """The nearest choice as a question; if none is near, `otherwise` or the choices themselves."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.65):
        return f"did you mean {by_folded[near[0]]!r}?"
    return otherwise or f"choose from {', '.join(sorted(by_folded.values()))}"
