"""Converts between frozen dataclasses and the protobuf messages of the same shape.

Fields pair up by name, and a StrEnum's member `NEAR_NORMAL` with the value `BASIS_NEAR_NORMAL`. A
field that may be None must be `optional`, a message or an enum in the proto.
"""

import dataclasses
import types
import typing
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message

T = TypeVar("T")
M = TypeVar("M", bound=Message)
E = TypeVar("E", bound=Enum)
_Convert = Callable[[Any], Any]


def to_message(value: object, message_type: type[M]) -> M:
    return message_type(**_encoder(type(value), message_type.DESCRIPTOR)(value))  # type: ignore[arg-type]


def from_message(message: Message, cls: type[T]) -> T:
    value: T = _decoder(cls, message.DESCRIPTOR)(message)  # type: ignore[arg-type]
    return value


def enum_number(member: Enum | None, wrapper: Any) -> Any:
    """The number of `member` in a generated enum; None is the unspecified value."""
    return _numbers(type(member), wrapper.DESCRIPTOR)[member] if member else 0


def enum_member(number: int, cls: type[E], wrapper: Any) -> E | None:
    """The member of `cls` for a number; None if it is unspecified or known only to a newer peer."""
    member: E | None = _members(cls, wrapper.DESCRIPTOR).get(number)
    return member


def enum_word(number: int, wrapper: Any) -> str | None:
    """`STATE_TIMED_OUT` as `timed-out`; None for the unspecified value and for unknown ones."""
    if not number or number not in wrapper.values():
        return None
    name: str = wrapper.Name(number).removeprefix(wrapper.Name(0).removesuffix("UNSPECIFIED"))
    return name.lower().replace("_", "-")


@cache
def _numbers(cls: type[Enum], descriptor: EnumDescriptor) -> dict[Any, int]:
    prefix = descriptor.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {member: descriptor.values_by_name[prefix + member.name].number for member in cls}


@cache
def _members(cls: type[Enum], descriptor: EnumDescriptor) -> dict[int, Any]:
    return {number: member for member, number in _numbers(cls, descriptor).items()}


def _fields(cls: type, descriptor: Descriptor) -> list[tuple[FieldDescriptor, Any, bool]]:
    """Each field with the type of one of its values, and whether it may be None."""
    hints = typing.get_type_hints(cls)
    names = cls._fields if hasattr(cls, "_fields") else [f.name for f in dataclasses.fields(cls)]
    found = []
    for name in names:
        hint = hints[name]
        nullable = isinstance(hint, types.UnionType)
        if nullable or typing.get_origin(hint) is tuple:
            hint = typing.get_args(hint)[0]
        found.append((descriptor.fields_by_name[name], hint, nullable))
    return found


def _is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def _unchanged(value: T) -> T:
    return value


def _converter(
    field: FieldDescriptor,
    hint: Any,
    for_message: Callable[[Any, Descriptor], _Convert],
    for_enum: Callable[[Any, EnumDescriptor], _Convert],
) -> _Convert:
    """The function that converts one field's value. The last two arguments set the direction."""
    if _is_map(field):
        return dict
    convert: _Convert = _unchanged
    if field.message_type:
        convert = for_message(hint, field.message_type)
    elif field.enum_type:
        convert = for_enum(hint, field.enum_type)
    return (lambda values: tuple(map(convert, values))) if field.is_repeated else convert


def _enum_encoder(cls: type[Enum], descriptor: EnumDescriptor) -> _Convert:
    return _numbers(cls, descriptor).__getitem__


def _enum_decoder(cls: type[Enum], descriptor: EnumDescriptor) -> _Convert:
    return _members(cls, descriptor).get


@cache
def _encoder(cls: type, descriptor: Descriptor) -> _Convert:
    converters = [
        (field.name, _converter(field, hint, _encoder, _enum_encoder))
        for field, hint, _ in _fields(cls, descriptor)
    ]

    def encode(value: object) -> dict[str, Any]:
        return {
            name: convert(item)
            for name, convert in converters
            if (item := getattr(value, name)) is not None
        }

    return encode


@cache
def _decoder(cls: type, descriptor: Descriptor) -> _Convert:
    converters = [
        (
            field.name,
            _converter(field, hint, _decoder, _enum_decoder),
            nullable and field.has_presence,
        )
        for field, hint, nullable in _fields(cls, descriptor)
    ]

    def decode(message: Message) -> Any:
        return cls(
            **{
                name: None
                if optional and not message.HasField(name)
                else convert(getattr(message, name))
                for name, convert, optional in converters
            }
        )

    return decode
