"""The profilers: how each is started around a benchmark, and what helps when it gives nothing."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from benchfleet_agent.worker.profiling.formats import read_perf_script, read_pprof_raw
from benchfleet_shared.harnesses.contract import (
    CompiledHarness,
    Harness,
    HarnessEnv,
    ProfilerKind,
    SingleRun,
    lockstep_helper,
    prepend_path,
)
from benchfleet_shared.model.stacks import Stacks, read_folded

_MOST_SAMPLES = 5000
_PY_SPY_REMEDIES = {
    r"py-spy: (command )?not found": (
        "py-spy is not installed; run `pip install py-spy` in the agent's environment"
    ),
    r"Permission Denied: Try|os error (1|13)\)|EPERM": (
        "py-spy may not trace processes here; set kernel.yama.ptrace_scope to 1 or less"
    ),
}


@dataclass(frozen=True)
class ProfileRequest:
    """One profiled run of one side."""

    benchmarks: Mapping[str, SingleRun]
    """By the name of the file, in $BENCH_PROFILE, that is to hold the benchmark's samples."""
    run: str
    """The suite's `run` line."""
    env: HarnessEnv
    """Chooses these benchmarks."""
    hooks: str

    @property
    def only(self) -> tuple[str, SingleRun]:
        """The quoted path of the samples, and the benchmark, if there is just one."""
        [(file, benchmark)] = self.benchmarks.items()
        return f'"$BENCH_PROFILE"/{file}', benchmark


class Profiler(ABC):
    """A way to sample one side's stacks."""

    name: ClassVar[str]
    samples_a_second: ClassVar[int]
    remedies: ClassVar[Mapping[str, str]] = {}
    """For a regular expression that matches its errors: the cause, and then the remedy."""
    no_samples: ClassVar[str] = (
        "the profiler found too few samples; see the log, or name a command under `profile`"
    )
    wraps_calls: ClassVar[bool] = False
    """It starts inside the harness, around a benchmark's calls, so one process serves many."""
    sees_waiting: ClassVar[bool] = False
    least_runs: ClassVar[int] = 1

    @abstractmethod
    def environment(self, request: ProfileRequest) -> HarnessEnv: ...

    def read(self, text: str) -> Stacks:
        return read_folded(text)

    def rate(self, seconds: float) -> int:
        """Samples a second for a run of this length. A long one must not fill the disk."""
        return max(round(min(self.samples_a_second, _MOST_SAMPLES / seconds)), 1)

    def remedy(self, errors: str) -> str | None:
        return next((text for sign, text in self.remedies.items() if re.search(sign, errors)), None)


class _CallProfiler(Profiler):
    """A profiler that the lockstep hooks start, in place of taking turns."""

    wraps_calls = True

    def environment(self, request: ProfileRequest) -> HarnessEnv:
        return request.env | _own_tools(request.hooks)


class _PySpy(_CallProfiler):
    name = ProfilerKind.PY_SPY
    samples_a_second = 250
    remedies = _PY_SPY_REMEDIES
    sees_waiting = True


class _Node(_CallProfiler):
    name = ProfilerKind.NODE
    samples_a_second = 1000


class _PySpyOnProcesses(Profiler):
    """py-spy on each Python process of a command, from its start to its end."""

    name = ProfilerKind.PY_SPY
    samples_a_second = _PySpy.samples_a_second
    remedies = _PY_SPY_REMEDIES

    def environment(self, request: ProfileRequest) -> HarnessEnv:
        [file] = request.benchmarks
        start_up = prepend_path("PYTHONPATH", posixpath.join(request.hooks, "python"))
        env = HarnessEnv({"BENCH_PROFILE_PROCESS": file}, [start_up])
        return request.env | env | lockstep_helper(request.hooks) | _own_tools(request.hooks)


@dataclass(frozen=True)
class _Pprof(Profiler):
    harness: CompiledHarness
    name = ProfilerKind.PPROF
    samples_a_second = 500
    remedies: ClassVar = {r'no such tool "pprof"': "Go lacks its tool pprof; install all of Go"}

    def environment(self, request: ProfileRequest) -> HarnessEnv:
        output, benchmark = request.only
        env = self.harness.single_run(benchmark)
        data = '"$BENCH_PROFILE"/cpu.pprof'
        command = f"({env.command} -test.cpuprofile={data}); go tool pprof -raw {data} >{output}"
        return env | HarnessEnv(command=command)

    def read(self, text: str) -> Stacks:
        return read_pprof_raw(text)


@dataclass(frozen=True)
class _Perf(Profiler):
    harness: CompiledHarness | None
    name = ProfilerKind.PERF
    samples_a_second = 999
    remedies: ClassVar = {
        r"perf\S*:? (command )?not found": (
            "perf is not installed; install linux-perf or linux-tools where the commands run"
        ),
        r"perf_event_paranoid|perf_event_open|No permission to enable": (
            "perf may not sample here; set kernel.perf_event_paranoid to 2 or less, and in a "
            "container allow the system call perf_event_open"
        ),
    }

    def environment(self, request: ProfileRequest) -> HarnessEnv:
        output, benchmark = request.only
        env = self.harness.single_run(benchmark) if self.harness else request.env
        data = '"$BENCH_PROFILE"/perf.data'
        # Without frame pointers, which most builds omit, only DWARF gives the callers.
        record = (
            'perf record --no-buildid-cache -e cpu-clock:u -F "$BENCH_PROFILE_RATE" '
            f"--call-graph dwarf -o {data} -- bash -eo pipefail -c "
            f"{shlex.quote(env.command or request.run)}"
        )
        script = f"perf script -i {data} -F ip,sym,dso,srcline --full-source-path >{output}"
        # perf would otherwise ask servers for debug information.
        return env | HarnessEnv(
            {"DEBUGINFOD_URLS": ""}, command=f"{record} || [ -s {data} ]; {script}"
        )

    def read(self, text: str) -> Stacks:
        return read_perf_script(text)


@dataclass(frozen=True)
class _SuitesCommand(Profiler):
    command: str
    name = "the suite's command"
    samples_a_second = 250
    no_samples = (
        "the command under `profile` printed too few samples; print lines such as `a;b 120`"
    )
    least_runs = 3  # Its counts may be weights, whose noise shows only between runs.

    def environment(self, request: ProfileRequest) -> HarnessEnv:
        output, benchmark = request.only
        env = {"BENCH_BENCHMARK": benchmark.names[0], "BENCH_CALLS": str(benchmark.calls)}
        return request.env | HarnessEnv(env, command=f"{{ {self.command}\n}} >{output}")


def profilers_for(
    command: str | None, harness: Harness | None, takes_turns: bool
) -> Sequence[Profiler]:
    """The profilers to try, in order, until one gives samples."""
    if command:
        return [_SuitesCommand(command)]
    if isinstance(harness, CompiledHarness):
        return [_Pprof(harness) if harness.profiler == ProfilerKind.PPROF else _Perf(harness)]
    if harness:
        return [_Node() if harness.profiler == ProfilerKind.NODE else _PySpy()]
    return [*([_PySpy()] if takes_turns else []), _PySpyOnProcesses(), _Perf(None)]


def _own_tools(hooks: str) -> HarnessEnv:
    """Puts the folder that holds the agent's copy of py-spy first in PATH."""
    return HarnessEnv(exports=[prepend_path("PATH", posixpath.join(hooks, "bin"))])
