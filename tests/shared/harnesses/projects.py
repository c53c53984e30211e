"""A small project for each harness, with the same three benchmarks.

`sum` has the cases `small` and `large`, whose cost is set by the file `cost_file`. `other` creates
the file $MARK when it runs.
"""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

DEBIAN_CRATES = Path("/usr/share/cargo/registry")


@dataclass(frozen=True)
class Sample:
    files: dict[str, str]
    cost_file: str
    cost_template: str
    small: str
    """The name of the case `small`."""
    pattern: str
    """Chooses that case alone."""
    hand_written: dict[str, object]
    """The keys that a user would write in place of init's `run` and `results`."""
    needs: dict[str, object] = field(default_factory=dict)

    def costing(self, cost):
        return {self.cost_file: self.cost_template.replace("COST", str(cost))}


def _package(extras):
    return f"""
        [project]
        name = "tiny"
        version = "1"
        optional-dependencies = {{{extras}docs = ["no-such-package-anywhere"]}}
    """


_WORK = "def work(size):\n    return sum(range(size * COST))\n"
_PYTEST_BENCHMARKS = """
    import os, pathlib, pytest, tiny

    @pytest.mark.parametrize("size", [10, 100], ids=["small", "large"])
    def test_sum(benchmark, size):
        benchmark(tiny.work, size)
"""

PYTEST = Sample(
    files={
        "pyproject.toml": _package('benchmarking = ["pytest-benchmark"], data = ["six"], '),
        "tox.ini": "[testenv]\ncommands = pytest --cov\n",
        "tests/test_plain.py": "def test_plain(): pass\n",
        "tests/test_speed.py": _PYTEST_BENCHMARKS
        + """
    import six

    def test_other(benchmark):
        benchmark(pathlib.Path(os.environ["MARK"]).touch)

    def test_rival(benchmark):
        import some_other_library
""",
    },
    cost_file="src/tiny/__init__.py",
    cost_template=_WORK,
    small="tests/test_speed.py::test_sum[small]",
    pattern="test_sum[small]",
    hand_written={"run": '.bench-venv/bin/pytest --benchmark-json="$BENCH_OUTPUT"', "results": {}},
)

CODSPEED = Sample(
    files={
        "pyproject.toml": _package("")
        + '[dependency-groups]\n        test = [{include-group = "speed"}]\n'
        + '        speed = ["pytest-codspeed"]\n',
        "tests/test_speed.py": _PYTEST_BENCHMARKS
        + """
    @pytest.mark.benchmark
    def test_other():
        pathlib.Path(os.environ["MARK"]).touch()
""",
    },
    cost_file="src/tiny/__init__.py",
    cost_template=_WORK,
    small="tests/test_speed.py::test_sum[small]",
    pattern="*small*",
    hand_written={
        "run": ".bench-venv/bin/pytest --codspeed",
        "results": {"from": ".codspeed/*.json"},
    },
)

ASV = Sample(
    files={
        "pyproject.toml": _package(""),
        "perf/asv.conf.json": """
            // As asv's own template, with comments.
            {"version": 1, "project": "tiny", "repo": "..", "branches": ["trunk"],
             "project_url": "https://example.invalid/", "benchmark_dir": "suite",
             "matrix": {"req": {"six": [], "no-such-package-anywhere": [null]}}}
        """,
        "perf/suite/__init__.py": "",
        "perf/suite/speed.py": """
            import os, pathlib, six, tiny

            class Sum:
                params = ["small", "large"]
                def time_it(self, size):
                    tiny.work({"small": 10, "large": 100}[size])

            def time_other():
                pathlib.Path(os.environ["MARK"]).touch()
        """,
    },
    cost_file="src/tiny/__init__.py",
    cost_template=_WORK,
    small="speed.Sum.time_it('small')",
    pattern="small",
    hand_written={"run": "cd perf && ../.bench-venv/bin/asv run -E existing -q", "results": {}},
)

GO = Sample(
    files={
        "go.mod": "module example.invalid/tiny\n\ngo 1.19\n",
        "other/other_test.go": """
            package other

            import ("os"; "testing")

            func BenchmarkOther(b *testing.B) {
                for i := 0; i < b.N; i++ { os.WriteFile(os.Getenv("MARK"), nil, 0o644) }
            }
        """,
        "tiny_test.go": """
            package tiny

            import "testing"

            func BenchmarkSum(b *testing.B) {
                for name, size := range map[string]int{"small (a+b)": 10, "large": 100} {
                    b.Run(name, func(b *testing.B) { for i := 0; i < b.N; i++ { Work(size) } })
                }
            }
        """,
    },
    cost_file="tiny.go",
    cost_template="package tiny\n\nvar Total int\n\nfunc Work(size int) { for i := 0; i < size*COST; i++ { Total += i } }\n",
    small="example.invalid/tiny.BenchmarkSum/small_(a+b)",
    pattern="BenchmarkSum/small*",
    hand_written={"run": "go test -bench . -benchtime 10x ./... | tee out.txt", "results": {}},
    needs={"Go": shutil.which("go")},
)

