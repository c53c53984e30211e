"""Asks before an import adds a suite that the repository does not have."""

import sys
from collections.abc import Collection
from difflib import get_close_matches

import typer

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.read_errors import quote, quote_all


def confirm_new_suites(wanted: Collection[str], known: Collection[str]) -> list[str]:
    """Returns notes on the suites that will be added. An empty name stands for the default.

    A script cannot be asked, so it is refused only a name that looks like a mistyped one.
    """
    notes = []
    for name in sorted(wanted) if known else ():
        if name in known or (not name and len(known) == 1):
            continue
        lack = f"has no suite {quote(name)}" if name else "has several suites, and none is named"
        problem = f"the repository {lack}; it has {quote_all(sorted(known))}"
        if sys.stdin.isatty():
            is_meant = typer.confirm(f"T{problem[1:]}. Add a new suite?", err=True)
        else:
            is_meant = not get_close_matches(name.lower(), known, cutoff=0.75)
        if not is_meant:
            raise InputError(f"{problem}; choose one with --suite, or add --new-suite")
        notes.append(f"The points go into a suite of their own, {quote(name or 'imported')}.")
    return notes
