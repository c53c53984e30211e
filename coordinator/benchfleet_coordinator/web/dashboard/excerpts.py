"""Turns a range of a log into text, cut only where the next range can continue it."""

import asyncio
import codecs
import re
from dataclasses import dataclass

from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.views.logs import LogRange
from benchfleet_shared.text.sanitize import without_controls, without_redraws

_TAIL_BYTES = 64
# The start of an escape sequence or of a CRLF, whose rest has not arrived yet.
_INCOMPLETE_SEQUENCE = re.compile(rb"(\x1b(\[[0-?]*[ -/]*)?|\r+)\Z")


@dataclass(frozen=True)
class LogExcerpt:
    """The text of the bytes `start` to `end` of a job's log."""

    text: str
    start: int
    end: int
    size: int
    """The size of the whole log so far."""
    is_newest: bool
    """Nothing after it has been stored yet."""
    is_last: bool
    """Nothing will ever follow it."""
    redraws_line: bool
    """Its first line replaces the unfinished line before it."""
    pruned: str
    """As in `LogRange`."""


async def read_excerpt(log: LogRange, blobs: Blobs, *, whole_first_line: bool) -> LogExcerpt:
    """Read a range as text. `whole_first_line` skips a line that the range starts within."""
    return await asyncio.to_thread(_decode, log, await log.read(blobs), whole_first_line)


def _decode(log: LogRange, data: bytes, whole_first_line: bool) -> LogExcerpt:
    skipped = data.find(b"\n", 0, -1) + 1 if whole_first_line and log.start else 0
    data = data[skipped:]
    is_newest = log.end == log.size
    if not is_newest and b"\n" in data:
        data = data[: data.rindex(b"\n") + 1]
    elif not log.is_last:
        data = data[: len(data) - _incomplete_length(data[-_TAIL_BYTES:])]
    text = without_controls(data.decode(errors="replace"))
    redraws_line = "\r" in text.partition("\n")[0].rstrip("\r")
    start = log.start + skipped
    return LogExcerpt(
        without_redraws(text),
        start,
        start + len(data),
        log.size,
        is_newest,
        log.is_last,
        redraws_line,
        log.pruned,
    )


def _incomplete_length(tail: bytes) -> int:
    """Count the last bytes that cannot be decoded until more arrive."""
    if incomplete := _INCOMPLETE_SEQUENCE.search(tail):
        return len(incomplete[0])
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(tail)
    return len(decoder.getstate()[0])
