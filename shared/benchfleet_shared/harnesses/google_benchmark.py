"""Google Benchmark."""

import math
import re
import shlex
import time
from collections.abc import Sequence

from benchfleet_shared.harnesses import cmake
from benchfleet_shared.harnesses.contract import (
    CompiledHarness,
    HarnessEnv,
    HarnessRequest,
    ListingRunner,
    ProfilerKind,
    SingleRun,
    any_of,
    filter_env,
    literal,
)
from benchfleet_shared.harnesses.draft import SECONDS_EACH, SuiteDraft
from benchfleet_shared.harnesses.project import Project
from benchfleet_shared.text.quantities import plural

_REGISTERS = r"^\s*BENCHMARK(_[A-Z_0-9]+)?\s*\(|\bRegisterBenchmark\s*\("
_SOURCES = ("*.cc", "*.cpp", "*.cxx", "*.cu", "*.c++")
# The flag wins over the variable, which lockstep sets to make its rounds shorter.
_MIN_TIME = "--benchmark_min_time=${{BENCHMARK_MIN_TIME:-{seconds}}}"
_SECONDS_FOR_ALL, _SLOW_SECONDS = 3, 0.2
_CASE_TIMEOUT_SECONDS, _MAX_CASES_TO_TIME = 1.5, 500


class GoogleBenchmark(CompiledHarness):
    """The adapter for Google Benchmark. It sets BENCHMARK_* variables, which flags override."""

    formats = ("google-benchmark",)
    command = re.compile(r"--benchmark_\w+")
    rates_use_wall_time = False
    profiler = ProfilerKind.PERF
    timing_loop = re.compile(
        r"/libbenchmark|^benchmark::.*\bRun|/benchmark_(runner|register|api_internal)\.cc"
    )

    def draft(self, project: Project) -> SuiteDraft | None:
        sources = [
            path
            for pattern in _SOURCES
            for path in project.containing(pattern, _REGISTERS)
            if "catch2" not in project.text(path).lower()  # Which has a macro of the same name.
        ]
        if not (sources and project.nearest(sources[0], "CMakeLists.txt")):
            return None
        build = cmake.plan_build(project, sources)
        programs = [shlex.quote(each) for each in build.programs]
        slow: list[str] = []
        if project.may_install and build.is_configured:
            project.progress("Building the benchmarks, to find those that are slow to run")
            if project.run("\n".join(build.commands)).ok:
                slow = [name for program in programs for name in _slow_cases(project, program)]
        if len(programs) == 1:
            run = f'{programs[0]} --benchmark_out="$BENCH_OUTPUT"'
            time_option = _MIN_TIME
        else:
            run = f'for program in {" ".join(programs)}; do "$program" --benchmark_format=json'
            time_option = f"{_MIN_TIME}; done"
        return SuiteDraft(
            name="cmake",
            found="Google Benchmark",
            build=build.commands,
            build_comments=[*SuiteDraft.build_comments, *build.comments],
            run=run,
            run_comments=[_why_left_out(slow)] if slow else [],
            env={"BENCHMARK_FILTER": f"-{any_of(map(literal, slow))}"} if slow else {},
            time_option=time_option,
            results={"format": "google-benchmark"},
        )

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        listing = run(HarnessEnv({"BENCHMARK_LIST_TESTS": "true"}))
        # Newer versions list in the format that is asked for the results.
        in_json = re.findall(r'^\s*"name": "(.*)",?$', listing.output, re.MULTILINE)
        return listing.results or in_json or listing.output.splitlines()

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        return filter_env("BENCHMARK_FILTER", any_of(map(literal, request.wanted)), request)

    def needs_wall_time(self, name: str) -> bool:
        return not {"real_time", "manual_time"}.isdisjoint(name.split("/"))

    def single_run(self, request: SingleRun) -> HarnessEnv:
        return HarnessEnv(
            {
                "BENCHMARK_FILTER": any_of(map(literal, request.names)),
                "BENCHMARK_MIN_TIME": f"{request.seconds:.3f}",
            }
        )


def _slow_cases(project: Project, program: str) -> list[str]:
    """The slowest cases, which must be left out for the program to run in a few seconds.

    A set-up for the largest of a range of sizes can take most of a round, and no result shows it.
    Every function keeps at least one case.
    """
    started = time.monotonic()
    names = project.run(f"{program} --benchmark_list_tests").stdout.splitlines()
    start_up = time.monotonic() - started
    if len(names) > _MAX_CASES_TO_TIME:
        return []

    def seconds_of(name: str) -> float:
        alone = shlex.quote(f"--benchmark_filter={any_of([literal(name)])}")
        limit, started = _CASE_TIMEOUT_SECONDS + 2 * start_up, time.monotonic()
        project.run(
            f"timeout {limit:.1f} {program} {alone} --benchmark_min_time={min(SECONDS_EACH)}"
        )
        taken = time.monotonic() - started
        return math.inf if taken >= limit - 0.1 else taken - start_up

    seconds, left_out = {name: seconds_of(name) for name in names}, []
    for name in sorted(names, key=seconds.__getitem__)[::-1]:
        if sum(seconds.values()) <= _SECONDS_FOR_ALL or seconds[name] < _SLOW_SECONDS:
            break
        if sum(each.partition("/")[0] == name.partition("/")[0] for each in seconds) > 1:
            del seconds[name]
            left_out.append(name)
    return left_out


def _why_left_out(slow: Sequence[str]) -> str:
    return (
        f"BENCHMARK_FILTER leaves out {plural(len(slow), 'case')} that would take most of a round, "
        f"such as {slow[0]}. Other cases of the same functions are measured."
    )
