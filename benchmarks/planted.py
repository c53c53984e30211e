"""A small project for each harness, in which the file `steps` sets one benchmark's work."""

import json
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import benchctl
from tests.support.repos import Repo

STEPS = 40_000

# Ten benchmarks of a millisecond or two, in the form that asv reads.
PYTHON_SUITE = """
import collections, hashlib, heapq, json, os, random, re, sqlite3, zlib
from pathlib import Path

CHECKOUT = os.environ.get("ASV_BUILD_DIR") or Path(__file__).parents[1]
STEPS = int(Path(CHECKOUT, "steps").read_text())
chance = random.Random(0)
NUMBERS = [chance.random() for _ in range(8000)]
TEXT = json.dumps(NUMBERS[:2000])

def time_json(): json.dumps(json.loads(TEXT))
def time_regex(): re.findall(r"(\\d)\\1+", TEXT)
def time_sort(): sorted(NUMBERS)
def time_zlib(): zlib.compress(TEXT.encode())
def time_sha(): hashlib.sha256(TEXT.encode() * 40).digest()
def time_counter(): collections.Counter(TEXT)
def time_heap(): heapq.nsmallest(800, NUMBERS)
def time_memory(): bytes(bytearray(4 << 20))
def time_sqlite():
    database = sqlite3.connect(":memory:")
    database.execute("create table t (x)")
    database.executemany("insert into t values (?)", zip(NUMBERS[:2000]))
def time_loop():
    total = 0
    for n in range(STEPS): total += n % 7
"""
_PYTEST = """
import pytest, suite

@pytest.mark.parametrize("name", [name for name in vars(suite) if name.startswith("time_")])
def test(benchmark, name):
    benchmark(getattr(suite, name))
"""
ASV_CONFIG = {
    "version": 1,
    "project": "planted",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "build_command": [],
    "install_command": ["python -c pass"],
    "uninstall_command": [],
}
_GO = """
package planted

import ("crypto/sha256"; "encoding/json"; "math/rand"; "os"; "sort"; "strconv"; "testing")

var Sink int
var numbers = rand.New(rand.NewSource(1)).Perm(2000)

func BenchmarkLoop(b *testing.B) {
    text, _ := os.ReadFile("steps")
    steps, _ := strconv.Atoi(string(text))
    b.ResetTimer()
    for i := 0; i < b.N; i++ {
        x := 1
        for n := 0; n < steps; n++ { x = x*6364136223846793005 + n }
        Sink = x
    }
}
func BenchmarkSort(b *testing.B) {
    copied := make([]int, len(numbers))
    for i := 0; i < b.N; i++ { copy(copied, numbers); sort.Ints(copied) }
}
func BenchmarkMap(b *testing.B) {
    for i := 0; i < b.N; i++ {
        texts := map[int]string{}
        for _, n := range numbers { texts[n] = strconv.Itoa(n) }
        Sink = len(texts)
    }
}
func BenchmarkJson(b *testing.B) {
    text, _ := json.Marshal(numbers[:500])
    b.ResetTimer()
    for i := 0; i < b.N; i++ { var parsed []interface{}; json.Unmarshal(text, &parsed) }
}
func BenchmarkSha(b *testing.B) {
    data := make([]byte, 1<<16)
    for i := 0; i < b.N; i++ { Sink = int(sha256.Sum256(data)[0]) }
}
"""
_CMAKE = """
cmake_minimum_required(VERSION 3.14)
project(planted CXX)
find_package(benchmark REQUIRED)
add_executable(speed speed.cc)
target_link_libraries(speed benchmark::benchmark_main)
"""
_GOOGLE_BENCHMARK = """
#include <benchmark/benchmark.h>
#include <algorithm>
#include <fstream>
#include <map>
#include <random>
using benchmark::DoNotOptimize;

static void Loop(benchmark::State& state) {
    int steps;
    std::ifstream("steps") >> steps;
    for (auto _ : state) {
        unsigned long x = 1;
        for (int n = 0; n < steps; n++) x = x * 6364136223846793005 + n;
        DoNotOptimize(x);
    }
}
static void Sort(benchmark::State& state) {
    std::vector<unsigned> numbers(5000);
    std::generate(numbers.begin(), numbers.end(), std::mt19937(1));
    for (auto _ : state) { auto c = numbers; std::sort(c.begin(), c.end()); DoNotOptimize(c); }
}
static void Map(benchmark::State& state) {
    for (auto _ : state) {
        std::map<int, int> map;
        for (int n = 0; n < 1000; n++) map[n * 7919 % 1009] = n;
        DoNotOptimize(map);
    }
}
static void Text(benchmark::State& state) {
    for (auto _ : state) {
        std::string text;
        for (int n = 0; n < 1000; n++) text += std::to_string(n);
        DoNotOptimize(text);
    }
}
static void Copy(benchmark::State& state) {
    std::vector<char> from(1 << 18, 1), to(1 << 18);
    for (auto _ : state) { to = from; DoNotOptimize(to); }
}
BENCHMARK(Loop);
BENCHMARK(Sort);
BENCHMARK(Map);
BENCHMARK(Text);
BENCHMARK(Copy);
"""
_PACKAGE = {"type": "module", "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"}}
_VITEST = """
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { bench } from "vitest";

const steps = Number(readFileSync("steps", "utf8"));
const numbers = Array.from({ length: 2000 }, (_, n) => (n * 7919) % 2003);
const text = JSON.stringify(numbers);

bench("loop", () => {
  let x = 1;
  for (let n = 0; n < steps; n++) x = (Math.imul(x, 1664525) + n) | 0;
  return x;
});
bench("sort", () => numbers.slice().sort((a, b) => a - b));
bench("map", () => new Map(numbers.map((n) => [n, `${n}.`])));
bench("json", () => JSON.stringify(JSON.parse(text)));
bench("regex", () => text.match(/(\\d)\\1+/g));
bench("sha", () => createHash("sha256").update(text).digest());
bench("promises", () => Promise.all(numbers.slice(0, 200).map(async (n) => n)));
bench("tiny", () => text.indexOf("]", text.length - 20));
"""
_CARGO = """
package = {name = "planted", version = "0.1.0", edition = "2021"}
dev-dependencies.criterion = "0"
bench = [{name = "speed", harness = false}]
"""
_CRITERION = """
use std::{collections::BTreeMap, hint::black_box};

fn benches(c: &mut criterion::Criterion) {
    let steps: u64 = std::fs::read_to_string("steps").unwrap().parse().unwrap();
    let numbers: Vec<u64> = (0..2000).map(|n| n * 7919 % 2003).collect();
    let bytes = vec![1u8; 1 << 18];
    c.bench_function("loop", |b| b.iter(|| {
        (0..black_box(steps)).fold(1u64, |x, n| x.wrapping_mul(6364136223846793005) ^ n)
    }));
    c.bench_function("sort", |b| b.iter(|| numbers.clone().sort()));
    c.bench_function("map", |b| b.iter(|| numbers.iter().zip(0..).collect::<BTreeMap<_, i32>>()));
    c.bench_function("text", |b| b.iter(|| numbers.iter().map(u64::to_string).collect::<String>()));
    c.bench_function("copy", |b| b.iter(|| bytes.clone()));
}
criterion::criterion_group!(group, benches);
criterion::criterion_main!(group);
"""


