"""The files that define the benchmarks: the sides are comparable only if these are the same."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.git.command import Git
from benchfleet_shared.model.samples import Side

_BENCHMARK_PATH = re.compile(r"(^|[/_.-])(bench(es|marks?)?|perf)([/_.-]|$)", re.IGNORECASE)
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_PROSE = (".md", ".rst")
_NOT_CODE = (*_PROSE, ".yml", ".yaml")


def copy_from_head(paths: Iterable[str], head: Checkout, base: Checkout) -> None:
    """Give base head's version of these paths. Its own are set aside, for `swapping_scripts`."""
    for index, path in enumerate(paths):
        source, target = head.directory / path, base.directory / path
        if not os.path.lexists(source):
            raise JobFailedError(f"`from-head` names {path}, which head lacks; correct the path")
        if not (head.dirs.contains(source.parent) and base.dirs.contains(target.parent)):
            raise JobFailedError(
                f"`from-head` names {path}, behind a link that leaves the checkout"
            )
        if os.path.lexists(target):
            target.rename(_aside(base, Side.BASE, index))
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target, follow_symlinks=False)


def swapping_scripts(paths: Sequence[str], base: Checkout) -> tuple[str, str]:
    """A script that gives base its own files back, and one that gives it head's again."""
    swap, swap_back = list[str](), list[str]()
    for index, path in enumerate(map(shlex.quote, paths)):
        own, heads = (shlex.quote(base.dirs.job_path(_aside(base, each, index))) for each in Side)
        swap.insert(0, f"mv -- {path} {heads}; [ ! -e {own} ] || mv -- {own} {path}")
        swap_back.append(f"rm -rf -- {path}; mv -- {heads} {path}")
    return "\n".join(swap), "\n".join(swap_back)


def _aside(base: Checkout, whose: Side, index: int) -> Path:
    return base.dirs.scratch / f"files-of-{whose}-{index}"


def files_of(benchmarks: Iterable[str]) -> set[str]:
    """The files in names such as `tests/a.py::test_b`."""
    return {name.partition("::")[0] for name in benchmarks if "::" in name}


@dataclass(frozen=True)
class CommitDiff:
    """The files that differ between base and head, and what `from-head` did about them."""

    added: Collection[str] = ()
    modified: Collection[str] = ()
    from_head: Collection[str] = ()
    """The paths that were copied from head to base."""
    from_head_is_new: bool = False
    """Base had none of those paths."""
    removed: Collection[str] = ()

    @classmethod
    def between(
        cls, head: Checkout, base: Checkout, from_head: Collection[str], mirror: Git
    ) -> "CommitDiff":
        """Compare the commits. Call it before `copy_from_head`."""
        listed = mirror.records(
            "diff-tree", "-r", "-z", "--name-status", base.plan.commit, head.plan.commit
        )
        changes = list(zip(listed[::2], listed[1::2], strict=True))
        added, modified, removed = (
            [path for kind, path in changes if kind in kinds] for kinds in ("A", "MT", "D")
        )
        had_some = any(os.path.lexists(base.directory / path) for path in from_head)
        return cls(added, modified, from_head, bool(from_head) and not had_some, removed)

    @property
    def changes_copied_files(self) -> bool:
        """Whether base was given a file that head added or modified."""
        return any(map(self._is_copied, (*self.added, *self.modified)))

    @property
    def replaces_files(self) -> bool:
        """Whether base has lost a file, or a version of one, that may have held a benchmark."""
        return any(map(self._is_copied, (*self.modified, *self.removed)))

    @property
    def in_own_code(self) -> list[str]:
        """The changed files of which each side has its own version."""
        return [path for path in (*self.added, *self.modified) if not self._is_copied(path)]

    @property
    def overwritten(self) -> set[str]:
        """The files of which base had its own version, and was given head's."""
        return set(filter(self._is_copied, self.modified))

    def benchmarks_are_new(self, script: str, output: str) -> bool:
        """Whether base failed because head added the benchmarks, going by its error output."""
        missed = set(_WORD.findall(script)) & set(_WORD.findall(output))
        return self.from_head_is_new or any(Path(path).name in missed for path in self.added)

    def caveat(self, benchmarks: Iterable[str]) -> str | None:
        """A warning if the sides ran the same code, or different benchmark files.

        A benchmark file is one with a word like "bench" in its path, or one in a benchmark's name.
        """
        changed = (*self.added, *self.modified, *self.removed)
        own_code = [e for e in changed if not (self._is_copied(e) or e.endswith(_PROSE))]
        if self.overwritten and not own_code:
            return "Only files in `from-head` changed, so both sides ran the same code."
        named_files = files_of(benchmarks)
        differing = [
            path
            for path in self.modified
            if path in named_files
            or (_BENCHMARK_PATH.search(path) and not path.endswith(_NOT_CODE))
            if not self._is_copied(path)
        ]
        if not differing:
            return None
        more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
        return (
            f"Benchmark files differ between the sides ({', '.join(differing[:3])}{more}), so they "
            "may not do the same work. List these files under `from-head`, so that both sides use "
            "head's version."
        )

    def _is_copied(self, path: str) -> bool:
        return any(Path(path).is_relative_to(copied) for copied in self.from_head)
