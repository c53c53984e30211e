"""Finds out whether both sides import one installed copy of a Python package that has changed.

They would then seem equal, whatever the change does.
"""

import contextlib
import posixpath
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath

from benchfleet_agent.endings import JobFailedError
from benchfleet_agent.workspace.sides import Checkout
from benchfleet_shared.harnesses.contract import Controls, prepend_path
from benchfleet_shared.samples import Side

_SOURCE_FOLDERS = ("", "src", "lib", "python")
_NOT_THE_PRODUCT = {"benchmarks", "conftest", "docs", "examples", "setup", "test", "tests"}
_MAX_REPORT_BYTES = 16 << 20
_MAX_PACKAGES = 100


class ImportCheck:
    """Has each Python process of the first run say where it found the changed packages."""

    def __init__(self, changed: Iterable[str], checkouts: Mapping[Side, Checkout]) -> None:
        self._checkouts = checkouts
        names = {
            _package_of(PurePosixPath(path), checkouts[Side.HEAD].directory) for path in changed
        }
        own = {name for name in names if name.isidentifier()} - _NOT_THE_PRODUCT
        self._packages = sorted(own - sys.stdlib_module_names)[:_MAX_PACKAGES]

    def controls(self, side: Side, hooks: Callable[[], str]) -> Controls:
        if not self._packages:
            return Controls()
        checkout, folder = self._checkouts[side], posixpath.join(hooks(), "python")
        env = {
            "BENCH_PACKAGES": " ".join(self._packages),
            "BENCH_IMPORTS": checkout.room.seen(_report_of(checkout)),
        }
        # asv drops PYTHONPATH from its benchmarks' processes, and puts the other in its place.
        return Controls(
            env, [prepend_path(name, folder) for name in ("PYTHONPATH", "ASV_PYTHONPATH")]
        )

    def conclude(self) -> None:
        """After each side's first run. Raises where it is certain."""
        packages, self._packages = self._packages, []
        if not packages:
            return
        head, base = (_foreign_copies(self._checkouts[side]) for side in (Side.HEAD, Side.BASE))
        for package in packages:
            if shared := head.get(package, set()) & base.get(package, set()):
                path = min((path for _, path in shared), key=len).removesuffix("/__init__.py")
                raise JobFailedError(
                    f"could not compare: both sides import {package} from {path}, so neither runs "
                    "its own code; have `build` install it into an environment inside the "
                    "checkout, as the suite from `benchctl init` does, or set PYTHONPATH"
                )


def _package_of(path: PurePosixPath, checkout: Path) -> str:
    """The name under which an installed copy of this file would be imported; empty if none."""
    for folder in reversed(path.parents[:-1]):
        if (checkout / folder / "__init__.py").is_file():
            above = checkout / folder.parent
            has_manifest = (above / "pyproject.toml").exists() or (above / "setup.py").exists()
            return folder.name if has_manifest or folder.parent.name in _SOURCE_FOLDERS else ""
    if path.parts[0] == "src" and len(path.parts) > 2 and path.suffix == ".py":
        return path.parts[1]  # A namespace package.
    return path.stem if path.suffix == ".py" and str(path.parent) in (".", "src") else ""


def _report_of(checkout: Checkout) -> Path:
    return checkout.room.scratch / "imports"


def _foreign_copies(checkout: Checkout) -> dict[str, set[tuple[str, str]]]:
    """The stamps and paths of each package's files, if no process loaded the side's own."""
    room, report = checkout.room, ""
    with contextlib.suppress(OSError), room.open(_report_of(checkout)) as file:
        report = file.read(_MAX_REPORT_BYTES).decode(errors="replace")
    files = defaultdict(set)
    for words in (line.split(" ", 2) for line in report.splitlines()):
        if len(words) == 3:
            files[words[0]].add((words[1], words[2]))
    own = tuple(f"{room.seen(folder)}/" for folder in (room.checkout, room.scratch))
    return {
        package: found
        for package, found in files.items()
        if not any(path.startswith(own) for _, path in found)
    }
