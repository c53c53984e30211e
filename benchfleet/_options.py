"""Checks the arguments that `compare` and `Client.submit` share."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from benchfleet_shared.documents.requests import SubmitRequest
from benchfleet_shared.errors import InputError

Patterns = str | Iterable[str]
"""One pattern or path, or several."""


def as_tuple(patterns: Patterns) -> tuple[str, ...]:
    return (patterns,) if isinstance(patterns, str) else tuple(patterns)


def submit_request(
    *, bench: Patterns, inputs: Mapping[str, object] | None, budget: str | float | None, **rest: Any
) -> SubmitRequest:
    """A number for `budget` is in seconds. An input may be any value that has a text form."""
    texts = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (inputs or {}).items()
    }
    budget = f"{budget:f}s" if isinstance(budget, int | float) else budget
    if isinstance(rest["threshold"], int | float):
        raise InputError('`threshold` is a number, which is ambiguous; write it as in "2%"')
    try:
        return SubmitRequest(bench=as_tuple(bench), inputs=texts, budget=budget, **rest)
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].replace("Input should be", "give", 1)
        raise InputError(f"`{first['loc'][0]}` is {first['input']!r}; {wanted}") from None
