"""A setting of the C library's allocator, for a process that builds and drops large lists."""

import ctypes
import platform

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 1 << 20


def return_large_blocks_when_freed() -> None:
    """By default glibc keeps freed blocks of up to 32 MiB, which Python's objects cannot use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
