"""Detects setups in which both sides would run the working tree's code, and so seem equal."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlparse

_LIST_INSTALLS = """
import importlib.metadata
for each in importlib.metadata.distributions():
    print((each.read_text("direct_url.json") or "").replace("\\n", ""))
"""


def relative_pythonpath(env: Mapping[str, str], root: Path, start: Path) -> dict[str, str]:
    """Returns `env` with PYTHONPATH's entries inside the repository made relative.

    Each side then imports from its own checkout.
    """
    if "PYTHONPATH" not in env:
        return dict(env)
    entries = (
        os.path.relpath(entry, start) if Path(entry).is_relative_to(root) else entry
        for entry in env["PYTHONPATH"].split(os.pathsep)
    )
    return {**env, "PYTHONPATH": os.pathsep.join(entries)}


def shared_code_caveats(run: str, builds: bool, root: Path) -> list[str]:
    """Returns a warning if the `run` command may use the same code on both sides."""
    if f"{root}/" in run.replace(f"{root}/.venv/", ""):
        return [
            f"The command names a path in {root}, so both sides use the same file; "
            "a relative path would give each its own."
        ]
    if not builds and _is_installed(root):
        return [
            "This repository is installed in the Python on PATH, so both sides may import that one "
            "copy; `benchctl init` writes a suite that gives each side an environment of its own."
        ]
    return []


def _is_installed(root: Path) -> bool:
    python = shutil.which("python") or shutil.which("python3")
    if not python or not any((root / name).exists() for name in ("pyproject.toml", "setup.py")):
        return False
    listing = subprocess.run([python, "-c", _LIST_INSTALLS], capture_output=True, cwd="/")
    records = [json.loads(line) for line in listing.stdout.splitlines() if line.startswith(b"{")]
    return any(Path(unquote(urlparse(each["url"]).path)).is_relative_to(root) for each in records)
