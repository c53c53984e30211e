"""From the bytes of a suite file to its model, or to one error with its line."""

import re
import typing
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import MAX_SUITE_FILE_BYTES, SUITE_FILE
from benchfleet_shared.suite.document import Location, YamlDocument
from benchfleet_shared.suite.fields import TAGS
from benchfleet_shared.suite.matrix import cells_of
from benchfleet_shared.suite.model import Suite, SuiteFile
from benchfleet_shared.suite.placeholders import misplaced
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode
from benchfleet_shared.text.suggest import did_you_mean

_EXAMPLE = "the smallest suite file is `suites: {bench: {run: ./bench.sh}}`"
_EXPECTED = {
    "string_type": "expected text; quote it if it starts with [ or {",
    "string_too_short": "is empty; give it a value",
    "tuple_type": "expected a list, as in [a, b]",
    "dict_type": "expected keys with values, indented below it",
    "model_type": "expected keys with values, indented below it",
    "too_short": f"is empty; {_EXAMPLE}",
}


def load_suite_file(data: bytes, source: str = SUITE_FILE) -> SuiteFile:
    if len(data) > MAX_SUITE_FILE_BYTES:
        limit = MAX_SUITE_FILE_BYTES >> 10
        raise InputError(f"{source} is over {limit} KiB; move long commands into scripts")
    document = YamlDocument.parse(clean_text(decode(data, source)), source)
    if not isinstance(document.value, dict):
        raise document.error((), f"has no suites; {_EXAMPLE}")
    try:
        file = SuiteFile.model_validate(_with_empty_results(document.value))
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the misspelling is the better message.
        error = min(
            invalid.errors(),
            key=lambda error: (error["type"] == "missing", document.line(_location(error))),
        )
        raise document.error(_location(error), _explain(error)) from invalid
    for name, suite in file.suites.items():
        if first := next(misplaced(document.value["suites"][name], _fillable(suite)), None):
            location, problem = first
            where = ("suites", name, *location)
            raise document.error(where, f"{'.'.join(map(str, where))}: {problem}")
    return file


def choose_suite(file: SuiteFile, name: str | None) -> tuple[str, Suite]:
    """The suite with this name; without one, the file's default or its only suite."""
    if (name := file.default if name is None else name) is None:
        if len(file.suites) > 1:
            names = ", ".join(file.suites)
            raise InputError(f"{SUITE_FILE} has several suites; choose one with --suite: {names}")
        [name] = file.suites
    if name not in file.suites:
        raise InputError(f"{SUITE_FILE} has no suite {name!r}; {did_you_mean(name, file.suites)}")
    return name, file.suites[name]


def _fillable(suite: Suite) -> dict[str, set[str]]:
    """The names that `{inputs.x}` and `{matrix.x}` may use in this suite."""
    title = suite.triggers.workflow and suite.triggers.workflow.title
    return {
        "inputs": {*suite.inputs, *re.compile(title or "").groupindex},
        "matrix": {key for cell in cells_of(suite.matrix) for key in cell.values},
    }


def _with_empty_results(value: dict[str, Any]) -> dict[str, Any]:
    """Turn a bare `results:` into `{}`. As None it would mean timing the whole command."""
    suites = value.get("suites")
    for suite in suites.values() if isinstance(suites, dict) else ():
        if isinstance(suite, dict) and suite.get("results", {}) is None:
            suite["results"] = {}
    return value


def _location(error: ErrorDetails) -> Location:
    unwritten = ["[key]", *(each.tag for each in TAGS)]
    return tuple(part for part in error["loc"] if part not in unwritten)


def _explain(error: ErrorDetails) -> str:
    location = _location(error)
    key = str(location[-1])
    around = ".".join(map(str, location[:-1])) or "the file"
    if error["type"] == "extra_forbidden":
        return f"unknown key {key!r} in {around}; {did_you_mean(key, _keys_at(location[:-1]))}"
    if error["type"] == "missing":
        return f"{around} has no {key!r}; add it"
    if location == ("version",):
        return f"version {error['input']} is not one that this release reads; write `version: 1`"
    if error["input"] is None:
        problem = "has no value; give it one or remove it"
    elif error["type"] == "model_type":
        problem = f"{_EXPECTED['model_type']}: {', '.join(_keys_at(location))}"
    elif error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        wanted = error["msg"].split(", unable")[0].replace("Input should be", "expected")
        problem = _EXPECTED.get(error["type"], f"{wanted}, not {error['input']!r}")
    return f"{'.'.join(map(str, location))}: {problem}"


def _keys_at(location: Location) -> list[str]:
    """The keys that the section at `location` may have."""
    fields = _fields_of([SuiteFile])
    parts = iter(location)
    for part in parts:
        annotation = fields[str(part)]
        fields = _fields_of(_models_in(annotation))
        if any(typing.get_origin(hint) in (dict, tuple) for hint in _hints_in(annotation)):
            next(parts, None)
    return list(fields)


def _fields_of(models: Iterable[type[BaseModel]]) -> dict[str, Any]:
    return {
        field.alias or name: field.annotation
        for model in models
        for name, field in model.model_fields.items()
    }


def _hints_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in typing.get_args(annotation):
        yield from _hints_in(argument)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    return (h for h in _hints_in(annotation) if isinstance(h, type) and issubclass(h, BaseModel))
