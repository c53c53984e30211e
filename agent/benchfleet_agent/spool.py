"""The spool: an attempt's events on disk, kept until the coordinator has stored them all.

A record is a length, and then a serialized event that starts with a field for its checksum. The
first release wrote no checksum.
"""

import contextlib
import fcntl
import os
import struct
import zlib
from pathlib import Path

from google.protobuf.message import DecodeError

from benchfleet_shared.model.limits import EVENT_DATA_BYTES, MAX_PROXIED_BYTES
from benchfleet_shared.v1.agent_pb2 import ENDING_INTERRUPTED, AttemptEvent, Fragment

FIRST_UPLOAD_DELAY_SECONDS = 0.25
"""Nothing is uploaded sooner, so a short job needs one upload and its start waits for none."""
_LENGTH = struct.Struct("<I")
_CHECKSUM = struct.Struct("<BI")
_CHECKSUM_TAG = 15 << 3 | 5
"""Protobuf's tag for a fixed32 with the number 15."""


class SpoolWriter:
    """The one writer of a spool. Opening it waits until an earlier writer has closed."""

    def __init__(self, path: Path, *, fragments: bool = False) -> None:
        """With `fragments`, an event that a proxy would refuse is written in pieces."""
        self._fragments = fragments
        self._file = path.open("ab")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def append(self, event: AttemptEvent) -> None:
        data = event.SerializeToString()
        if self._fragments and len(data) > MAX_PROXIED_BYTES:
            starts = range(0, len(data), EVENT_DATA_BYTES)
            for index, start in enumerate(starts):
                piece = data[start : start + EVENT_DATA_BYTES]
                fragment = Fragment(data=piece, index=index, count=len(starts))
                self.append(AttemptEvent(fragment=fragment))
            return
        checksum = _CHECKSUM.pack(_CHECKSUM_TAG, zlib.crc32(data))
        self._file.write(_LENGTH.pack(len(checksum) + len(data)) + checksum + data)
        self._file.flush()

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def close(self) -> None:
        self._file.close()


class SpoolReader:
    """A reader of a spool that may still be growing. It ends at the first torn event."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets = [0]
        """Where each event that has been read starts, and where the next one will."""

    @property
    def events_seen(self) -> int:
        return len(self._offsets) - 1

    @property
    def bytes_seen(self) -> int:
        return self._offsets[-1]

    def read(self, first: int) -> list[AttemptEvent]:
        """As many events from position `first` on as fit into one request, and at least one."""
        while self.events_seen < first:
            if not self.read(self.events_seen):
                return []
        events: list[AttemptEvent] = []
        with self._path.open("rb") as file:
            file_end = os.fstat(file.fileno()).st_size
            start = file.seek(self._offsets[first])
            while len(header := file.read(_LENGTH.size)) == _LENGTH.size:
                [size] = _LENGTH.unpack(header)
                end = file.tell() + size
                if end > file_end or (events and end - start > MAX_PROXIED_BYTES):
                    break
                if (event := _decode(file.read(size))) is None:
                    break
                events.append(event)
                if first + len(events) > self.events_seen:
                    self._offsets.append(end)
        return events


def _decode(record: bytes) -> AttemptEvent | None:
    """None for a record that a power cut has left unwritten, in whole or in part."""
    if len(record) >= _CHECKSUM.size and record[0] == _CHECKSUM_TAG:
        checksum, record = _CHECKSUM.unpack_from(record)[1], record[_CHECKSUM.size :]
        if zlib.crc32(record) != checksum:
            return None
    try:
        event = AttemptEvent.FromString(record)
    except DecodeError:
        return None
    return event if event.WhichOneof("kind") else None


def seal(path: Path, because: str) -> AttemptEvent | None:
    """Give an outcome to a spool whose worker ended without one, and return it if it was needed."""
    with contextlib.closing(SpoolWriter(path)) as writer:
        reader = SpoolReader(path)
        if _read_to_outcome(reader):
            return None
        writer.truncate(reader.bytes_seen)
        event = AttemptEvent()
        event.outcome.ending, event.outcome.failure.message = ENDING_INTERRUPTED, because
        writer.append(event)
        return event


def _read_to_outcome(reader: SpoolReader) -> bool:
    """Read every whole event, and return whether one was the outcome."""
    pieces: list[bytes] = []
    while events := reader.read(reader.events_seen):
        for event in events:
            fragment, whole = event.fragment, event
            pieces = [*pieces[: fragment.index], fragment.data]
            if len(pieces) == fragment.count:
                whole = AttemptEvent.FromString(b"".join(pieces))
            if whole.HasField("outcome"):
                return True
    return False