GOOGLE_BENCHMARK = Sample(
    files={
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.14)
            project(tiny CXX)
            option(TINY_SERVER "Needs what no machine has" ON)
            option(TINY_BUILD_BENCHMARKS "" OFF)
            set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/out)
            if(TINY_SERVER)
              find_package(NoSuchServer REQUIRED)
            endif()
            if(TINY_BUILD_BENCHMARKS)
              add_subdirectory(perf)
            endif()
        """,
        "perf/CMakeLists.txt": """
            find_package(benchmark REQUIRED)
            add_executable(speed speed.cc)
            set_target_properties(speed PROPERTIES OUTPUT_NAME tiny-speed)
            target_link_libraries(speed benchmark::benchmark_main)
        """,
        "perf/speed.cc": """
            #include <benchmark/benchmark.h>
            #include <fstream>
            #include "../cost.h"

            static void Sum(benchmark::State& state, int size) {
                for (auto _ : state) for (int i = 0; i < size * cost; i++) benchmark::DoNotOptimize(i);
            }
            BENCHMARK_CAPTURE(Sum, small, 10)->Name("Sum/small[8]{}");
            BENCHMARK_CAPTURE(Sum, large, 100);

            static void Other(benchmark::State& state) {
                for (auto _ : state) std::ofstream mark(getenv("MARK"));
            }
            BENCHMARK(Other);
        """,
    },
    cost_file="cost.h",
    cost_template="const int cost = COST;\n",
    small="Sum/small[8]{}",
    pattern="small",
    hand_written={"run": ".bench-build/out/tiny-speed --benchmark_min_time=0.01", "results": {}},
    needs={"libbenchmark-dev": Path("/usr/include/benchmark").is_dir()},
)

VITEST = Sample(
    files={
        ".gitignore": "dist\n",
        "package.json": """
            {"name": "tiny", "type": "module", "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"},
             "scripts": {"build": "mkdir dist && cp work.js dist", "bench": "vitest bench --run"}}
        """,
        "speed.bench.js": """
            import { writeFileSync } from "node:fs";
            import { bench, describe } from "vitest";
            import { work } from "./dist/work.js";

            describe("sum", () => {
              bench("small (a+b)", () => work(100));
              bench("large", () => work(1000));
            });
            bench("other", () => writeFileSync(process.env.MARK, ""));
        """,
    },
    cost_file="work.js",
    cost_template="export function work(size) { for (let i = 0; i < size * COST; i++) globalThis.total = i; }\n",
    small="speed.bench.js > sum > small (a+b)",
    pattern="small*",
    hand_written={"run": 'npm run bench -- -t . --outputJson "$BENCH_OUTPUT"', "results": {}},
    needs={"npm": shutil.which("npm")},
)

CRITERION = Sample(
    files={
        ".cargo/config.toml": f"""
            source.crates-io.replace-with = "debian"
            source.debian.directory = "{DEBIAN_CRATES}"
        """,
        # Unoptimised, and with little debug information, to build in a fraction of the time.
        "Cargo.toml": """
            workspace.members = ["tiny"]
            profile.bench = {opt-level = 0, package."*".debug = false}
        """,
        "tiny/Cargo.toml": """
            package = {name = "tiny", version = "0.1.0", edition = "2021"}
            features.timing = []
            dev-dependencies.criterion = "0"
            bench = [{name = "speed", harness = false, required-features = ["timing"]}]
        """,
        "tiny/benches/common.rs": 'pub const SIZES: [(&str, u64); 2] = [("small", 10), ("large", 100)];\n',
        "tiny/benches/speed.rs": """
            mod common;

            fn benches(c: &mut criterion::Criterion) {
                for (name, size) in common::SIZES {
                    c.bench_function(&format!("sum/{name}"), |b| b.iter(|| tiny::work(size)));
                }
                let mark = std::env::var("MARK").unwrap();
                c.bench_function("other", |b| b.iter(|| std::fs::write(&mark, "")));
            }
            criterion::criterion_group!(group, benches);
            criterion::criterion_main!(group);
        """,
    },
    cost_file="tiny/src/lib.rs",
    cost_template="pub fn work(size: u64) -> u64 { (0..size * COST).sum() }\n",
    small="sum/small",
    pattern="sum/small",
    hand_written={
        "run": "cargo bench --features timing --bench speed -- -n --warm-up-time 1 '.' "
        "--measurement-time 1 --nresamples 1001",
        "results": {},
    },
    needs={
        "Cargo and librust-criterion-dev": shutil.which("cargo")
        and any(DEBIAN_CRATES.glob("criterion-0*"))
    },
)
