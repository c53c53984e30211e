"""The part of the agent's environment that its jobs inherit."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from benchfleet_shared.git.command import REPOSITORY_VARIABLES
from benchfleet_shared.model.plan import ExecutorKind
from benchfleet_shared.runtime.cli import GRPC_ENVIRONMENT

_AGENT_ONLY = {
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "VIRTUAL_ENV_PROMPT",
    "PWD",
    "OLDPWD",
    "_",
}
# Any other variable may hold a credential.
_SAFE_FOR_SANDBOX = {
    "PATH",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "JAVA_HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "USER",
}


def job_environment(
    environ: Mapping[str, str], own_venv: Path | None, keep: Collection[str]
) -> dict[str, str]:
    """`environ` without benchfleet's settings, tokens and Python, except for those in `keep`."""
    env = {
        name: value
        for name, value in environ.items()
        if not name.startswith("BENCHFLEET_")
        and name not in _AGENT_ONLY | REPOSITORY_VARIABLES
        and GRPC_ENVIRONMENT.get(name) != value
    }
    folders = environ.get("PATH", os.defpath).split(os.pathsep)
    own_bin = own_venv and (own_venv / "bin").resolve()
    env["PATH"] = os.pathsep.join(each for each in folders if Path(each).resolve() != own_bin)
    return env | {name: environ[name] for name in keep if name in environ}


def by_executor(
    env: Mapping[str, str], keep: Collection[str]
) -> dict[ExecutorKind, dict[str, str]]:
    """The variables for each executor. A container gets few: the host's paths are not there."""
    passed = {
        ExecutorKind.PROCESS: env.keys(),
        ExecutorKind.SANDBOX: {*_SAFE_FOR_SANDBOX, *keep},
        ExecutorKind.CONTAINER: {*keep} - _AGENT_ONLY - {"PATH"},
    }
    return {kind: {k: v for k, v in env.items() if k in names} for kind, names in passed.items()}
