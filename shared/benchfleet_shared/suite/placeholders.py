"""`{inputs.x}` and `{matrix.x}`, which are filled in outside commands."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.document import Location
from benchfleet_shared.suite.fields import Section
from benchfleet_shared.text.suggest import did_you_mean

S = TypeVar("S", bound=Section)

_PLACEHOLDER = re.compile(r"\{(inputs|matrix)\.([\w-]+)\}")
_COMMANDS = ("run", "build", "supported-if")
_OF_A_CELL = ("env", "sides", "artifacts", "from-head", "results", "runs-on", "container", "cache")
_OF_A_RUN = ("concurrency", "collect", "publish")
# Elsewhere an input becomes part of a path or a name, so it must be one plain word.
_ANY_TEXT = ("env", "args", "message", "concurrency")
_WORD = re.compile(r"\w[\w.+-]*", re.ASCII)


def needs_a_cell(text: str) -> bool:
    """Whether the text has a `{matrix.x}` placeholder."""
    return any(kind == "matrix" for kind, _ in _PLACEHOLDER.findall(text))


def owner_is_fixed(name: str) -> str:
    """Refuse a name in which an input comes before the last slash."""
    if "{inputs." in name.rpartition("/")[0]:
        raise ValueError("an input may not choose the owner; use it only after the last /")
    return name


@dataclass(frozen=True)
class PlaceholderFiller:
    """The values of a run's inputs and of a cell, to be put in place of placeholders."""

    inputs: Mapping[str, str] | None = None
    cell: Mapping[str, str] | None = None
    """If `inputs` or `cell` is None, placeholders of that kind are left as they are."""

    def suite(self, suite: S) -> S:
        return self.section(suite, only=[key.replace("-", "_") for key in _OF_A_CELL])

    def section(self, section: S, only: Collection[str] | None = None) -> S:
        names = type(section).model_fields if only is None else only
        return section.model_copy(
            update={name: self._value(getattr(section, name), name) for name in names}
        )

    def text(self, text: str, key: str) -> str:
        """Fill in the text that is the value of `key`. Most keys accept only one-word inputs."""

        def fill(match: re.Match[str]) -> str:
            values = self.inputs if match[1] == "inputs" else self.cell
            if values is None:
                return match[0]
            value = values.get(match[2], "")
            if match[1] == "inputs" and key not in _ANY_TEXT and not _WORD.fullmatch(value):
                raise InputError(
                    f"input {match[2]!r} is {value!r}, but is part of `{key.replace('_', '-')}`; "
                    "give one word of letters, digits, '.', '_', '+' and '-'"
                )
            return value

        return _PLACEHOLDER.sub(fill, text)

    def _value(self, value: Any, key: str) -> Any:
        if isinstance(value, Section):
            return self.section(value)
        if isinstance(value, tuple):
            return tuple(self._value(each, key) for each in value)
        if isinstance(value, dict):
            return {name: self._value(each, key) for name, each in value.items()}
        return self.text(value, key) if type(value) is str else value


def misplaced(
    written: Any, known: Mapping[str, Collection[str]], location: Location = ()
) -> Iterator[tuple[Location, str]]:
    """Each placeholder in a suite's raw YAML that would not be filled in, with the reason."""
    if isinstance(written, dict | list):
        for key, value in written.items() if isinstance(written, dict) else enumerate(written):
            yield from misplaced(value, known, (*location, key))
    elif written and not _is_command(location):
        for kind, name in _PLACEHOLDER.findall(written):
            if not _is_filled(kind, location):
                yield location, f"{{{kind}.{name}}} is not filled in here; write the value out"
            elif name not in known[kind]:
                remedy = did_you_mean(name, known[kind], f"declare it under `{kind}`")
                yield location, f"{{{kind}.{name}}} is not declared; {remedy}"


def _is_command(location: Location) -> bool:
    nested = (("collect",), ("collect", "run"), ("profile", "command"))
    return location[0] in _COMMANDS or location in nested


def _is_filled(kind: str, location: Location) -> bool:
    if location[0] == "matrix":
        return location[1] == "include" and any(key in _OF_A_CELL for key in location[2:])
    if location[0] in _OF_A_RUN:
        return kind == "inputs" or (location[0] == "publish" and "files" in location)
    return location[0] in _OF_A_CELL
