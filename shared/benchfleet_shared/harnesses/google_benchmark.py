"""Google Benchmark."""

import re
import shlex
from collections.abc import Sequence

from benchfleet_shared.harnesses import cmake
from benchfleet_shared.harnesses.contract import (
    Controls,
    Harness,
    Lister,
    Request,
    any_of,
    filtering,
    literal,
)
from benchfleet_shared.harnesses.draft import Draft
from benchfleet_shared.harnesses.project import Project

_REGISTERS = r"^\s*BENCHMARK(_[A-Z_0-9]+)?\s*\(|\bRegisterBenchmark\s*\("
_SOURCES = ("*.cc", "*.cpp", "*.cxx", "*.cu", "*.c++")


class GoogleBenchmark(Harness):
    """Reached through its own variables. A flag on the `run` line wins over each."""

    formats = ("google-benchmark",)
    command = re.compile(r"--benchmark_\w+")

    def draft(self, project: Project) -> Draft | None:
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
        if len(programs) == 1:
            run = f'{programs[0]} --benchmark_out="$BENCH_OUTPUT"'
            time_option = "--benchmark_min_time={seconds}"
        else:
            run = f'for program in {" ".join(programs)}; do "$program" --benchmark_format=json'
            time_option = "--benchmark_min_time={seconds}; done"
        return Draft(
            name="cmake",
            found="Google Benchmark",
            build=build.commands,
            build_comments=[*Draft.build_comments, *build.comments],
            run=run,
            time_option=time_option,
            results={"format": "google-benchmark"},
        )

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: Lister) -> list[str]:
        listing = run(Controls({"BENCHMARK_LIST_TESTS": "true"}))
        # Newer versions list in the format that is asked for the results.
        in_json = re.findall(r'^\s*"name": "(.*)",?$', listing.output, re.MULTILINE)
        return listing.results or in_json or listing.output.splitlines()

    def controls(self, request: Request) -> Controls:
        return filtering("BENCHMARK_FILTER", any_of(map(literal, request.wanted)), request)
