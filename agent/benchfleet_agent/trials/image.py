"""A container image made of this machine's own bash, so that a trial needs no registry."""

import contextlib
import re
import secrets
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchfleet_agent.executors.engine import ContainerEngine, EngineError

# nvidia-smi and the driver's libraries need these parts of the C library, and bash does not.
_FOR_THE_DRIVER = ("libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1")
_TIMEOUT_SECONDS = 60
# Real images hold files of several users, which a rootless engine needs subordinate ids to store.
_OWNERS = {"etc": 0, "tmp": 0, "srv": 100}


@contextlib.contextmanager
def trial_image(engine: ContainerEngine, folder: Path) -> Iterator[str]:
    """Give the engine the image, yield its name, and remove it again."""
    archive = folder / "image.tar"
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, owner in _OWNERS.items():
            empty = tarfile.TarInfo(name)
            empty.type, empty.mode = tarfile.DIRTYPE, 0o755
            empty.uid = empty.gid = owner
            tar.addfile(empty)
        bash = shutil.which("bash") or "/bin/bash"
        tar.add(bash, "bin/bash")
        for path in _libraries(bash):
            tar.add(path)
    image = f"localhost/benchfleet/trial:{secrets.token_hex(6)}"
    engine.run("import", "--change=ENV PATH=/usr/bin:/bin", str(archive), image)
    try:
        yield image
    finally:
        with contextlib.suppress(EngineError):
            engine.run("rmi", "--force", image)


def _libraries(program: str) -> list[Path]:
    try:
        listed = subprocess.run(["ldd", program], capture_output=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise OSError(f"ldd gave no answer about {program}") from error
    needed = {Path(each) for each in re.findall(r"\s(/\S+) \(", listed.stdout.decode())}
    beside = {path.with_name(name) for path in needed for name in _FOR_THE_DRIVER}
    return sorted(filter(Path.exists, needed | beside))
