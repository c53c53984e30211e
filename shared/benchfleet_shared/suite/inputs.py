"""A run's inputs, checked against what its suite declares."""

from collections.abc import Mapping

import regex

from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.text.suggest import did_you_mean

MAX_INPUT_LENGTH = 4096


def resolve_inputs(suite: Suite, given: Mapping[str, str]) -> dict[str, str]:
    """Every input of the suite with its value: the one given, else its default, else empty."""
    if unknown := given.keys() - suite.inputs.keys():
        name = min(unknown)
        remedy = did_you_mean(name, suite.inputs) if suite.inputs else "declare it under `inputs`"
        raise InputError(f"the suite has no input {name!r}; {remedy}")
    values = {}
    for name, declared in suite.inputs.items():
        value = given.get(name, declared.default)
        if declared.required and not value:
            raise InputError(
                f"the input {name!r} is required; give {name}=VALUE to --input or the command"
            )
        if value is not None:
            _check_input(name, value, declared.pattern)
        values[name] = value or ""
    return values


def _check_input(name: str, value: str, pattern: str | None) -> None:
    if len(value) > MAX_INPUT_LENGTH or "\0" in value:
        raise InputError(f"input {name!r} must be text of up to {MAX_INPUT_LENGTH} characters")
    try:
        if pattern and not regex.fullmatch(pattern, value, timeout=1):
            raise InputError(f"input {name!r} is {value!r}; give a value that matches {pattern}")
    except TimeoutError as error:
        raise InputError(f"the pattern of input {name!r} takes too long; simplify it") from error


def non_default_inputs(suite: Suite, inputs: Mapping[str, str]) -> dict[str, str]:
    """The inputs that are not at their defaults, and so make the run measure something else."""
    defaults = {name: each.default or "" for name, each in suite.inputs.items()}
    return {name: value for name, value in inputs.items() if value != defaults.get(name)}