class Project(NamedTuple):
    """A harness's files, and the name of the benchmark whose work `steps` sets."""

    files: dict[str, str]
    planted: str


PROJECTS = {
    "pytest": Project(
        {"benchmarks/suite.py": PYTHON_SUITE, "benchmarks/test_speed.py": _PYTEST},
        "benchmarks/test_speed.py::test[time_loop]",
    ),
    "asv": Project(
        {
            "benchmarks/__init__.py": "",
            "benchmarks/suite.py": PYTHON_SUITE,
            "asv.conf.json": json.dumps(ASV_CONFIG),
        },
        "suite.time_loop",
    ),
    "go": Project({"go.mod": "module planted\n", "speed_test.go": _GO}, "planted.BenchmarkLoop"),
    "google-benchmark": Project({"CMakeLists.txt": _CMAKE, "speed.cc": _GOOGLE_BENCHMARK}, "Loop"),
    "vitest": Project(
        {"package.json": json.dumps(_PACKAGE), "speed.bench.js": _VITEST}, "speed.bench.js > loop"
    ),
    "criterion": Project(
        {"Cargo.toml": _CARGO, "src/lib.rs": "", "benches/speed.rs": _CRITERION}, "loop"
    ),
}


def make_repository(harness: str, folder: Path) -> Repo:
    """The project on `main`, with the suite that `benchctl init` writes for it."""
    repo = Repo(folder)
    if not (folder / ".benchfleet.yml").exists():
        ignored = "env\nresults\n__pycache__\nnode_modules\ntarget\n"
        repo.commit(PROJECTS[harness].files | {"steps": str(STEPS), ".gitignore": ignored})
        written = benchctl("init", cwd=folder)
        assert written.code == 0, written.stderr
        repo.commit()
    return repo


def plant(repo: Repo, more_work: float) -> str:
    """Commits that much more work in one benchmark, on top of `main`. Returns the branch."""
    branch = f"more-{more_work}"
    repo.git("checkout", "--quiet", "main")
    repo.commit({"steps": str(round(STEPS * (1 + more_work)))}, branch=branch)
    return branch
