"""The folders in which local comparisons keep builds and caches from one run to the next."""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.errors import InputError
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.text.quantities import parse_size

LIMIT_VARIABLE, DEFAULT_LIMIT = "BENCHFLEET_CACHE_LIMIT", "10GiB"
_KEPT = {"builds": "builds/*", "caches": "caches/*/*"}
"""The agent's folders that last, and the entries in each."""
_SIZES = "sizes.json"


@dataclass(frozen=True)
class Slot:
    """The data directory of a repository's private agent. It is fixed, as builds hold its path."""

    folder: Path
    lock: int
    """A descriptor that holds the slot for as long as any process has it open."""


@contextlib.contextmanager
def claim_slot(repository: Path, *, fresh: bool) -> Iterator[Slot | None]:
    """None if there is nowhere to keep anything. With `fresh`, the slot starts empty."""
    try:
        limit_bytes = parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT)
    except InputError as error:
        raise InputError(f"{LIMIT_VARIABLE}: {error}") from error
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "benchfleet").resolve()
    with contextlib.ExitStack() as stack:
        slot = None
        with contextlib.suppress(OSError):
            slot = _first_free(root, repository)
        if slot:
            stack.callback(_evict, root, limit_bytes)
            stack.callback(os.close, slot.lock)
            stack.callback(_clear, slot.folder)
            _clear(slot.folder, everything=fresh)
        yield slot


def _first_free(root: Path, repository: Path) -> Slot:
    """A comparison that runs beside another of the same repository gets the next slot."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / ".gitignore").write_text("*\n")  # CI systems often put caches inside the checkout.
    name = hashlib.sha256(os.fsencode(repository)).hexdigest()[:12]
    for number in itertools.count():
        folder = root / f"{name}-{number}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if (lock := _lock(folder)) is not None:
            return Slot(folder, lock)
    raise AssertionError("unreachable")


def _lock(folder: Path) -> int | None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _clear(folder: Path, everything: bool = False) -> None:
    for path in folder.iterdir():
        if everything or path.name not in (*_KEPT, _SIZES):
            remove_tree(path)


def _evict(root: Path, limit_bytes: int) -> None:
    """Drop what was used longest ago, of any repository, until the rest fits."""
    sizes: dict[Path, int] = {}
    for folder in root.glob("*-*"):
        sizes |= _sizes(folder)
    total = sum(sizes.values())
    for entry in sorted(sizes, key=_last_use):
        if total <= limit_bytes:
            break
        if (lock := _lock(root / entry.relative_to(root).parts[0])) is not None:
            remove_tree(entry)
            os.close(lock)
            total -= sizes[entry]


def _sizes(slot: Path) -> dict[Path, int]:
    """An entry is measured again only after a comparison has used it."""
    known: dict[str, int] = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads((slot / _SIZES).read_text())
    sizes, stamps = {}, {}
    for entry in (path for pattern in _KEPT.values() for path in slot.glob(pattern)):
        with contextlib.suppress(OSError, ValueError):  # Its own comparison may be replacing it.
            stamp = f"{entry.relative_to(slot)} {_last_use(entry)}"
            sizes[entry] = stamps[stamp] = known.get(stamp) or _disk_usage(entry)
    if stamps != known:
        with contextlib.suppress(OSError):
            (slot / _SIZES).write_text(json.dumps(stamps))
    return sizes


def _last_use(entry: Path) -> int:
    with contextlib.suppress(OSError):
        return entry.stat().st_mtime_ns
    return 0


def _disk_usage(folder: Path) -> int:
    counted = subprocess.run(["du", "-sk", "--", folder], capture_output=True)
    return 1024 * int(counted.stdout.partition(b"\t")[0])
