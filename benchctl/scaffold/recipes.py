"""Recognises a repository's benchmarks."""

import re
import shlex

from benchctl.scaffold import python
from benchctl.scaffold.drafts import Draft
from benchctl.scaffold.survey import Survey
from benchfleet_shared.errors import NotFoundError


def draft_suites(survey: Survey, command: str | None) -> list[Draft]:
    if command:
        return [_whole_command(survey, command, "the command")]
    harnesses = (python.pytest_benchmark, _go, _cargo, _google_benchmark, _vitest)
    drafts = [draft for recipe in harnesses if (draft := recipe(survey))]
    if drafts := drafts or [draft for draft in [_script(survey)] if draft]:
        return drafts
    raise NotFoundError(
        f"found no benchmarks in {survey.root}; name what to time, as in "
        "`benchctl init -- python bench.py`"
    )


def _whole_command(survey: Survey, command: str, found: str) -> Draft:
    words = re.findall(r"\w[\w./-]*", command)
    scripts = [word for word in words if word in survey.paths and re.search("bench|perf", word)]
    from_head = python.benchmark_folders(scripts)
    if not python.is_package(survey):
        return Draft("bench", found, command, from_head=from_head)
    build = python.environment(survey, ["pytest"] if "pytest" in words else [])
    run = python.in_environment(command)
    return Draft("bench", found, run, build, python.WHY_VENV, from_head=from_head)


def _script(survey: Survey) -> Draft | None:
    """Without a harness: the one thing that looks like a benchmark, or else a package's tests."""
    if target := re.search(r"^(bench|benchmarks?)\s*:", survey.text("Makefile"), re.M):
        return _whole_command(survey, f"make {target[1]}", f"`make {target[1]}`")
    for path in survey.paths:
        named = re.fullmatch(
            r"([^/]+/)?(run_)?bench[^/]*\.(py|sh)|bench\w*/[^/_][^/]*\.(py|sh)", path
        )
        if named and not path.endswith("conftest.py"):
            program = "python3" if path.endswith(".py") else "bash"
            return _whole_command(survey, shlex.join([program, path]), path)
    if python.is_package(survey) and survey.containing("*test_*.py", r"def test"):
        return _whole_command(survey, "python -m pytest -q", "the time that the tests take")
    return None


def _go(survey: Survey) -> Draft | None:
    files = survey.containing("*_test.go", r"^func Benchmark")
    if not (files and "go.mod" in survey.paths):
        return None
    return Draft(
        name="go",
        found="Go's benchmarks",
        build=["go test -run '^$' ./..."],
        run="go test -run '^$' -bench . -benchmem -benchtime 100ms ./...",
        format="go",
        allow_exit=[1],
    )


def _cargo(survey: Survey) -> Draft | None:
    manifests = survey.named("*Cargo.toml")
    uses_criterion = any("criterion" in survey.text(path) for path in manifests)
    if not (uses_criterion or (manifests and survey.containing("*.rs", r"#\[bench\]"))):
        return None
    return Draft(
        name="cargo",
        found="Criterion" if uses_criterion else "cargo bench",
        build=["cargo bench --no-run"],
        run="cargo bench --bench '*' -- --noplot --warm-up-time 0.2 --measurement-time 0.5"
        if uses_criterion
        else "cargo bench",
        format="criterion" if uses_criterion else "cargo",
        from_head=["benches"] if survey.named("benches/*") else [],
    )


def _google_benchmark(survey: Survey) -> Draft | None:
    linked = r"target_link_libraries\s*\(\s*([\w.-]+)\s[^)]*\bbenchmark(::benchmark)?(_main)?\b"
    for path in survey.containing("*CMakeLists.txt", linked):
        target = re.findall(linked, survey.text(path))[0][0]
        program = shlex.quote(f"build/{path.removesuffix('CMakeLists.txt')}{target}")
        return Draft(
            name="cmake",
            found="Google Benchmark",
            build=[
                "cmake -B build -DCMAKE_BUILD_TYPE=Release",
                f"cmake --build build --parallel --target {target}",
            ],
            run=f'{program} --benchmark_min_time=0.1 --benchmark_out="$BENCH_OUTPUT"',
            format="google-benchmark",
        )
    return None


def _vitest(survey: Survey) -> Draft | None:
    files = survey.named("*.bench.[jt]s")
    if not (files and "vitest" in survey.text("package.json")):
        return None
    return Draft(
        name="vitest",
        found="Vitest's benchmarks",
        build=["npm ci" if "package-lock.json" in survey.paths else "npm install"],
        run='npx vitest bench --run --outputJson "$BENCH_OUTPUT"',
        format="vitest",
        from_head=python.benchmark_folders(files),
    )
