"""A small file system for the blobs, which can really be full."""

import contextlib
import errno
import os
import subprocess

CAN_MOUNT = os.geteuid() == 0


class Volume:
    """A mounted tmpfs that can be filled."""

    def __init__(self, path, size_bytes):
        self.path = path
        path.mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={size_bytes}", "blobs", path], check=True
        )

    def close(self):
        # Lazily, so that a process left by a failed campaign cannot keep it mounted.
        subprocess.run(["umount", "--lazy", self.path], check=True)

    @contextlib.contextmanager
    def full(self):
        ballast = self.path / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        try:
            yield
        finally:
            ballast.unlink()
