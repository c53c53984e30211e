"""The spool: an attempt's events on disk, kept until the coordinator has stored them all."""

import contextlib
import fcntl
import struct
from pathlib import Path

from benchfleet_shared.v1.agent_pb2 import ENDING_INTERRUPTED, AttemptEvent

FIRST_UPLOAD_DELAY_SECONDS = 0.25
"""Nothing is uploaded sooner, so a short job needs one upload and its start waits for none."""
_LENGTH = struct.Struct("<I")
_BATCH_BYTES = 2 << 20


class SpoolWriter:
    """The one writer of a spool. Opening it waits until an earlier writer has closed."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def append(self, event: AttemptEvent) -> None:
        data = event.SerializeToString()
        self._file.write(_LENGTH.pack(len(data)) + data)
        self._file.flush()

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def close(self) -> None:
        self._file.close()


class SpoolReader:
    """A reader of a spool that may still be growing."""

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
        """A batch of whole events from position `first` on."""
        while self.events_seen < first:
            if not self.read(self.events_seen):
                return []
        events: list[AttemptEvent] = []
        with self._path.open("rb") as file:
            start = file.seek(self._offsets[first])
            while file.tell() - start < _BATCH_BYTES:
                header = file.read(_LENGTH.size)
                size = _LENGTH.unpack(header)[0] if len(header) == _LENGTH.size else 0
                data = file.read(size)
                if not data or len(data) < size:
                    break
                events.append(AttemptEvent.FromString(data))
                if first + len(events) > self.events_seen:
                    self._offsets.append(file.tell())
        return events


def seal(path: Path, because: str) -> None:
    """Give an outcome to a spool whose worker ended without one, perhaps in mid-write."""
    with contextlib.closing(SpoolWriter(path)) as writer:
        reader = SpoolReader(path)
        while events := reader.read(reader.events_seen):
            if events[-1].HasField("outcome"):
                return
        writer.truncate(reader.bytes_seen)
        event = AttemptEvent()
        event.outcome.ending, event.outcome.failure.message = ENDING_INTERRUPTED, because
        writer.append(event)
