"""Typed access to parsed JSON, with errors that give the path."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import count, repeat
from typing import Any

from benchfleet_shared.text.read_errors import ReadError, quote

Key = str | int
_FLOATS = {float}
_NUMBERS = {float, int}


class JsonObject:
    """An object in a JSON document, with its path. A member that is null counts as absent."""

    __slots__ = ("_keys", "_parent", "fields")

    def __init__(self, value: Any, parent: JsonObject | None = None, *keys: Key) -> None:
        self.fields: dict[str, Any] = value
        self._parent = parent
        self._keys = keys
        if not isinstance(value, dict):
            raise self.unexpected("an object", value)

    def has(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def child(self, key: str) -> JsonObject:
        return JsonObject(self.fields.get(key), self, key)

    def optional_child(self, key: str) -> JsonObject:
        """Returns an empty object if the member is absent."""
        return JsonObject(self.fields.get(key) or {}, self, key)

    def items(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if not isinstance(value, list):
            raise self.unexpected("a list", value, key)
        return value

    def children(self, key: str) -> Iterator[JsonObject]:
        return map(JsonObject, self.items(key), repeat(self), repeat(key), count())

    def optional_children(self, key: str) -> Iterator[JsonObject]:
        return self.children(key) if self.has(key) else iter(())

    def text(self, key: str, default: str | None = None) -> str:
        value = self.fields.get(key)
        if isinstance(value, str):
            return value
        if value is None and default is not None:
            return default
        raise self.unexpected("text", value, key)

    def number(self, key: str) -> float:
        value = self.fields.get(key)
        return value if type(value) is float else self.as_number(value, key)

    def optional_number(self, key: str) -> float | None:
        value = self.fields.get(key)
        return value if value is None or type(value) is float else self.as_number(value, key)

    def numbers(self, key: str) -> list[float]:
        """Returns an empty list if the member is absent."""
        values = self.fields.get(key)
        return self.as_numbers(values, key) if values else []

    def all_samples(self, key: str, stated: float | None) -> list[float]:
        """Returns the list at `key` only if it has `stated` items, since a part may be biased."""
        values = self.fields.get(key)
        whole = isinstance(values, list) and len(values) == stated
        return self.numbers(key) if whole and _NUMBERS.issuperset(map(type, values or ())) else []

    def counters(self, without: Container[str] = ()) -> dict[str, float]:
        """Returns every member that is a number."""
        return {
            key: self.number(key)
            for key, v in self.fields.items()
            if key not in without and type(v) in _NUMBERS
        }

    def as_number(self, value: Any, *keys: Key) -> float:
        """Also accepts a string, since several harnesses write numbers as strings."""
        try:
            if not isinstance(value, bool):
                return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
        raise self.unexpected("a number", value, *keys)

    def as_numbers(self, values: Any, *keys: Key) -> list[float]:
        if not isinstance(values, list):
            raise self.unexpected("a list of numbers", values, *keys)
        if _FLOATS.issuperset(map(type, values)):
            return values
        return [self.as_number(value, *keys, index) for index, value in enumerate(values)]

    def unexpected(self, expected: str, found: Any, *keys: Key) -> ReadError:
        path = "".join(f"[{k}]" if isinstance(k, int) else f".{k[:80]}" for k in self._path(keys))
        return ReadError(
            f"at {path.removeprefix('.') or 'the top'}",
            f"expected {expected}, found {'nothing' if found is None else quote(found)}",
            "check the format, and that the file is as the harness wrote it",
        )

    def _path(self, below: tuple[Key, ...]) -> tuple[Key, ...]:
        keys = self._keys + below
        return self._parent._path(keys) if self._parent else keys


def list_member_has(value: Any, key: str, *members: str) -> bool:
    """Whether `value[key]` is a list that begins with an object that has any of `members`."""
    return isinstance(value, dict) and first_item_has(value.get(key), *members)


def first_item_has(items: Any, *members: str) -> bool:
    first = items[0] if isinstance(items, list) and items else None
    return isinstance(first, dict) and any(member in first for member in members)


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def top_level_objects(value: Any) -> Iterator[JsonObject]:
    """Yields the objects of a document that is a list, or the document if it is one object."""
    if not isinstance(value, list):
        return iter([JsonObject(value)])
    return (JsonObject(item, None, index) for index, item in enumerate(value))
