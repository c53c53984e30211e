"""Compiled harnesses on a shared core: true times, and a fallback where CPU time misleads."""

import os
import shutil
from pathlib import Path

import pytest

from tests.shared.harnesses import projects
from tests.support.repos import Repo
from tests.support.waiting import run_command

pytestmark = pytest.mark.timeout(600)
SHORT = {"budget": "1s", "min-rounds": 2, "max-rounds": 2}

# `Spin` uses 1 ms of CPU time on base and 1.5 ms on head, however busy the machine is.
GOOGLE_BENCHMARK = """
    #include <benchmark/benchmark.h>
    #include <cstdlib>
    #include <ctime>
    #include <thread>
    #include <unistd.h>

    static const bool head = getenv("BENCH_SIDE")[0] == 'h';
    static void spin(long microseconds) { for (long end = clock() + microseconds; clock() < end;) {} }

    static void Spin(benchmark::State& state) {
        for (auto _ : state) {
            state.PauseTiming(); spin(500); state.ResumeTiming();
            spin(head ? 1500 : 1000);
        }
        state.SetItemsProcessed(state.iterations());
    }
    static void Sleep(benchmark::State& state) { for (auto _ : state) { spin(1000); if (head) usleep(5000); } }
    static void Thread(benchmark::State& state) {
        for (auto _ : state) { spin(200); std::thread(spin, 5000).join(); }
    }
    BENCHMARK(Spin);
    BENCHMARK(Spin)->UseRealTime();
    BENCHMARK(Sleep);
    BENCHMARK(Thread)->Iterations(10);
"""
GO = """
    package tiny

    import ("os"; "syscall"; "testing"; "time")

    var head = os.Getenv("BENCH_SIDE") == "head"

    func cpu() int64 {
        var usage syscall.Rusage
        syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
        return usage.Utime.Nano() + usage.Stime.Nano()
    }
    func spin(microseconds int64) { for end := cpu() + 1000*microseconds; cpu() < end; {} }

    func BenchmarkSpin(b *testing.B) {
        spin(20000)
        if os.Getenv("FROM_THE_RUN_LINE") != "it's so" { b.Fatal() }
        b.SetBytes(1000000)
        b.ResetTimer()
        for i := 0; i < b.N; i++ { if head { spin(1500) } else { spin(1000) } }
    }
    func BenchmarkOther(b *testing.B) {
        b.Run("sleep", func(b *testing.B) {
            for i := 0; i < b.N; i++ { spin(1000); if head { time.Sleep(5 * time.Millisecond) } }
        })
        b.Run("parallel", func(b *testing.B) {
            b.RunParallel(func(pb *testing.PB) { for pb.Next() { for n := 0; n < 100000; n++ {} } })
        })
    }
"""
CRITERION = """
    use std::{thread, time::{Duration, SystemTime}};

    extern "C" { fn clock() -> i64; }
    fn spin(microseconds: i64) { unsafe { let end = clock() + microseconds; while clock() < end {} } }

    fn benches(c: &mut criterion::Criterion) {
        let head = std::env::var("BENCH_SIDE").unwrap() == "head";
        let mut group = c.benchmark_group("a (b)");
        group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(1));
        group.bench_function("sleep", |b| b.iter(|| {
            spin(1000);
            if head { thread::sleep(Duration::from_millis(5)) }
        }));
        group.bench_function("thread", |b| b.iter(|| thread::spawn(|| spin(5000)).join()));
        group.bench_function("own clock", |b| b.iter_custom(|calls| {
            let started = SystemTime::now();
            spin(1000 * calls as i64);
            started.elapsed().unwrap()
        }));
        group.throughput(criterion::Throughput::Elements(1));
        group.bench_function("spin", |b| b.iter_batched(
            || spin(500), |_| spin(if head { 1500 } else { 1000 }), criterion::BatchSize::PerIteration));
    }
    criterion::criterion_group!(group, benches);
    criterion::criterion_main!(group);
"""


def reasons(job):
    return dict(zip(job.loop.interleaved_benchmarks, job.reporter.caveats, strict=True))


def rates(job, name):
    samples = (sample for each in job.rounds for sample in each.samples)
    return [each.value for each in samples if each.benchmark == name and each.unit.endswith("/s")]


