"""Copies of built checkouts, so that a later job need not build the same tree again."""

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
from benchfleet_shared.model.samples import Side

_MAX_AGE_SECONDS = 24 * 3600
"""An older build of base might have older dependencies than head, which installs them afresh."""
# Variables that differ between terminals or CI jobs. Any other might affect a build.
_INCIDENTAL_VARIABLE = re.compile(
    r"SHLVL|COLUMNS|LINES|DISPLAY|STY|JOURNAL_STREAM|WINDOW\w*|\w*(_TTY|_P?ID|SESSION\w*)"
    r"|(TERM|TMUX|SSH_|DBUS_|VSCODE_|KITTY_|GITHUB_|ACTIONS_|RUNNER_|CI_|PYTEST_CURRENT)\w*"
)


class KeptBuilds:
    """The latest build of each side of a suite's cell.

    A build contains its own path, so it cannot serve the other side. Only the latest is kept, since
    a build may write outside its checkout, where the next one overwrites it.
    """

    def __init__(self, store: Path, plan: Plan, mirror: Git, reporter: Reporter) -> None:
        self._store = store
        self._plan = plan
        self._mirror = mirror
        self._reporter = reporter

    def key(self, checkout: Checkout, from_head: Collection[str]) -> str:
        """A digest of all that a build depends on, the paths copied from head included."""
        plan = self._plan
        git = self._mirror
        # Without the suite file, so that a new threshold or budget needs no new build.
        listed = git.records("ls-tree", "-z", checkout.plan.commit)
        tree = [each for each in listed if not each.endswith(f"\t{SUITE_FILE}")]
        if (
            copied := plan.from_head
            if plan.files_commit and checkout.side == Side.HEAD
            else from_head
        ):
            source = plan.files_commit or plan.sides[0].commit
            tree += git.records("ls-tree", "-z", source, "--", *copied)
        named = {*re.findall(r"\w+", f"{plan.supported_if} {plan.build}"), *checkout.plan.env}
        env = checkout.env().items()
        lasting = sorted(
            e for e in env if e[0] in named or not _INCIDENTAL_VARIABLE.fullmatch(e[0])
        )
        return _digest(tree, lasting, plan.supported_if, plan.build, plan.caches, plan.submodules)

    def restore(self, checkout: Checkout, key: str) -> bool:
        """Restore the kept build and return True. One too old, or with another key, is deleted."""
        entry = self._entry(checkout)
        dirs = checkout.dirs
        stamp = entry / key
        copy = dirs.root.with_name(f"{dirs.root.name}.kept")
        is_usable = stamp.exists() and time.time() - stamp.stat().st_mtime < _MAX_AGE_SECONDS
        if not is_usable or copy_tree(entry / "files", copy) is not None:
            remove_tree(entry)
            return False
        # Two commits can have the same tree, so the new checkout's .git replaces the kept one.
        remove_tree(copy / dirs.checkout.name / ".git")
        (dirs.checkout / ".git").rename(copy / dirs.checkout.name / ".git")
        remove_tree(dirs.root)
        copy.rename(dirs.root)
        os.utime(entry)
        remedy = "" if self._plan.keep_builds else "; --fresh builds it again"
        self._reporter.caveat(f"The build of {checkout.side} was kept from an earlier run{remedy}.")
        return True

    def keep(self, checkout: Checkout, key: str) -> None:
        """Save a copy of the build, before any round can leave files in it."""
        entry = self._entry(checkout)
        entry.mkdir(parents=True, exist_ok=True)
        if (error := copy_tree(checkout.dirs.root, entry / "files")) is None:
            (entry / key).touch()
        else:
            self._reporter.log.note(f"The build of {checkout.side} is not kept: {error}")
        self._reporter.raise_if_cancelled()

    def _entry(self, checkout: Checkout) -> Path:
        plan = self._plan
        cell = _digest(plan.repository_url, plan.suite, sorted(plan.cell.items()))
        return self._store / f"{cell}-{checkout.side}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
