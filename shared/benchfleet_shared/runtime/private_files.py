"""Folders and files that only their owner can read."""

import os
from pathlib import Path

from benchfleet_shared.errors import InputError


def make_private_folder(path: Path, *, remedy: str) -> None:
    """Creates the folder if it is missing, and checks that it is writable."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(path, os.W_OK):
            raise PermissionError(0, "it is not writable")
    except OSError as error:
        raise InputError(f"cannot use {path}: {error.strerror}; {remedy}") from error


def create_private_file(path: Path, text: str) -> None:
    """Writes a new file through to the disk. Raises FileExistsError if `path` is taken."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
