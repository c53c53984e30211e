"""Checks the arguments that `compare` and `Client.submit` share."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Real
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchfleet_shared.documents.requests import SubmitRequest
from benchfleet_shared.errors import InputError

M = TypeVar("M", bound=BaseModel)
Patterns = str | Iterable[str]
"""One pattern or path, or several."""
Budget = str | float | timedelta
"""A number is in seconds."""


def as_tuple(patterns: Patterns) -> tuple[str, ...]:
    is_several = isinstance(patterns, Iterable) and not isinstance(patterns, str)
    return tuple(patterns) if is_several else (patterns,)  # type: ignore[return-value]


def submit_request(
    *, bench: Patterns, inputs: Mapping[str, object] | None, budget: Budget | None, **rest: Any
) -> SubmitRequest:
    """An input may be any value that has a text form."""
    if isinstance(inputs, Mapping):
        inputs = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in inputs.items()}
    if isinstance(budget, timedelta):
        budget = budget.total_seconds()
    if isinstance(budget, Real):
        budget = f"{float(budget):f}s"
    if isinstance(rest["threshold"], Real):
        raise InputError('`threshold` is a number, which is ambiguous; write it as in "2%"')
    return validated(
        SubmitRequest, bench=as_tuple(bench), inputs=inputs or {}, budget=budget, **rest
    )


def validated(model: type[M], **arguments: object) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].replace("Input should be", "give", 1)
        raise InputError(f"`{first['loc'][0]}` is {first['input']!r}; {wanted}") from None
