"""The files that define the benchmarks: the sides are comparable only if these are the same."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from benchfleet_agent.endings import JobFailedError
from benchfleet_agent.workspace.sides import Checkout
from benchfleet_shared.git import Git

_BENCHMARK_PATH = re.compile(r"(^|[/_.-])(bench(es|marks?)?|perf)([/_.-]|$)", re.IGNORECASE)
_NOT_CODE = (".md", ".rst", ".yml", ".yaml")


def copy_from_head(paths: Iterable[str], head: Checkout, base: Checkout) -> None:
    for path in paths:
        source, target = head.directory / path, base.directory / path
        if not os.path.lexists(source):
            raise JobFailedError(f"`from-head` names {path}, which head lacks; correct the path")
        if not (head.holds(source.parent) and base.holds(target.parent)):
            raise JobFailedError(
                f"`from-head` names {path}, behind a link that leaves the checkout"
            )
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target, follow_symlinks=False)


def are_new(script: str, from_head: Collection[str], head: Checkout, base: Checkout) -> bool:
    """Whether base predates the benchmarks. Ask before anything is copied or built."""
    words = set(re.findall(r"\w[\w./-]*", script))
    named = [word for word in words if ".." not in word and os.path.lexists(head.directory / word)]
    if from_head and not any(os.path.lexists(base.directory / path) for path in from_head):
        return True
    return any(not os.path.lexists(base.directory / path) for path in named)


def modified(head: Checkout, base: Checkout, from_head: Collection[str], mirror: Git) -> list[str]:
    """Files that both sides have, with different content."""
    commits = base.plan.commit, head.plan.commit
    paths = mirror.records("diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", *commits)
    return [path for path in paths if not any(Path(path).is_relative_to(p) for p in from_head)]


def caveat_if_differing(modified: Iterable[str], benchmarks: Iterable[str]) -> str | None:
    """A benchmark file is one named like it, or the file in a name such as `tests/a.py::test_b`."""
    homes = {name.partition("::")[0] for name in benchmarks if "::" in name}
    differing = [
        path
        for path in modified
        if path in homes or (_BENCHMARK_PATH.search(path) and not path.endswith(_NOT_CODE))
    ]
    if not differing:
        return None
    listed = ", ".join(differing[:3]) + (f" and {len(differing) - 3} more" if differing[3:] else "")
    return (
        f"Benchmark files differ between the sides ({listed}), so they may not do the same work; "
        "`from-head` gives both head's."
    )
