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

LIMIT_VARIABLE = "BENCHFLEET_CACHE_LIMIT"
DEFAULT_LIMIT = "10GiB"
_KEPT = {"builds": "builds/*", "caches": "caches/*/*"}
"""The agent's folders that are kept between runs, each with the glob of its entries."""
_SIZES_FILE = "sizes.json"


@dataclass(frozen=True)
class CacheSlot:
    """A folder for one repository's kept builds, used as the private agent's data directory.

    Its path must not change between runs, because builds contain it.
    """

    folder: Path
    lock: int
    """A file descriptor. The slot is locked for as long as any process has it open."""


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "benchfleet").resolve()


@contextlib.contextmanager
def claim_slot(repository: Path, *, fresh: bool) -> Iterator[CacheSlot | None]:
    """Locks a slot for the repository, or yields None if the cache folder cannot be used.

    With `fresh`, the slot is emptied first.
    """
    try:
        limit_bytes = parse_size(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT)
    except InputError as error:
        raise InputError(f"{LIMIT_VARIABLE}: {error}") from error
    root = cache_root()
    with contextlib.ExitStack() as stack:
        slot = None
        with contextlib.suppress(OSError):
            slot = _first_free_slot(root, repository)
        if slot:
            stack.callback(_evict, root, limit_bytes)
            stack.callback(os.close, slot.lock)
            stack.callback(_clear, slot.folder)
            _clear(slot.folder, everything=fresh)
        yield slot


def _first_free_slot(root: Path, repository: Path) -> CacheSlot:
    """Locks the repository's first free slot. Comparisons that run at once each get their own."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / ".gitignore").write_text("*\n")  # CI systems often put caches inside the checkout.
    name = hashlib.sha256(os.fsencode(repository)).hexdigest()[:12]
    for number in itertools.count():
        folder = root / f"{name}-{number}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if (lock := _try_lock(folder)) is not None:
            return CacheSlot(folder, lock)
    raise AssertionError("unreachable")


def _try_lock(folder: Path) -> int | None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _clear(folder: Path, everything: bool = False) -> None:
    for path in folder.iterdir():
        if everything or path.name not in (*_KEPT, _SIZES_FILE):
            remove_tree(path)


def _evict(root: Path, limit_bytes: int) -> None:
    """Deletes the least recently used entries, of any repository, until the rest fits."""
    sizes: dict[Path, int] = {}
    for folder in root.glob("*-*"):
        sizes |= _sizes(folder)
    total = sum(sizes.values())
    for entry in sorted(sizes, key=_last_use):
        if total <= limit_bytes:
            break
        if (lock := _try_lock(root / entry.relative_to(root).parts[0])) is not None:
            remove_tree(entry)
            os.close(lock)
            total -= sizes[entry]


def _sizes(slot: Path) -> dict[Path, int]:
    """Returns the size of each entry, measuring only those that were used since the last time."""
    known: dict[str, int] = {}
    with contextlib.suppress(OSError, ValueError):
        known = json.loads((slot / _SIZES_FILE).read_text())
    sizes = {}
    stamps = {}
    for entry in (path for pattern in _KEPT.values() for path in slot.glob(pattern)):
        with contextlib.suppress(OSError, ValueError):  # Its own comparison may be replacing it.
            stamp = f"{entry.relative_to(slot)} {_last_use(entry)}"
            sizes[entry] = stamps[stamp] = known.get(stamp) or _disk_usage(entry)
    if stamps != known:
        with contextlib.suppress(OSError):
            (slot / _SIZES_FILE).write_text(json.dumps(stamps))
    return sizes


def _last_use(entry: Path) -> int:
    with contextlib.suppress(OSError):
        return entry.stat().st_mtime_ns
    return 0


def _disk_usage(folder: Path) -> int:
    counted = subprocess.run(["du", "-sk", "--", folder], capture_output=True)
    return 1024 * int(counted.stdout.partition(b"\t")[0])
