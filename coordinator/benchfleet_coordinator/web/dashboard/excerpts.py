"""A stretch of a log as text, cut only where the next stretch can take it up."""

import asyncio
import codecs
import re
from dataclasses import dataclass

from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.web.dashboard.queries.logs import Stretch
from benchfleet_shared.text.sanitize import without_controls

_LOOK_BACK = 64
# An escape sequence or a CRLF whose rest is yet to come.
_BEGUN = re.compile(rb"(\x1b(\[[0-?]*[ -/]*)?|\r)\Z")


@dataclass(frozen=True)
class Excerpt:
    text: str
    start: int
    end: int
    size: int
    """Of the whole log, so far."""
    is_newest: bool
    """Nothing that follows it has been stored yet."""
    is_last: bool
    """Nor will anything be."""


async def excerpt(stretch: Stretch, blobs: Blobs, *, seek_line: bool = False) -> Excerpt:
    """`seek_line` is for a stretch whose start was not chosen by the one before it."""
    return await asyncio.to_thread(_excerpt, stretch, await stretch.read(blobs), seek_line)


def _excerpt(stretch: Stretch, data: bytes, seek_line: bool) -> Excerpt:
    skipped = data.find(b"\n", 0, -1) + 1 if seek_line and stretch.start else 0
    data, is_newest = data[skipped:], stretch.end == stretch.size
    if not is_newest and b"\n" in data:
        data = data[: data.rindex(b"\n") + 1]
    elif not stretch.is_last:
        data = data[: len(data) - _unfinished(data[-_LOOK_BACK:])]
    text = re.sub(r"\r\n?", "\n", without_controls(data.decode(errors="replace")))
    start = stretch.start + skipped
    return Excerpt(text, start, start + len(data), stretch.size, is_newest, stretch.is_last)


def _unfinished(end: bytes) -> int:
    """How many of these last bytes mean nothing without the next."""
    if begun := _BEGUN.search(end):
        return len(begun[0])
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(end)
    return len(decoder.getstate()[0])
