"""A suite that `benchctl init` is about to write."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

SECONDS_EACH = (0.1, 0.05, 0.02, 0.01, 0.005)
"""The times that `init` may give a benchmark. Many short rounds say more than a few long ones."""
_BENCHMARKS = re.compile(r"_*(micro|tests?[-_])?bench(es|marks?|marking)?([-_](tests?|suite))?_*")
_PERF = re.compile(r"perf(ormance)?([-_]tests?)?")


@dataclass(frozen=True)
class SuiteDraft:
    """The keys of a suite, and the comments that explain them."""

    name: str
    found: str
    """What it measures, in words."""
    run: str
    time_option: str = ""
    """The end of `run`, with {seconds} or {milliseconds} for the time that each benchmark gets."""
    seconds_each: float = max(SECONDS_EACH)
    build: Sequence[str] = ()
    build_comments: Sequence[str] = ("Once for each side, in a checkout of its own.",)
    run_comments: Sequence[str] = ()
    """What `run` leaves out, and why. `init` prints them too."""
    env: Mapping[str, str] = field(default_factory=dict)
    results: Mapping[str, str] | None = None
    allow_exit: Sequence[int] = ()
    from_head: Sequence[str] = ()
    judged_metrics: Sequence[str] = ()
    """Secondary metrics that get verdicts too."""
    submodules: Sequence[str] | None = None
    """The submodules to check out. None means all."""
    budget_seconds: float = 300

    @property
    def whole_run(self) -> str:
        seconds = self.seconds_each
        option = self.time_option.format(seconds=f"{seconds:g}", milliseconds=round(seconds * 1000))
        return f"{self.run} {option}".rstrip()


def benchmark_folders(files: Iterable[str]) -> list[str]:
    """The benchmark folder of each file, or the file itself if it is in no such folder.

    Base gets head's copy of these, so none may be a folder that holds the measured code.
    """
    return list(dict.fromkeys(map(_benchmark_folder, files)))


def _benchmark_folder(file: str) -> str:
    for folder in PurePosixPath(file).parents:
        for_tests = folder.parent.name in ("", "test", "tests")
        if _BENCHMARKS.fullmatch(folder.name) or (_PERF.fullmatch(folder.name) and for_tests):
            return str(folder)
        if folder.name in ("test", "tests", "src", "lib"):
            break
    return file