@pytest.fixture(scope="module")
def program(tmp_path_factory, needs):
    needs(Path("/usr/include/benchmark").is_dir(), "libbenchmark-dev")
    folder = tmp_path_factory.mktemp("google-benchmark")
    (folder / "bench.cc").write_text(GOOGLE_BENCHMARK)
    run_command("g++", "bench.cc", "-lbenchmark_main", "-lbenchmark", "-pthread", cwd=folder)
    return folder / "a.out"


def test_google_benchmark(run_job, program):
    job = run_job({}, f"{program} --benchmark_format=json --benchmark_min_time=0.02", SHORT)

    assert job.loop.mode.name == "lockstep"
    assert job.values("Spin", "base") == pytest.approx([1e-3] * 2, rel=0.2)
    assert job.values("Spin", "head") == pytest.approx([1.5e-3] * 2, rel=0.2)
    assert max(rates(job, "Spin")) == pytest.approx(1000, rel=0.2)
    why = reasons(job)
    assert why.keys() == {"Sleep", "Spin/real_time", "Thread/iterations:10"}
    assert "head waits" in why["Sleep"]
    assert "its own clock" in why["Spin/real_time"]
    assert "several threads" in why["Thread/iterations:10"]
    assert min(job.values("Sleep", "head")) >= 5e-3


def test_a_filter_on_the_run_line_makes_google_benchmark_fall_back(run_job, program):
    job = run_job({}, f"{program} --benchmark_filter=Spin --benchmark_min_time=0.01", SHORT)
    assert (job.loop.mode.name, len(job.values("Spin", "head"))) == ("interleaved", 2)
    assert "a flag on the `run` line" in job.reporter.caveats[0]


def test_go(run_job, needs, tmp_path):
    needs(shutil.which("go"), "Go")
    job = run_job(
        {"go.mod": "module example.invalid/tiny\n", "tiny_test.go": GO},
        """FROM_THE_RUN_LINE="it's so" go test -vet=off -bench . -benchtime 10ms -cpu 2 > out.txt""",
        SHORT,
        results={"from": "out.txt"},
        env={"GOCACHE": f"{tmp_path}/cache", "HOME": str(tmp_path), "PATH": os.environ["PATH"]},
    )

    spin = "example.invalid/tiny.BenchmarkSpin"
    assert job.loop.mode.name == "lockstep", job.reporter.caveats
    assert job.values(spin, "base") == pytest.approx([1e-3] * 2, rel=0.2)
    assert job.values(spin, "head") == pytest.approx([1.5e-3] * 2, rel=0.2)
    assert max(rates(job, spin)) == pytest.approx(1e9, rel=0.2)
    assert "cpu-time" not in {sample.metric for each in job.rounds for sample in each.samples}
    parallel, sleep = reasons(job).values()
    assert "several threads" in parallel
    assert "head waits" in sleep


@pytest.mark.wait_limit(500)
def test_criterion(run_job, needs, tmp_path):
    for what, present in projects.CRITERION.needs.items():
        needs(present, what)
    project = Repo(tmp_path / "project")
    sample = projects.CRITERION.files | projects.CRITERION.costing(1)
    project.write(sample | {"tiny/benches/speed.rs": CRITERION})
    bench = ["cargo", "bench", "--features=timing", "--bench=speed"]
    run_command(*bench, "--no-run", cwd=project.path)
    job = run_job(
        {},
        f"cd {project.path} && {' '.join(bench)} -- -n --sample-size 10 --nresamples 1001",
        SHORT,
        env={"HOME": str(Path.home()), "PATH": os.environ["PATH"]},
    )

    assert job.loop.mode.name == "lockstep", job.reporter.caveats
    assert job.values("a (b)/spin", "base") == pytest.approx([1e-3] * 2, rel=0.2)
    assert job.values("a (b)/spin", "head") == pytest.approx([1.5e-3] * 2, rel=0.2)
    assert max(rates(job, "a (b)/spin")) == pytest.approx(1000, rel=0.2)
    own_clock, sleep, thread = reasons(job).values()
    assert "no CPU time" in own_clock
    assert "head waits" in sleep
    assert "several threads" in thread
