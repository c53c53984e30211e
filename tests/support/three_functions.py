"""For each profiler, a project whose one benchmark calls three functions of known sizes."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.support.repos import QUICK_PYTEST

SIZES = {"large": 6.0, "medium": 3.0, "small": 1.0}


class Project(NamedTuple):
    """The file that holds the functions, the way to write one, and all the rest."""

    file: str
    function: Callable[[str, float], str]
    """Given a name and a size, returns the function's source."""
    files: dict[str, str]
    suite: dict
    start: str = ""

    def source(self, **sizes):
        functions = (self.function(name, size) for name, size in (SIZES | sizes).items())
        return {self.file: self.start + "\n\n".join(functions)}


def _python(name, size):
    return f"def {name}():\n    total = 0\n    for n in range({size * 2000:.0f}):\n        total += n % 7\n    return total\n"


def _go(name, size):
    return f"func {name}(x int) int {{\n\tfor n := 0; n < {size * 20000:.0f}; n++ {{\n\t\tx = x*6364136223846793005 + n\n\t}}\n\treturn x\n}}\n"


def _cpp(name, size):
    return f"inline unsigned long {name}(unsigned long x) {{\n  for (int n = 0; n < {size * 20000:.0f}; n++)\n    x = x * 6364136223846793005 + n;\n  return x;\n}}\n"


def _javascript(name, size):
    return f"export function {name}(x) {{\n  for (let n = 0; n < {size * 20000:.0f}; n++) x = (Math.imul(x, 1664525) + n) | 0;\n  return x;\n}}\n"


_PYTHON_CALL = (
    "import work\n\ndef all_three():\n    return work.large() + work.medium() + work.small()\n"
)
_PYTEST = f"""{_PYTHON_CALL}
def test_work(benchmark):
    benchmark(all_three)
"""
_FORKING = f"""import atexit, multiprocessing, os
{_PYTHON_CALL}
os.register_at_fork(after_in_child=atexit._clear)  # As multiprocessing does in newer Pythons.
worker = multiprocessing.get_context("fork").Process(target=lambda: [all_three() for _ in range(250)])
worker.start()
worker.join()
"""
_GO = """package work

import "testing"

var Sink int

func BenchmarkWork(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Sink = small(medium(large(i)))
	}
}
"""
_CPP = """#include <benchmark/benchmark.h>
#include "work.h"

static void Work(benchmark::State& state) {
  unsigned long x = 1;
  for (auto _ : state) benchmark::DoNotOptimize(x = small(medium(large(x))));
}
BENCHMARK(Work);
"""
_VITEST = """import { bench } from "vitest";
import { large, medium, small } from "./work.js";

bench("work", () => void (globalThis.sink = small(medium(large(1)))));
"""
_PACKAGE = {"type": "module", "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"}}

PROJECTS = {
    "pytest": Project(
        "work.py",
        _python,
        {"test_work.py": _PYTEST, "conftest.py": QUICK_PYTEST},
        {"run": 'python -m pytest -q --benchmark-max-time=0.05 --benchmark-json="$BENCH_OUTPUT"'},
    ),
    "python": Project(
        "work.py",
        _python,
        {"main.py": _FORKING},
        {"run": "python main.py", "results": None},
    ),
    "go": Project(
        "work.go",
        _go,
        {"go.mod": "module work\n", "work_test.go": _GO},
        {"run": "go test -vet=off -run '^$' -bench . -benchtime 50ms"},
        start="package work\n\n",
    ),
    "google-benchmark": Project(
        "work.h",
        _cpp,
        {"speed.cc": _CPP},
        {
            "build": "g++ -O2 -g1 speed.cc -lbenchmark_main -lbenchmark -o speed",
            "run": './speed --benchmark_min_time=${BENCHMARK_MIN_TIME:-0.05} --benchmark_out="$BENCH_OUTPUT"',
        },
    ),
    "vitest": Project(
        "work.js",
        _javascript,
        {"package.json": json.dumps(_PACKAGE), "work.bench.js": _VITEST},
        {
            "build": "npm install --no-audit --no-fund --prefer-offline",
            "run": 'node_modules/.bin/vitest bench --run --outputJson "$BENCH_OUTPUT"',
        },
    ),
}
