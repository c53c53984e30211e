"""Copying and removing the folders that builds leave."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from benchfleet_shared.text.sanitize import last_lines


def copy_tree(source: Path, target: Path) -> str | None:
    """Copy a folder. On failure, leave no `target` and return the reason."""
    # cp makes reflinks, with which a copy is nearly free on file systems that have them.
    copied = subprocess.run(
        ["cp", "-a", "--reflink=auto", "--", source, target], capture_output=True
    )
    if copied.returncode:
        remove_tree(target)
        return last_lines(copied.stderr, 1)
    return None


def remove_tree(path: Path) -> None:
    """Delete a folder, even if read-only (as Go and Bazel leave) or nested too deep for Python."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", path], stderr=subprocess.DEVNULL)
