"""The files that a suite asks to keep."""

import codecs
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.model.limits import (
    EVENT_DATA_BYTES,
    MAX_ARTIFACT_BYTES,
    MAX_ARTIFACT_PATH_BYTES,
    MAX_ARTIFACTS,
)
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1.agent_pb2 import ArtifactChunk, AttemptEvent


class ArtifactWriter:
    """The writer of a job's artifacts to its spool, within the limits on size and number."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._bytes_left = MAX_ARTIFACT_BYTES
        self._files_left = MAX_ARTIFACTS

    def keep_matches(self, patterns: Iterable[str], checkouts: Sequence[Checkout]) -> None:
        found: dict[Path, Checkout] = {}
        for pattern in patterns:
            matches = {
                path: checkout
                for checkout in checkouts
                # A folder stands for all that is in it.
                for path in checkout.files(pattern) + checkout.files(f"{pattern}/**")
            }
            if not matches:
                self._reporter.caveat(f"The artifact pattern {pattern} matched no file.")
            found |= matches
        for path, checkout in found.items():
            name = path.relative_to(checkout.directory).as_posix()
            self.keep(checkout.dirs, path, f"{checkout.side}/{name}")

    def keep(self, dirs: SideDirs, path: Path, name: str) -> bool:
        """Write one file. If it cannot be kept, add a caveat and return False."""
        name = one_line(name)
        if len(name.encode()) > MAX_ARTIFACT_PATH_BYTES:
            limit = f"{MAX_ARTIFACT_PATH_BYTES:,} bytes"
            self._reporter.caveat(f"An artifact whose path is over {limit} was left out.")
            return False
        try:
            file = dirs.open(path)
        except OSError as error:
            self._reporter.caveat(f"The artifact {name} was left out: {error.strerror}.")
            return False
        with file:
            return self._write(file, os.fstat(file.fileno()).st_size, name)

    def keep_bytes(self, data: bytes, name: str) -> bool:
        return self._write(io.BytesIO(data), len(data), name)

    def _write(self, file: BinaryIO, size: int, name: str) -> bool:
        if size > self._bytes_left or not self._files_left:
            limits = f"{MAX_ARTIFACTS:,} files or {format_value(MAX_ARTIFACT_BYTES, 'bytes')}"
            self._reporter.caveat(f"Artifacts past the limit of {limits} were left out.")
            return False
        masker = self._reporter.masker
        if masker.is_in_file(file):
            if not _is_text(file):
                self._reporter.caveat(
                    f"The artifact {name} was left out: it holds a secret, and masking would "
                    "corrupt a binary file. Keep the secret out of it."
                )
                return False
            self._reporter.caveat(f"The artifact {name} holds a secret, which is masked as ***.")
        self._bytes_left -= size
        self._files_left -= 1
        file.seek(0)
        masked = masker.stream()
        for start in range(0, max(size, 1), EVENT_DATA_BYTES):
            data = masked.feed(file.read(EVENT_DATA_BYTES), last=start + EVENT_DATA_BYTES >= size)
            self._reporter.record(AttemptEvent(artifact=ArtifactChunk(path=name, data=data)))
        return True


def _is_text(file: BinaryIO) -> bool:
    """Whether the file is UTF-8 with no NUL, so that none of its bytes is a length or an offset."""
    file.seek(0)
    pieces = iter(lambda: file.read(EVENT_DATA_BYTES), b"")
    try:
        return not any("\0" in text for text in codecs.iterdecode(pieces, "utf-8"))
    except UnicodeDecodeError:
        return False
