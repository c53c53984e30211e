"""Podman for suites that name real images and GPUs, on a machine with no registry and no GPU."""

import shlex
import shutil
from pathlib import Path

# Notes each call, never pulls, and gives a container its GPU as a variable for nvidia-smi below.
_PROGRAM = """\
#!/bin/bash
echo "$*" >> {calls}
[[ $1 != pull ]] || exit 1
arguments=()
for each; do
    case $each in
        --pull) ;;
        --force-rm) arguments+=("$each" --pull-never) ;;
        --device=nvidia.com/gpu=*) arguments+=("--env=GPU=${{each##*=}}") ;;
        *) arguments+=("$each") ;;
    esac
done
exec podman "${{arguments[@]}}"
"""
_NVIDIA_SMI = '#!/bin/sh\necho "nvidia-smi found ${GPU:?}"\n'
# The usual name of the compiler is a link through /etc.
_DOCKERFILE = "FROM scratch\nCOPY root/ /\nENV PATH=/tools:/usr/bin CXX=g++\n"


class OfflineEngine:
    def __init__(self, podman, folder):
        self._podman, self._folder = podman, folder
        self._calls = folder / "calls"
        _write(folder / "podman", _PROGRAM.format(calls=shlex.quote(str(self._calls))))
        self.env = podman.env
        self.agent_options = (
            *("--executor=container", "--executor=process"),
            *(f"--container-engine={folder / 'podman'}", "--mount=/usr"),
        )

    def provide(self, image):
        """An image of this name that has next to nothing, as agents lend it the machine's /usr."""
        root = self._folder / "image/root"
        _write(root / "tools/nvidia-smi", _NVIDIA_SMI)
        _write(root / "etc/passwd", "root:x:0:0::/tmp:/bin/sh\n")
        shutil.copy(shutil.which("busybox"), root / "tools/chown")
        (root / "tmp").mkdir()
        for name in ("bin", "lib", "lib64"):
            if Path("/usr", name).exists():
                (root / name).symlink_to(f"usr/{name}")
        _write(root.parent / "Dockerfile", _DOCKERFILE)
        self._podman("build", "--quiet", f"--tag={image}", root.parent)

    def calls(self, command):
        return [each for each in self._calls.read_text().split("\n") if each.startswith(command)]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
