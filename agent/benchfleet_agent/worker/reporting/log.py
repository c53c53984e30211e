"""A log of bounded size, which keeps its start and its end."""

from collections.abc import Callable

from benchfleet_shared.model.limits import EVENT_DATA_BYTES
from benchfleet_shared.text.quantities import format_value

_MAX_TAIL_BYTES = 4 << 20


class StreamTail:
    """The last bytes of a stream."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._data = bytearray()

    def write(self, data: bytes) -> None:
        self._data += data[-self._size :]
        del self._data[: -self._size]

    def read(self) -> bytes:
        return bytes(self._data)


class CappedLog:
    """A job's log. Past its limit, the middle is left out."""

    def __init__(
        self,
        limit_bytes: int,
        emit: Callable[[bytes], None],
        mask: Callable[[bytes], bytes] = bytes,
    ) -> None:
        """`mask` is applied to notes, which may quote a command. Callers mask all other output."""
        tail_bytes = min(limit_bytes // 4, _MAX_TAIL_BYTES)
        self._emit = emit
        self._mask = mask
        self._bytes_left = limit_bytes - tail_bytes
        self._pending = bytearray()
        self._tail = StreamTail(tail_bytes)
        self._overflow = 0
        self._at_line_start = True

    def write(self, data: bytes) -> None:
        if not data:
            return
        self._at_line_start = data.endswith(b"\n")
        kept, rest = data[: self._bytes_left], data[self._bytes_left :]
        self._bytes_left -= len(kept)
        self._pending += kept
        if rest and not self._overflow:
            self._pending += (
                b"\n==> The log is at its limit; its last lines follow when the job ends.\n"
            )
        self._overflow += len(rest)
        self._tail.write(rest)
        if len(self._pending) >= EVENT_DATA_BYTES:
            self._emit_first(len(self._pending) // EVENT_DATA_BYTES * EVENT_DATA_BYTES)

    def note(self, text: str) -> None:
        """Add a line from benchfleet to the job's output."""
        line = f"==> {text}\n" if self._at_line_start else f"\n==> {text}\n"
        self.write(self._mask(line.encode(errors="replace")))

    def flush(self) -> None:
        self._emit_first(len(self._pending))

    def _emit_first(self, size: int) -> None:
        for start in range(0, size, EVENT_DATA_BYTES):
            self._emit(bytes(self._pending[start : start + EVENT_DATA_BYTES]))
        del self._pending[:size]

    def close(self) -> str | None:
        """Write the end of the log. Returns a caveat if anything was left out."""
        tail = self._tail.read()
        caveat = None
        if self._overflow > len(tail):
            cut = format_value(self._overflow - len(tail), "bytes")
            self._pending += f"==> {cut} of output left out here.\n".encode()
            caveat = f"The log passed its limit: its start and end are kept, and {cut} is left out."
        self._pending += tail
        self.flush()
        return caveat
