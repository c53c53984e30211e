"""The part of the agent's environment that its jobs inherit."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from benchfleet_shared.git import REPOSITORY_VARIABLES
from benchfleet_shared.program import GRPC_ENVIRONMENT

_OURS = {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "PWD", "OLDPWD", "_"}


def job_environment(
    environ: Mapping[str, str], own_venv: Path | None, keep: Collection[str]
) -> dict[str, str]:
    """Without our settings and tokens, and without our Python, unless named in `keep`."""
    env = {
        name: value
        for name, value in environ.items()
        if not name.startswith("BENCHFLEET_")
        and name not in _OURS | REPOSITORY_VARIABLES
        and GRPC_ENVIRONMENT.get(name) != value
    }
    folders = environ.get("PATH", os.defpath).split(os.pathsep)
    own_bin = own_venv and (own_venv / "bin").resolve()
    env["PATH"] = os.pathsep.join(each for each in folders if Path(each).resolve() != own_bin)
    return env | {name: environ[name] for name in keep if name in environ}
