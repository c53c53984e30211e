"""Go's `testing` package."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from benchfleet_shared.harnesses.contract import (
    CompiledHarness,
    HarnessEnv,
    HarnessRequest,
    ListingRunner,
    ProfilerKind,
    SingleRun,
    any_of,
    filter_env,
    hooks_on_path,
    literal,
)
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.harnesses.project import Project, cd_prefix, folder_of
from benchfleet_shared.model.selection import matches_of

_FUNCTION = re.compile(r"(?:^|\.)(Benchmark[^/.]*(?:/.*)?)$")
_LIST_TEST_FILES = (
    "go list -e -f '{{range .TestGoFiles}}{{$.Dir}}/{{.}}\n{{end}}"
    "{{range .XTestGoFiles}}{{$.Dir}}/{{.}}\n{{end}}' ./..."
)


class Go(CompiledHarness):
    """The adapter for Go. `go test` starts each test program through `benchfleet-go-test`."""

    formats = ("go",)
    command = re.compile(r"\bgo\b.*\btest\b.*-bench")
    rates_use_wall_time = True
    profiler = ProfilerKind.PPROF
    timing_loop = re.compile(r"^testing\.\(\*B\)\.(runN|launch|RunParallel)")

    def draft(self, project: Project) -> SuiteDraft | None:
        files = project.containing("*_test.go", r"^func Benchmark")
        modules = Counter(filter(None, (project.nearest(path, "go.mod") for path in files)))
        if not modules:
            return None
        module = folder_of("go.mod" if "go.mod" in modules else modules.most_common(1)[0][0])
        enter = cd_prefix(module)
        project.progress("Asking Go for its packages")
        listed = project.run(enter + _LIST_TEST_FILES).stdout.splitlines()
        tested = {posixpath.relpath(path, project.root) for path in listed if path}
        with_benchmarks = {folder_of(path) for path in tested.intersection(files)}
        packages, comments = ["./..."], []
        if 0 < len(with_benchmarks) < len(set(map(folder_of, tested))) / 2:
            folders = sorted(posixpath.relpath(each, module) for each in with_benchmarks)
            packages = [each if each == "." else f"./{each}" for each in folders]
            comments = ["Only the packages that have benchmarks: each is linked in every round."]
        test = f"{enter}go test -vet=off -run '^$'"
        return SuiteDraft(
            name="go",
            found="Go's benchmarks",
            build=[f"{test} {shlex.join(packages)}"],
            run=f"{test} -bench . -benchmem {shlex.join(packages)}",
            run_comments=comments,
            time_option="-benchtime {milliseconds}ms",
            results={"format": "go"},
            allow_exit=[1],
            judged_metrics=["allocations"],
        )

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        """Go lists only functions, so each is run once to find its sub-benchmarks."""
        listing = run(_wrapper(hooks) | HarnessEnv({"BENCH_GO_LIST": "functions"}))
        if not (functions := listing.lines):
            return listing.results
        chosen = [_functions_for(pattern, functions) for pattern in patterns]
        env = {"BENCH_GO_LIST": "sub-benchmarks"}
        if all(chosen):
            env["BENCH_GO_FILTER"] = _filter(name for each in chosen for name in each)
        return run(_wrapper(hooks) | HarnessEnv(env)).results

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        filtered = filter_env("BENCH_GO_FILTER", _filter(request.wanted), request)
        return _wrapper(request.hooks) | filtered if filtered.env else filtered

    def preparation(self, hooks: str) -> HarnessEnv:
        """Builds the test programs so that they report CPU time, and keeps them."""
        overlay = 'GOFLAGS="$GOFLAGS $(benchfleet-go-overlay)"'
        return _wrapper(hooks) | HarnessEnv({"BENCH_GO_SAVE": "1"}, [overlay])

    def single_run(self, request: SingleRun) -> HarnessEnv:
        found = _FUNCTION.search(request.names[0])
        package = request.names[0][: found.start()] if found else ""
        flags = [
            *("-test.run=^$", "-test.count=1", f"-test.bench={_filter(request.names)}"),
            f"-test.benchtime={request.calls}x",
        ]
        # The collector's threads would look like the benchmark's own.
        trial = "GOGC=off BENCH_GO_TRIAL=1 " if request.is_watched else ""
        return HarnessEnv(
            command=f'. "${{BENCH_OUTPUT%/*}}"/go-tests/{shlex.quote(package)}/start.bash; '
            f'{trial}exec "${{program[@]}}" {shlex.join(flags)}'
        )

    def usual_name(self, name: str, known: Collection[str]) -> str:
        """With one CPU, a lone `size-10` looks to the reader like `size` on ten CPUs."""
        if name in known:
            return name
        numbered = [each for each in known if re.sub(r"-\d+$", "", each) == name]
        return numbered[0] if len(numbered) == 1 else name


def _wrapper(hooks: str) -> HarnessEnv:
    """GOFLAGS is split at spaces, so the wrapper is found through PATH."""
    return HarnessEnv(
        exports=[
            hooks_on_path(hooks),
            'GOFLAGS="$(go env GOFLAGS 2>/dev/null) -exec=benchfleet-go-test"',
        ]
    )


def _functions_for(pattern: str, functions: Sequence[str]) -> list[str]:
    """The functions that match the pattern, or the part of it before a sub-benchmark's name."""
    function = re.match(r".*Benchmark[^/]*|[^/]*", pattern)
    before = function[0] if function and function[0].strip("*") else pattern
    return matches_of(pattern, functions) or matches_of(before, functions)


def _filter(names: Iterable[str]) -> str:
    """Go matches each level of a name against the part of the filter between the same slashes."""
    leaves: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for found in filter(None, map(_FUNCTION.search, names)):
        *parents, leaf = found[1].split("/")
        # Under `-cpu 1,8`, the reader keeps the ending that Go adds to a name.
        leaves[tuple(parents)] |= {leaf, re.sub(r"-\d+$", "", leaf)}
    return "|".join(
        "/".join([*(any_of([literal(each)]) for each in parents), any_of(map(literal, last))])
        for parents, last in sorted(leaves.items())
    )
