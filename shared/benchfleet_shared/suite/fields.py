"""The building blocks of the suite file's model."""

import re
from collections.abc import Callable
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
)

from benchfleet_shared.errors import InputError
from benchfleet_shared.quantities import parse_duration, parse_percent, parse_size


class Section(BaseModel):
    """A mapping with dashed keys. Scalars arrive as text, so that `3.10` and `no` stay as typed."""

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
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts or ".git" in parts:
        raise ValueError(f"{path!r} must be a path inside the repository, such as benchmarks/")
    return PurePosixPath(path).as_posix()


def matching(pattern: str, expected: str) -> AfterValidator:
    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} must be {expected}")
        return text

    return AfterValidator(validate)


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    return pattern


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


OneOrMany = BeforeValidator(_as_list)
Duration = Annotated[float, _parsed_by(parse_duration)]
Percent = Annotated[float, _parsed_by(parse_percent)]
Size = Annotated[int, _parsed_by(parse_size), Field(lt=2**63)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Pattern = Annotated[str, AfterValidator(_regular_expression)]
RelativePath = Annotated[Text, AfterValidator(inside_checkout)]

# For a key that takes a word or a mapping, so that an error speaks only of the form that was used.
WORD, SECTION = Tag("<word>"), Tag("<section>")
WORD_OR_SECTION = Discriminator(lambda value: (SECTION if isinstance(value, dict) else WORD).tag)
