"""Column types and helpers that behave alike on SQLite and PostgreSQL."""

import json
import re
import secrets
import struct
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import Message
from sqlmodel import Field, SQLModel

from benchfleet_shared.model.digests import short_digest

# SQLite alters a table by copying it, for which every constraint needs a name.
SQLModel.metadata.naming_convention = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
}


class TableRow(SQLModel):
    """The base class of every table."""

    model_config = {"arbitrary_types_allowed": True}
    # SQLModel would store each value a second time, for a validation that tables do not have.
    __setattr__ = object.__setattr__  # type: ignore[assignment]


def column(column_type: Any, **options: Any) -> Any:
    return Field(sa_type=column_type, **options)


def random_id() -> Any:
    """A primary key column whose default is 12 random hexadecimal digits."""
    return Field(default_factory=lambda: secrets.token_hex(6), primary_key=True)


def digest(value: object) -> str:
    """An id derived from a JSON value, for a row that its content identifies."""
    return short_digest(json.dumps(value, sort_keys=True).encode())


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A column for an aware time, stored in UTC without its zone, which SQLite would drop."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> Any:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


class SanitizedText(sa.TypeDecorator[str]):
    """A text column that accepts any string, by replacing what a database would refuse."""

    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> Any:
        return value and storable(value)


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which both databases refuse."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


class Proto(sa.TypeDecorator[Message]):
    """A column for a serialized protobuf message. Protobuf's rules keep old rows readable."""

    impl = sa.LargeBinary
    cache_ok = True

    def __init__(self, message_type: type[Message]) -> None:
        super().__init__()
        self.message_type = message_type

    def process_bind_param(self, value: Message | None, dialect: sa.Dialect) -> Any:
        return None if value is None else value.SerializeToString()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Message | None:
        return None if value is None else self.message_type.FromString(value)


class Doubles(sa.TypeDecorator[list[float]]):
    """A column for a list of floats, packed as little-endian doubles."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: list[float] | None, dialect: sa.Dialect) -> Any:
        return None if value is None else struct.pack(f"<{len(value)}d", *value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> list[float] | None:
        return None if value is None else list(struct.unpack(f"<{len(value) // 8}d", value))


def text_enum(enum: type[StrEnum]) -> sa.Enum:
    """A column type that stores an enum's values as text, so a new member needs no migration."""
    return sa.Enum(enum, native_enum=False, length=32, values_callable=lambda e: list(map(str, e)))
