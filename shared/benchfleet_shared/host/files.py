"""Copying and removing the folders that builds leave."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from benchfleet_shared.text.sanitize import last_lines


def copy_tree(source: Path, target: Path) -> str | None:
    """Returns why it failed, if it did; then there is no `target`."""
    # cp, for its reflinks: where the file system has them, a copy costs nothing.
    copied = subprocess.run(
        ["cp", "-a", "--reflink=auto", "--", source, target], capture_output=True
    )
    if copied.returncode:
        remove_tree(target)
        return last_lines(copied.stderr, 1)
    return None


def remove_tree(path: Path) -> None:
    """Also folders that a job made read-only, as Go and Bazel do, or nested too deep for Python."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", path], stderr=subprocess.DEVNULL)
