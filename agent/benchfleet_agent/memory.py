"""Hands back the memory that a waiting process does not use."""

import contextlib
import ctypes
import mmap
import re
import sys
from pathlib import Path

# A mapping of a library that is not writable, and of which the loader has changed no page.
_UNCHANGED_LIBRARY = re.compile(
    r"^(\w+)-(\w+) r-.p .* /.*\.so[.\d]*\n(?:(?!Anonymous).*\n)*Anonymous: +0 kB\n"
    r"(?:(?!Swap:).*\n)*Swap: +0 kB",
    re.MULTILINE,
)


def release_idle_memory() -> None:
    """Return the allocator's free pages, and unmap the pages of libraries.

    Most of those were needed only to start. They stay in the page cache while the machine has
    room, so one that is needed again costs about a microsecond.
    """
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    with contextlib.suppress(AttributeError):  # musl has no such function.
        libc.malloc_trim(0)
    for start, end in _UNCHANGED_LIBRARY.findall(Path("/proc/self/smaps").read_text("latin-1")):
        size = ctypes.c_size_t(int(end, 16) - int(start, 16))
        libc.madvise(ctypes.c_void_p(int(start, 16)), size, mmap.MADV_DONTNEED)
