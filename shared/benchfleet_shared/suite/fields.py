"""The building blocks of the suite file's model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.quantities import parse_duration, parse_percent, parse_size


class Section(BaseModel):
    """The base class of a suite file's mappings, whose keys are written with dashes.

    Scalars arrive as text, so that `3.10` and `no` stay as typed.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=lambda name: name.replace("_", "-")
    )


def _parsed_by(parse: Callable[[str], float]) -> BeforeValidator:
    def validate(value: object) -> float:
        try:
            return parse(str(value))
        except InputError as error:
            raise ValueError(str(error)) from error

    return BeforeValidator(validate)


def inside_checkout(path: str) -> str:
    """Check that a path stays inside the repository, and normalise it."""
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts or ".git" in parts:
        raise ValueError(f"{path!r} must be a path inside the repository, such as benchmarks/")
    return PurePosixPath(path).as_posix()


def folder(path: str) -> str:
    """As `inside_checkout`, but the root is allowed and a final slash is kept."""
    if path in (".", "./"):
        return "./"
    checked = inside_checkout(path)
    return f"{checked}/" if path.endswith("/") else checked


@dataclass(frozen=True)
class Matching(AfterValidator):
    """A validator that keeps its regular expression, for the JSON Schema."""

    pattern: str
    expected: str


def variable_name(key: str) -> str:
    return key.upper().replace("-", "_")


def matching(pattern: str, expected: str) -> Matching:
    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} must be {expected}")
        return text

    return Matching(validate, pattern, expected)


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    return pattern


def bare(key: str) -> Any:
    """A validator that lets a section be written as just the value of this key."""

    def expand(_cls: type, value: Any) -> Any:
        return {key: value} if isinstance(value, str) else value

    return model_validator(mode="before")(classmethod(expand))  # type: ignore[arg-type]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_sections(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


OneOrMany = BeforeValidator(_as_list)
OneOrManySections = BeforeValidator(_as_sections)
Duration = Annotated[float, _parsed_by(parse_duration)]
Percent = Annotated[float, _parsed_by(parse_percent)]
Size = Annotated[int, _parsed_by(parse_size), Field(lt=2**63)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Pattern = Annotated[str, AfterValidator(_regular_expression)]
RelativePath = Annotated[Text, AfterValidator(inside_checkout)]
Key = Annotated[str, matching(r"[A-Za-z][\w-]*", "letters, digits, '_' or '-'")]
Variable = Annotated[str, matching(r"[A-Za-z_]\w*", "a variable's name: letters, digits and '_'")]
Env = dict[Variable, str]

# For a key that takes a word or a mapping, so that an error speaks only of the form that was used.
WORD, SECTION, OTHER_SECTION = TAGS = Tag("<word>"), Tag("<section>"), Tag("<other section>")
WORD_OR_SECTION = Discriminator(lambda value: (SECTION if isinstance(value, dict) else WORD).tag)
