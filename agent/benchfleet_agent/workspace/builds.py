"""Copies of built checkouts, which spare a local comparison the next build of the same tree."""

import hashlib
import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from benchfleet_agent.worker.journal import Journal
from benchfleet_agent.workspace.sides import Checkout
from benchfleet_shared.files import copy_tree, remove_tree
from benchfleet_shared.git import Git
from benchfleet_shared.limits import SUITE_FILE
from benchfleet_shared.plan import Plan

_MAX_AGE_SECONDS = 24 * 3600
"""Or base would keep its old versions of dependencies that head installs anew."""
_OF_TOOLCHAINS = re.compile(
    r"(\w*_)?PATH|CC|CXX|\w*FLAGS|VIRTUAL_ENV|JAVA_HOME|(C?GO|CMAKE|CARGO|RUST|CUDA|PIP|PYTHON)\w*"
)


class KeptBuilds:
    """A build holds its own path, so it is kept for one side of one data directory."""

    def __init__(self, store: Path, plan: Plan, mirror: Git, journal: Journal) -> None:
        self._store = store
        self._plan = plan
        self._mirror = mirror
        self._journal = journal

    def entry(self, checkout: Checkout, given: Collection[str]) -> Path:
        """Where a side's build is kept. `given` are the paths that it has from head."""
        plan, git = self._plan, self._mirror
        # Without the suite file, so that a new threshold or budget needs no new build.
        listed = git.records("ls-tree", "-z", checkout.plan.commit)
        tree = [each for each in listed if not each.endswith(f"\t{SUITE_FILE}")]
        if given:
            tree += git.records("ls-tree", "-z", plan.sides[0].commit, "--", *given)
        named = set(re.findall(r"\w+", f"{plan.supported_if} {plan.build}"))
        env = {
            name: value
            for name, value in checkout.env().items()
            if name in named or name in checkout.plan.env or _OF_TOOLCHAINS.fullmatch(name)
        }
        commands = plan.supported_if, plan.build, plan.caches, plan.submodules
        key = repr((str(checkout.room.root), tree, commands, sorted(env.items())))
        return self._store / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]

    def restore(self, entry: Path, checkout: Checkout) -> bool:
        """Returns whether the side now has that build."""
        built_at = entry / "built"
        if not (built_at.exists() and time.time() - built_at.stat().st_mtime < _MAX_AGE_SECONDS):
            return False
        room = checkout.room
        copy = room.root.with_name(f"{room.root.name}.kept")
        if error := copy_tree(entry / "files", copy):
            self._journal.log.note(f"The kept build of {checkout.side} cannot be used: {error}")
            return False
        # The same tree may be another commit's.
        remove_tree(copy / room.checkout.name / ".git")
        (room.checkout / ".git").rename(copy / room.checkout.name / ".git")
        remove_tree(room.root)
        copy.rename(room.root)
        os.utime(entry)
        self._journal.caveat(
            f"The build of {checkout.side} was kept from an earlier run; --fresh builds it again."
        )
        return True

    def keep(self, entry: Path, checkout: Checkout) -> None:
        """A copy, taken before any round can leave something behind."""
        remove_tree(entry)
        entry.mkdir(parents=True)
        if error := copy_tree(checkout.room.root, entry / "files"):
            self._journal.log.note(f"The build of {checkout.side} is not kept: {error}")
        else:
            (entry / "built").touch()
        self._journal.check_in()
