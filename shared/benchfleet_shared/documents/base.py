"""What all documents share."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


class Document(BaseModel):
    """A JSON object. Fields that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class Page(Document, Generic[T]):
    """A part of a list."""

    items: list[T]
    next_cursor: str | None
    """The `cursor` that asks for the next part; null after the last."""
