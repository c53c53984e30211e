"""What every harness adapter offers.

An adapter never edits a suite's `run` line. It reaches the harness through variables that the
harness, or the tool that starts it, already reads, so a hand-written line works as `init`'s does.
"""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, NamedTuple

from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.harnesses.project import Project

MAX_VARIABLE_BYTES = 100_000
"""Linux refuses to start a program with a variable over 128 KiB."""


@dataclass(frozen=True)
class HarnessRequest:
    """What one run of a harness is to do."""

    hooks: str
    """The folder of `hooks/`, as the command sees it."""
    format: str | None = None
    """The format of the results, once it is known."""
    wanted: Collection[str] = ()
    skipped: Collection[str] = ()
    """Known benchmarks that need not run. If there are none, the harness runs everything."""
    cpu_timer: bool = False
    """Ask for CPU time in place of wall time."""
    lockstep: bool = False
    """Take turns with the other side, through the pipes in $BENCH_LOCKSTEP."""
    keep_collecting: bool = False
    """Run the rest when one file cannot be imported, as a new benchmark often cannot on base."""


@dataclass(frozen=True)
class HarnessEnv:
    """The environment variables that pass a request to a harness."""

    env: Mapping[str, str] = field(default_factory=dict)
    exports: Sequence[str] = ()
    """Assignments for the shell to expand: only it knows a container's own variables."""
    command: str | None = None
    """Runs in place of the suite's `run` line, and prints its results to stdout."""

    def __or__(self, other: "HarnessEnv") -> "HarnessEnv":
        exports = [*self.exports, *other.exports]
        return HarnessEnv({**self.env, **other.env}, exports, other.command or self.command)

    def script(self, run: str) -> str:
        """Puts the exports before `run`, on its first line, so errors keep their line numbers."""
        exports = "".join(f"export {each}; " for each in dict.fromkeys(self.exports))
        return exports + (self.command or run)


class ListingOutput(NamedTuple):
    """The output of a run that was asked to list its benchmarks."""

    lines: list[str]
    """The lines of the file $BENCH_LIST, which the hooks write."""
    output: str
    """Its stdout, and the file $BENCH_OUTPUT."""
    results: list[str]
    """The benchmarks in its results, if it gave any."""


ListingRunner = Callable[[HarnessEnv], ListingOutput]
"""Runs the suite's `run` line on one side."""


class ProfilerKind(StrEnum):
    """A tool that samples a benchmark's stacks. Reports show the value."""

    PY_SPY = "py-spy"
    PPROF = "pprof"
    PERF = "perf"
    NODE = "Node's profiler"


class Harness(ABC):
    """The adapter of one benchmark harness."""

    formats: ClassVar[tuple[str, ...]]
    """The ids of its readers."""
    command: ClassVar[re.Pattern[str]]
    """Matches a `run` line that starts this harness."""
    needs_compiling: ClassVar[bool] = True
    """Whether a change to its benchmark files takes a new build."""
    takes_turns: ClassVar[bool] = False
    """Whether its hook can make it follow the lockstep protocol."""
    profiler: ClassVar[ProfilerKind]
    timing_loop: ClassVar[re.Pattern[str]]
    """Matches `FUNCTION (FILE)` for its frames that call a benchmark. A profile starts below."""

    @abstractmethod
    def draft(self, project: Project) -> SuiteDraft | None:
        """A suite for the project's benchmarks, or None if it has none for this harness."""

    @abstractmethod
    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        """The benchmarks' names, as in the results. Names that match no pattern may be missing."""

    @abstractmethod
    def environment(self, request: HarnessRequest) -> HarnessEnv:
        """The variables that make the harness do what `request` asks."""

    def usual_name(self, name: str, known: Collection[str]) -> str:
        """Maps a benchmark's name in a filtered run to its name in an unfiltered run."""
        return name


class SingleRun(NamedTuple):
    """A request to run one benchmark in a process of its own."""

    names: Sequence[str]
    """Its name, and then any that it had before a rename."""
    seconds: float
    calls: int
    """About as many as take `seconds`. A harness uses whichever of the two it can."""
    is_watched: bool = False
    """Its threads are being watched, so the runtime should not start work of its own."""


class CompiledHarness(Harness):
    """The adapter of a harness whose timing loop is compiled in, so that it cannot take turns.

    It can run one benchmark at a time and report CPU time, so the kernel can alternate the sides.
    """

    rates_use_wall_time: ClassVar[bool]

    def preparation(self, hooks: str) -> HarnessEnv | None:
        """Variables for a run of the suite's `run` line that must come before any single run."""
        return None

    def needs_wall_time(self, name: str) -> bool:
        """Whether the benchmark declares that CPU time does not measure it."""
        return False

    @abstractmethod
    def single_run(self, request: SingleRun) -> HarnessEnv: ...


def prepend_path(variable: str, folder: str) -> str:
    """An export that puts a folder at the front of a search path."""
    return f"{variable}={shlex.quote(folder)}${{{variable}:+:${variable}}}"


def lockstep_helper(hooks: str, variable: str = "PYTHONPATH") -> HarnessEnv:
    """Lets Python import the modules of `hooks/lockstep`."""
    return HarnessEnv(exports=[prepend_path(variable, posixpath.join(hooks, "lockstep"))])


def hooks_on_path(hooks: str) -> str:
    """An export that lets the programs of `hooks/bin` be started by name."""
    return f"PATH=$PATH:{shlex.quote(posixpath.join(hooks, 'bin'))}"


def literal(name: str) -> str:
    """Escapes a name for any harness's regular expressions. POSIX refuses an escaped `]` or `}`."""
    return re.sub(r"[.^$*+?(){[|\\]", r"\\\g<0>", name)


def any_of(expressions: Iterable[str]) -> str:
    """A regular expression that matches a whole name against any of `expressions`."""
    return f"^({'|'.join(sorted(set(expressions)))})$"


def filter_env(variable: str, expression: str, request: HarnessRequest) -> HarnessEnv:
    """Sets the variable if something is to be skipped. With too long a filter, everything runs."""
    fits = len(expression.encode()) < MAX_VARIABLE_BYTES
    return HarnessEnv({variable: expression} if request.skipped and fits else {})
