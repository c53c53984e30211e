"""Copies of built checkouts, which spare a local comparison the next build of the same tree."""

import hashlib
import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.git.command import Git
from benchfleet_shared.host.files import copy_tree, remove_tree
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import Plan

_MAX_AGE_SECONDS = 24 * 3600
"""Or base would keep its old versions of dependencies that head installs anew."""
# What differs between two terminals or two CI jobs. A build's script may read any other variable.
_OF_THE_SESSION = re.compile(
    r"SHLVL|COLUMNS|LINES|DISPLAY|STY|WINDOW\w*|\w*(_TTY|_P?ID|SESSION\w*)"
    r"|(TERM|TMUX|SSH_|DBUS_|VSCODE_|KITTY_|GITHUB_|RUNNER_|CI_|PYTEST_CURRENT)\w*"
)


class KeptBuilds:
    """The latest build of each side of a suite's cell.

    A build holds its own path, so it cannot serve the other side. And it may have written outside
    its checkout, where a later build has written over it, so an earlier one cannot be trusted.
    """

    def __init__(self, store: Path, plan: Plan, mirror: Git, reporter: Reporter) -> None:
        self._store = store
        self._plan = plan
        self._mirror = mirror
        self._reporter = reporter

    def key(self, checkout: Checkout, given: Collection[str]) -> str:
        """Of all that a build depends on. `given` are the paths that the side has from head."""
        plan, git = self._plan, self._mirror
        # Without the suite file, so that a new threshold or budget needs no new build.
        listed = git.records("ls-tree", "-z", checkout.plan.commit)
        tree = [each for each in listed if not each.endswith(f"\t{SUITE_FILE}")]
        if given:
            tree += git.records("ls-tree", "-z", plan.sides[0].commit, "--", *given)
        named = {*re.findall(r"\w+", f"{plan.supported_if} {plan.build}"), *checkout.plan.env}
        env = checkout.env().items()
        lasting = sorted(e for e in env if e[0] in named or not _OF_THE_SESSION.fullmatch(e[0]))
        return _digest(tree, lasting, plan.supported_if, plan.build, plan.caches, plan.submodules)

    def restore(self, checkout: Checkout, key: str) -> bool:
        """Returns whether the side now has its build. One with another key is dropped."""
        entry, dirs = self._entry(checkout), checkout.dirs
        stamp, copy = entry / key, dirs.root.with_name(f"{dirs.root.name}.kept")
        is_fit = stamp.exists() and time.time() - stamp.stat().st_mtime < _MAX_AGE_SECONDS
        if not is_fit or copy_tree(entry / "files", copy) is not None:
            remove_tree(entry)
            return False
        # The same tree may be another commit's.
        remove_tree(copy / dirs.checkout.name / ".git")
        (dirs.checkout / ".git").rename(copy / dirs.checkout.name / ".git")
        remove_tree(dirs.root)
        copy.rename(dirs.root)
        os.utime(entry)
        self._reporter.caveat(
            f"The build of {checkout.side} was kept from an earlier run; --fresh builds it again."
        )
        return True

    def keep(self, checkout: Checkout, key: str) -> None:
        """A copy, taken before any round can leave something behind."""
        entry = self._entry(checkout)
        entry.mkdir(parents=True, exist_ok=True)
        if (error := copy_tree(checkout.dirs.root, entry / "files")) is None:
            (entry / key).touch()
        else:
            self._reporter.log.note(f"The build of {checkout.side} is not kept: {error}")
        self._reporter.raise_if_cancelled()

    def _entry(self, checkout: Checkout) -> Path:
        cell = _digest(self._plan.suite, sorted(self._plan.cell.items()))
        return self._store / f"{cell}-{checkout.side}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
