"""The folders that a suite declares as caches, kept on the agent from job to job."""

import dataclasses
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.host.files import copy_tree
from benchfleet_shared.model.plan import CachePlan, ExecutorKind, Plan
from benchfleet_shared.model.samples import Side

_CCACHE = "CCACHE_DIR"
_OTHER_KEY = "the latest, of another key"


@dataclass(frozen=True)
class _Copy:
    """One side's copy of a cache, and the entry of the store that it will be saved to."""

    checkout: Checkout
    folder: Path
    entry: Path

    @property
    def is_intact(self) -> bool:
        folder = self.folder
        return folder.is_dir() and not folder.is_symlink() and self.checkout.dirs.contains(folder)


class Caches:
    """A job's caches. Each side works on a copy, which is saved when the job ends."""

    def __init__(self, store: Path, plan: Plan, executor: ExecutorKind, reporter: Reporter) -> None:
        self._store = store
        self._plan = plan
        self._executor = executor
        self._reporter = reporter
        self._restored: dict[Side, list[_Copy]] = {}
        self._missed: set[Side] = set()
        self._to_save: dict[Side, list[_Copy]] = {}

    def restore(self, checkout: Checkout) -> None:
        dirs = checkout.dirs
        self._restored[checkout.side] = []
        for cache in self._plan.caches:
            name = cache.env or cache.path or ""
            folder = _folder(cache, dirs)
            if not dirs.contains(folder.parent) or os.path.lexists(folder):
                self._missed.add(checkout.side)
                self._reporter.caveat(f"The cache {name} was not used: the commit has that path.")
                continue
            copy = _Copy(
                checkout, folder, self._scope(cache, checkout, folder) / _key(cache, checkout)
            )
            folder.parent.mkdir(parents=True, exist_ok=True)
            filled_from = self._fill(copy, cache)
            self._reporter.log.note(f"Cache {name} of {checkout.side}: {filled_from}")
            if filled_from == _OTHER_KEY or not folder.exists():
                self._missed.add(checkout.side)
            if filled_from == _OTHER_KEY and cache.env != _CCACHE and len(self._plan.sides) > 1:
                self._reporter.caveat(
                    f"The cache {name} of {checkout.side} was made for other `key-files`; "
                    "the sides are comparable only if `build` brought it up to date."
                )
            self._restored[checkout.side].append(copy)
            if cache.env:
                folder.mkdir(exist_ok=True)

    def variables(self, dirs: SideDirs) -> dict[str, str]:
        """The variables that tell a side's commands where its caches are."""
        caches = self._plan.caches
        variables = {each.env: dirs.job_path(_folder(each, dirs)) for each in caches if each.env}
        if _CCACHE in variables:
            # Otherwise the checkout's path is part of every hash, and the other side never hits.
            above = str(Path(dirs.job_path(dirs.checkout)).parent)
            variables |= {"CCACHE_BASEDIR": above, "CCACHE_NOHASHDIR": "1"}
        return variables

    def for_build(self, side: Side) -> dict[str, str]:
        """The variables that only `build` gets. `run` must have the same ones on both sides."""
        return (
            {"BENCH_CACHE_HIT": str(side not in self._missed).lower()} if self._plan.caches else {}
        )

    def note_built(self, side: Side) -> None:
        """Mark a side's caches for saving. Those of a failed or untrusted build are never saved."""
        if self._plan.trusted:
            self._to_save[side] = self._restored.get(side, [])

    def forget(self, side: Side) -> None:
        self._to_save.pop(side, None)

    def save(self) -> None:
        """Save the caches. Base's go last: they began as head's, and so hold what both need."""
        for copy in (each for copies in self._to_save.values() for each in copies):
            try:
                if copy.is_intact:
                    # Move the old entry away first, so that a crash leaves no partial one.
                    if copy.entry.exists():
                        copy.entry.rename(copy.checkout.dirs.root / copy.entry.parent.name)
                    copy.entry.parent.mkdir(parents=True, exist_ok=True)
                    copy.folder.rename(copy.entry)
                    os.utime(copy.entry)
            except OSError as error:
                self._reporter.caveat(f"A cache was not saved: {error.strerror}.")

    def _scope(self, cache: CachePlan, checkout: Checkout, folder: Path) -> Path:
        """The folder of the store for jobs that may share this cache.

        Most tools write a cache's own path into it, and some write their secrets.
        """
        plan = self._plan
        place = None if cache.env == _CCACHE else checkout.dirs.job_path(folder)
        container = plan.container and dataclasses.replace(plan.container, afresh=False, args={})
        whose = plan.repository_url, plan.suite, sorted(plan.cell.items()), checkout.plan.name
        executor = f"<Executor.{self._executor.name}: '{self._executor}'>"
        # This exact text names the caches on users' disks. Changing it would empty them.
        text = f"({whose!r}, ({executor}, {container!r}, {place!r}, {plan.secrets!r}))"
        return self._store / _digest(text.encode())

    def _source(self, copy: _Copy, cache: CachePlan) -> tuple[Path | None, str]:
        """The folder to fill a cache from, and its description for the log."""
        for head in self._to_save.get(Side.HEAD, []):
            # ccache looks files up by content, so base cannot get head's objects by mistake.
            alike = head.entry.parent == copy.entry.parent and cache.env == _CCACHE
            if head.is_intact and (alike or head.entry == copy.entry):
                return head.folder, "head's"
        if copy.entry.is_dir():
            return copy.entry, "the same key"
        if latest := min(copy.entry.parent.glob("*"), key=_age, default=None):
            return latest, _OTHER_KEY
        return None, "empty"

    def _fill(self, copy: _Copy, cache: CachePlan) -> str:
        source, words = self._source(copy, cache)
        if source is None:
            return words
        error = copy_tree(source, copy.folder)
        self._reporter.raise_if_cancelled()
        return words if error is None else f"empty, as it could not be copied ({error})"


def _folder(cache: CachePlan, dirs: SideDirs) -> Path:
    return dirs.scratch / "caches" / cache.env if cache.env else dirs.checkout / (cache.path or "")


def _key(cache: CachePlan, checkout: Checkout) -> str:
    paths = sorted({path for pattern in cache.key_files for path in checkout.files(pattern)})
    named = [(str(e.relative_to(checkout.directory)), _digest(e.read_bytes())) for e in paths]
    return _digest(repr(named).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _age(entry: Path) -> int:
    return -entry.stat().st_mtime_ns
