"""Finds out whether both sides import one installed copy of a Python package that has changed.

If they do, they seem equal whatever the change does.
"""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses.contract import HarnessEnv, prepend_path
from benchfleet_shared.model.samples import Side

_SOURCE_FOLDERS = ("", "src", "lib", "python")
_NOT_THE_PRODUCT = {"benchmarks", "conftest", "setup", "tests", *sys.stdlib_module_names}
_MAX_REPORT_BYTES = 16 << 20
_MAX_PACKAGES = 100


class ImportCheck:
    """A check in which each Python process of the first run reports where it found packages."""

    def __init__(
        self, changed: Iterable[str], checkouts: Mapping[Side, Checkout], reporter: Reporter
    ) -> None:
        self._checkouts = checkouts
        self._reporter = reporter
        head = checkouts[Side.HEAD].directory
        found = {_package_of(PurePosixPath(path), head) for path in changed}
        self._packages = {
            path.stem: head / path
            for path in sorted(filter(None, found))[:_MAX_PACKAGES]
            if path.stem.isidentifier() and path.stem not in _NOT_THE_PRODUCT
        }
        """The changed packages, each with its folder or file in head's checkout."""

    def environment(self, side: Side, hooks: Callable[[], str]) -> HarnessEnv:
        if not self._packages:
            return HarnessEnv()
        checkout, folder = self._checkouts[side], posixpath.join(hooks(), "python")
        env = {
            "BENCH_PACKAGES": " ".join(self._packages),
            "BENCH_IMPORTS": checkout.dirs.job_path(_report_of(checkout)),
        }
        # asv replaces PYTHONPATH by ASV_PYTHONPATH in its benchmarks' processes.
        variables = "PYTHONPATH", "ASV_PYTHONPATH"
        return HarnessEnv(env, [prepend_path(name, folder) for name in variables])

    def conclude(self, script: str) -> None:
        """Call after the first run of `script`. Raises if the sides surely shared a package."""
        packages, self._packages = self._packages, {}
        if not packages:
            return
        head, base = (_foreign_copies(self._checkouts[side]) for side in (Side.HEAD, Side.BASE))
        for name, own in packages.items():
            paths = [path for _, path in head.get(name, set()) & base.get(name, set())]
            if _is_a_copy_of(own, paths):
                place = min(paths, key=len).removesuffix("/__init__.py")
                raise JobFailedError(
                    f"could not compare: both sides import {name} from {place}, so neither runs "
                    "its own code; have `build` install it into an environment inside the "
                    "checkout, as the suite from `benchctl init` does, or set PYTHONPATH"
                )
        was_watched = _report_of(self._checkouts[Side.HEAD]).exists()
        if not was_watched and re.search(r"""PYTHONPATH=["']?[/~]""", script):
            self._reporter.caveat(
                "The command sets PYTHONPATH to a fixed folder, so both sides may import one copy "
                f"of {min(packages)}; a relative path would give each its own."
            )


def _package_of(path: PurePosixPath, checkout: Path) -> PurePosixPath | None:
    """The top-level package or module that this file would be installed with, if any."""
    for folder in reversed(path.parents[:-1]):
        if (checkout / folder / "__init__.py").is_file():
            above = checkout / folder.parent
            has_manifest = (above / "pyproject.toml").exists() or (above / "setup.py").exists()
            return folder if has_manifest or folder.parent.name in _SOURCE_FOLDERS else None
    if path.suffix != ".py" or not (path.parts[0] == "src" or len(path.parts) == 1):
        return None
    return PurePosixPath(*path.parts[:2])  # A lone module, or a namespace package.


def _is_a_copy_of(own: Path, paths: Sequence[str]) -> bool:
    """Whether most of the imported files exist in `own`. A script yaml.py is no copy of PyYAML."""
    tails = (path.rpartition(f"/{own.name}/")[2] for path in paths)
    if own.is_dir():
        alike = sum(not tail.startswith("/") and (own / tail).exists() for tail in tails)
    else:
        alike = sum(path.endswith(f"/{own.name}") for path in paths)
    return alike > len(paths) / 2


def _report_of(checkout: Checkout) -> Path:
    return checkout.dirs.scratch / "imports"


def _foreign_copies(checkout: Checkout) -> dict[str, set[tuple[str, str]]]:
    """The packages that were imported only from elsewhere, with their files' stamps and paths."""
    dirs = checkout.dirs
    report = dirs.read_text(_report_of(checkout), _MAX_REPORT_BYTES)
    files = defaultdict(set)
    for words in (line.split(" ", 2) for line in report.splitlines()):
        if len(words) == 3:
            files[words[0]].add((words[1], words[2]))
    own = tuple(f"{dirs.job_path(folder)}/" for folder in (dirs.checkout, dirs.scratch))
    return {
        package: found
        for package, found in files.items()
        if not any(path.startswith(own) for _, path in found)
    }
