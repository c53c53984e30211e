"""Short hashes, for ids and folder names."""

import hashlib


def short_digest(data: bytes, length: int = 16) -> str:
    """The first `length` hexadecimal digits of the SHA-256.

    These values are stored as ids and name folders on disk, so the algorithm must not change.
    """
    return hashlib.sha256(data).hexdigest()[:length]
