"""A Podman of the tests' own, and an image that needs no registry."""

import json
import os
import re
import shutil
from pathlib import Path

from benchfleet_agent.executors import sandbox
from tests.support.waiting import run_command

IMAGE = "localhost/benchfleet-test"
HAS_PODMAN = os.geteuid() == 0 and all(map(shutil.which, ["podman", "runc", "busybox"]))
PODMAN = "root, podman, runc and busybox-static"
HAS_BUBBLEWRAP = sandbox.unavailable_reason() is None

_CONTAINERS_CONF = """\
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "{folder}/tmp"
[network]
network_backend = "cni"
network_config_dir = "{folder}"
default_network = "tests"
"""
_STORAGE_CONF = '[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{run}"\n'
# No name resolves to a registry, and none is ever asked.
_REGISTRIES_CONF = (
    'unqualified-search-registries = []\n[[registry]]\nlocation = "localhost"\nblocked = true\n'
)


class Podman:
    def __init__(self, folder, run_folder):
        """`run_folder` must have a short path."""
        self.env = {}
        for variable, text in {
            "CONTAINERS_CONF": _CONTAINERS_CONF,
            "CONTAINERS_STORAGE_CONF": _STORAGE_CONF,
            "CONTAINERS_REGISTRIES_CONF": _REGISTRIES_CONF,
        }.items():
            self.env[variable] = str(folder / variable)
            (folder / variable).write_text(text.format(folder=folder, run=run_folder))
        # A link to this machine alone, with no route beyond it, in the range kept for benchmarks.
        addresses = {"type": "host-local", "subnet": f"198.18.{os.getpid() % 256}.0/24"}
        plugin = {"type": "ptp", "ipam": addresses | {"dataDir": str(folder / "addresses")}}
        network = {"cniVersion": "0.4.0", "name": "tests", "plugins": [plugin]}
        (folder / "tests.conflist").write_text(json.dumps(network))
        copy_system(folder / "image/root")
        (folder / "image/Dockerfile").write_text("FROM scratch\nCOPY root/ /\n")
        self("build", "--quiet", f"--tag={IMAGE}", folder / "image")

    def __call__(self, *arguments):
        return run_command("podman", *arguments, env=os.environ | self.env).split()

    def containers(self):
        return self("ps", "--all", "--quiet")


def image_with_git(podman, folder):
    git = shutil.which("git")
    for path in [git, *re.findall(r"/\S+", run_command("ldd", git))]:
        target = folder / "root" / ("bin/git" if path == git else path[1:])
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    Path(folder, "Dockerfile").write_text(f"FROM {IMAGE}\nCOPY root/ /\n")
    podman("build", "--quiet", f"--tag={IMAGE}-git", folder)
    return f"{IMAGE}-git"


def stand_in(path, script):
    """Writes a bash script in place of a program, and returns its path."""
    path.write_text(f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)
    return str(path)


def copy_system(root):
    """This machine's bash, and busybox for all else."""
    libraries = re.findall(r"/\S+", run_command("ldd", "/bin/bash"))
    for path in ["/bin/bash", *libraries]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(shutil.which("busybox"), root / "bin")
    for applet in run_command("busybox", "--list").split():
        if not Path(root, "bin", applet).exists():
            Path(root, "bin", applet).symlink_to("busybox")
