"""The limits of the agent's own cgroup, as options for a container that runs outside it."""

from pathlib import Path

from benchfleet_shared.host.conditions import read_text

OWN_CGROUP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
_OPTIONS = {"memory.max": "--memory", "pids.max": "--pids-limit"}


def limit_options() -> tuple[str, ...]:
    """The lowest limits on memory and tasks of this process's cgroup (v2) and of its parents."""
    lines = (read_text(OWN_CGROUP) or "").splitlines()
    own = Path(next((each[4:] for each in lines if each.startswith("0::/")), ""))
    options = []
    for name, option in _OPTIONS.items():
        texts = (read_text(CGROUPS / each / name) or "" for each in (own, *own.parents))
        if limits := [int(each) for each in texts if each.isdecimal()]:
            options.append(f"{option}={min(limits)}")
    return tuple(options)
