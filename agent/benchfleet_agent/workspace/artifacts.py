"""The files that a suite asks to keep."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from benchfleet_agent.worker.journal import Journal
from benchfleet_agent.workspace.sides import Checkout
from benchfleet_shared.limits import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS
from benchfleet_shared.plain_text import one_line
from benchfleet_shared.quantities import format_value
from benchfleet_shared.v1.agent_pb2 import ArtifactChunk, AttemptEvent

_CHUNK_BYTES = 1 << 20


def collect_artifacts(
    patterns: Iterable[str], checkouts: Sequence[Checkout], journal: Journal
) -> None:
    found: dict[Path, str] = {}
    for pattern in patterns:
        matches = {
            path: path.relative_to(checkout.workspace).as_posix()
            for checkout in checkouts
            # A folder stands for all that is in it.
            for path in checkout.files(pattern) + checkout.files(f"{pattern}/**")
        }
        if not matches:
            journal.caveat(f"The artifact pattern {pattern} matched no file.")
        found |= matches
    room, count = MAX_ARTIFACT_BYTES, 0
    for path, name in found.items():
        try:
            size = path.stat().st_size
            if size > room or count == MAX_ARTIFACTS:
                limits = f"{MAX_ARTIFACTS:,} files or {format_value(MAX_ARTIFACT_BYTES, 'bytes')}"
                journal.caveat(f"Artifacts past the limit of {limits} were left out.")
                continue
            file = path.open("rb")
        except OSError as error:
            journal.caveat(f"The artifact {one_line(name)} was left out: {error.strerror}.")
            continue
        room, count = room - size, count + 1
        with file:
            for _ in range(0, max(size, 1), _CHUNK_BYTES):
                chunk = ArtifactChunk(path=one_line(name), data=file.read(_CHUNK_BYTES))
                journal.record(AttemptEvent(artifact=chunk))
