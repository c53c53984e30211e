"""Cursors: each names the last item of a page, so that a new item shifts no later page."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query, Response
from fastapi.responses import JSONResponse

from benchfleet_shared.errors import InputError

T = TypeVar("T")
Cursor = Annotated[
    str | None, Query(max_length=4000, description="The `next_cursor` of the previous page.")
]
BAD_CURSOR = "the cursor is not one of this list's; use a `next_cursor` as it was given"


def to_cursor(key: str) -> str:
    return base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")


def from_cursor(cursor: str | None) -> str | None:
    if not cursor:
        return None
    try:
        return base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode()
    except ValueError as error:
        raise InputError(BAD_CURSOR) from error


@dataclass(frozen=True)
class PageRequest:
    """The part of a list that a request asks for."""

    limit: int
    after: str | None
    """The key of the previous page's last item."""

    def respond(
        self, found: Sequence[T], key: Callable[[T], str], to_json: Callable[[T], object]
    ) -> Response:
        """Send the page. `found` starts with its items, and has more if another page follows."""
        items = found[: self.limit]
        cursor = to_cursor(key(items[-1])) if len(found) > self.limit else None
        return JSONResponse({"items": [to_json(each) for each in items], "next_cursor": cursor})

    def respond_from_all(
        self, everything: Iterable[T], key: Callable[[T], str], to_json: Callable[[T], object]
    ) -> Response:
        """Send this page of a whole list, which is put in the order of its keys."""
        later = (each for each in everything if self.after is None or key(each) > self.after)
        return self.respond(sorted(later, key=key), key, to_json)


async def _page_request(
    limit: Annotated[int, Query(ge=1, le=500, description="The most items to return.")] = 50,
    cursor: Cursor = None,
) -> PageRequest:
    return PageRequest(limit, from_cursor(cursor))


Paging = Annotated[PageRequest, Depends(_page_request)]
