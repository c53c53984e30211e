"""Keeps a job's secrets out of everything that it sends."""

from collections.abc import Iterable, MutableMapping
from typing import BinaryIO

from google.protobuf.message import Message

from benchfleet_shared.model.limits import MIN_SECRET_LENGTH

MASK = b"***"
_READ_BYTES = 1 << 20


class Masker:
    """The replacer of a job's secrets by `***`."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # Each line too, because a key's lines are often indented or given other line endings.
        parts = {part.strip() for each in secrets for part in (each, *each.splitlines())}
        parts = {each for each in parts if len(each) >= MIN_SECRET_LENGTH}
        # Java, .NET and Windows tools write text as UTF-16. Without its last byte, which is
        # usually zero, this finds both byte orders.
        wide = (each.encode("utf-16-le")[:-1] for each in parts)
        self._secrets = [*(each.encode() for each in parts), *wide]

    def stream(self) -> "MaskedStream":
        return MaskedStream(self)

    def mask(self, data: bytes) -> bytes:
        edges = [0, *(edge for span in self._spans(data) for edge in span), len(data)]
        return MASK.join(data[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def scrub(self, message: Message) -> None:
        """Mask every string in a message, such as a benchmark's name or a failure's cause."""
        if not (self._secrets and self._is_in(message.SerializeToString())):
            return
        for field, value in message.ListFields():
            if isinstance(value, MutableMapping):
                entries = dict(value)
                value.clear()
                value.update({self._text(k): self._text(v) for k, v in entries.items()})
                continue
            for index, each in enumerate(value if field.is_repeated else [value]):
                if isinstance(each, Message):
                    self.scrub(each)
                elif isinstance(each, str) and field.is_repeated:
                    value[index] = self._text(each)
                elif isinstance(each, str):
                    setattr(message, field.name, self._text(each))

    def is_in_file(self, file: BinaryIO) -> bool:
        """Whether the rest of the file holds a secret."""
        overlap = max(map(len, self._secrets), default=0)
        data = b""
        while self._secrets and (more := file.read(_READ_BYTES)):
            data = data[-overlap:] + more
            if self._is_in(data):
                return True
        return False

    def safe_length(self, data: bytes) -> int:
        """How many leading bytes can be masked now, whatever bytes follow `data`."""
        end = min((_start_of_unfinished(each, data) for each in self._secrets), default=len(data))
        if end < len(data):
            across = (start for start, stop in self._spans(data) if start < end < stop)
            return next(across, end)
        return end

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """Where the secrets are. Those that overlap make one span, so that no part is left."""
        found = []
        for secret in self._secrets:
            start = -1
            while (start := data.find(secret, start + 1)) >= 0:
                found.append((start, start + len(secret)))
        spans: list[tuple[int, int]] = []
        for start, stop in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], stop)
            else:
                spans.append((start, stop))
        return spans

    def _text(self, text: str) -> str:
        return self.mask(text.encode()).decode()

    def _is_in(self, data: bytes) -> bool:
        return any(each in data for each in self._secrets)


def _start_of_unfinished(secret: bytes, data: bytes) -> int:
    start = data.find(secret[:1], max(len(data) - len(secret) + 1, 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return len(data) if start < 0 else start


class MaskedStream:
    """A masker for a stream. It holds back bytes that may be the start of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = b""

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        data = self._held + data
        end = len(data) if last else self._masker.safe_length(data)
        self._held = data[end:]
        return self._masker.mask(data[:end])
