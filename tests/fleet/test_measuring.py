"""Stopping, narrowing to what is open, and duet mode."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repos import QUICK_PYTEST

# `open` swings about its base from round to round, and so never settles.
SWINGING = "echo steady 100 > values; echo open $([ $BENCH_SIDE = base ] && echo 100 || echo $((70 + BENCH_ROUND % 2 * 60))) >> values; "


def rounds_by_name(result):
    return {row["name"]: row["rounds"] for row in result.job["benchmarks"] if row["primary"]}


def test_bench_only_lists_what_is_still_open(fleet, repo, tmp_path):
    note = f'echo $BENCH_ROUND $(cat "$BENCH_ONLY") >> {tmp_path}/$BENCH_SIDE; '
    result = fleet.measure(
        repo.with_change(run=f"{note}{SWINGING}bash harness.sh", measure={"max-rounds": 25})
    )

    asked = (tmp_path / "head").read_text().splitlines()
    assert (asked[0], asked[1], asked[-1]) == ("0", "1 open steady", "25 open")
    assert (tmp_path / "base").read_text().splitlines() == asked
    assert result.verdicts == {"open": "inconclusive", "steady": "unchanged"}
    assert result.job["stop_reason"] == "max-rounds"
    assert result.job["benchmarks"][0]["detectable"] > 0.02
    assert "rounds" in result.job["benchmarks"][0]["note"]


@pytest.mark.wait_limit(240)
def test_pytest_benchmark_skips_what_has_settled(fleet, repo):
    tests = """
        import os, clock, pytest

        SWING = 0.3 if int(os.environ["BENCH_ROUND"]) % 2 else -0.3

        @pytest.mark.parametrize("name", ["a b", "c"])
        def test_steady(benchmark, name):
            benchmark.pedantic(clock.advance, [1])

        def test_open(benchmark):
            benchmark.pedantic(clock.advance, [1 + SWING * (os.environ["BENCH_SIDE"] == "head")])
    """
    clock = "ticks = []\nadvance = ticks.append\ndef now(): return float(sum(ticks))\n"
    repo.with_change(
        base={"test_it.py": tests, "clock.py": clock, "conftest.py": QUICK_PYTEST},
        run=f'{sys.executable} -m pytest --benchmark-timer=clock.now --benchmark-json="$BENCH_OUTPUT"',
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_benchmark.plugin"},
        measure={"max-rounds": 18, "false-alarm-rate": "10%"},
    )
    rounds = rounds_by_name(fleet.measure(repo))
    assert rounds["test_it.py::test_open"] == 18
    assert rounds["test_it.py::test_steady[a b]"] == rounds["test_it.py::test_steady[c]"] < 18


def test_google_benchmark_skips_what_has_settled(fleet, repo, tmp_path, needs):
    needs(
        shutil.which("g++") and Path("/usr/include/benchmark").is_dir(), "g++ and libbenchmark-dev"
    )
    (tmp_path / "bench.cc").write_text(
        """
        #include <benchmark/benchmark.h>
        #include <cstdlib>
        template <bool swings> void Cost(benchmark::State& state) {
            double swing = atoi(getenv("BENCH_ROUND")) % 2 ? 0.3 : -0.3;
            for (auto _ : state) state.SetIterationTime(1 + swing * (swings && *getenv("BENCH_SIDE") == 'h'));
        }
        BENCHMARK(Cost<false>)->Arg(8)->UseManualTime()->Iterations(1);
        BENCHMARK(Cost<true>)->Name("Open(a+b)")->UseManualTime()->Iterations(1);
        BENCHMARK_MAIN();
    """.replace("            for", "for")
    )
    subprocess.run(
        ["g++", "bench.cc", "-o", "bench", "-lbenchmark", "-pthread"], cwd=tmp_path, check=True
    )
    repo.with_change(
        run=f'{tmp_path}/bench --benchmark_out="$BENCH_OUTPUT"', measure={"max-rounds": 25}
    )
    still_open, settled = rounds_by_name(fleet.measure(repo)).items()
    assert still_open == ("Open(a+b)/iterations:1/manual_time", 25)
    assert settled[1] < 25


def test_a_budget_that_the_user_set_is_kept_unless_they_also_set_min_rounds(fleet, repo):
    tight = fleet.measure(
        repo.with_change(run="sleep 0.01; bash harness.sh", measure={"budget": "1ms"})
    )
    assert (tight.job["rounds"], tight.job["stop_reason"]) == (1, "budget")
    assert set(tight.verdicts.values()) == {"inconclusive"}

    floored = fleet.measure(repo.with_change(measure={"budget": "1ms", "min-rounds": 5}))
    assert (floored.job["rounds"], floored.verdicts["parse"]) == (5, "regressed")
    assert floored.job["benchmarks"][0]["basis"] == "near-normal"


def test_exact_metrics_need_one_run_of_each_side(fleet, repo, tmp_path):
    report = '<testsuite name="s"><testcase name="a"/><testcase name="b">{}</testcase></testsuite>'
    repo.with_change(
        base={"junit.xml": report.format("")},
        head={"junit.xml": report.format("<skipped/>")},
        run=f"echo $BENCH_SIDE >> {tmp_path}/runs; cat junit.xml",
    )
    result = fleet.measure(repo)
    assert (result.code, result.job["rounds"]) == (1, 1)
    assert (tmp_path / "runs").read_text().split() == ["head", "base"]


@pytest.mark.parametrize(
    ("run", "source"),
    [
        ("echo chatter; bash harness.sh >&2", "stderr"),
        ('echo chatter; bash harness.sh > "$BENCH_OUTPUT"', None),
        ("bash harness.sh > out/$BENCH_ROUND.json", "out/*.json"),
        ("bash harness.sh >> out/appended.json", "out/*.json"),
    ],
)
def test_results_come_from_where_the_suite_says_and_only_from_this_round(fleet, repo, run, source):
    checked_in = {"out/old.json": '[{"name": "stale", "unit": "ns", "value": 1}]'}
    grows = "[ $BENCH_ROUND != 0 ] || echo early 1 >> values; "
    repo.with_change(
        base=checked_in, run=f"git checkout -q values; {grows}{run}", results={"from": source}
    )
    assert fleet.measure(repo).verdicts == {"parse": "regressed", "render": "unchanged"}


@pytest.mark.parametrize("run", ["true", "chmod -R a+w ."])
def test_a_results_file_that_the_command_did_not_write_is_not_read(fleet, repo, run):
    checked_in = {"out.json": '[{"name": "stale", "unit": "ns", "value": 1}]'}
    repo.with_change(base=checked_in, run=run, results={"from": "out.json"})
    fleet.measure(repo).refused(3, "wrote no file that matches out.json")


SPIN = """
import os, sys, time

def spin():
    until = time.thread_time() + {seconds}
    while time.thread_time() < until:
        pass

print("cpus", os.environ["BENCH_ROUND"], len(os.sched_getaffinity(0)))
{body}
"""
POOL = """
import hashlib, threading
threads = [threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha1", b"", b"", 400_000)) for _ in "ab"]
[each.start() for each in threads]
"""


def spinning(repo, head_body="spin()", head_seconds=0.25, **measure):
    return repo.with_change(
        base={"spin.py": SPIN.format(seconds=0.25, body="spin()")},
        head={"spin.py": SPIN.format(seconds=head_seconds, body=head_body)},
        run=f"{sys.executable} -S spin.py",
        results=None,
        measure={"mode": "duet", "max-rounds": 1} | measure,
    )


def test_a_duet_shares_one_core_and_compares_cpu_time(fleet, repo):
    result = fleet.measure(spinning(repo, head_seconds=0.5, **{"max-rounds": 20}))
    assert result.job["mode"] == "duet"
    rows = {row["metric"]: row["verdict"] for row in result.job["benchmarks"]}
    assert rows == {"cpu-time": "regressed", "peak-memory": "measured"}
    log = fleet.ctl("logs", result.json["id"]).stdout
    assert log.count("cpus 1 1\n") == 2


@pytest.mark.parametrize(
    ("body", "reason"), [("spin(); time.sleep(1)", "head waits"), (POOL, "head works on several")]
)
def test_a_duet_falls_back_when_head_gains_a_sleep_or_threads(fleet, repo, body, reason):
    job = fleet.measure(spinning(repo, body)).job
    assert (job["mode"], job["benchmarks"][0]["metric"]) == ("interleaved", "time")
    assert any(reason in caveat for caveat in job["caveats"])


def test_a_duet_falls_back_when_the_harness_reports_no_cpu_time(fleet, repo):
    result = fleet.measure(repo.with_change(measure={"mode": "duet"}))
    assert (result.job["mode"], result.verdicts["parse"]) == ("interleaved", "regressed")
    assert any("cpu-time" in caveat for caveat in result.job["caveats"])


@pytest.mark.parametrize(
    ("body", "pin", "pinned"),
    [("spin()", True, True), ("spin()", False, False), (POOL, True, False)],
)
def test_a_command_is_pinned_only_if_both_sides_use_one_thread(fleet, repo, body, pin, pinned):
    result = fleet.measure(spinning(repo, body, mode="interleaved", warmup=3, pin=pin))
    cpus = 1 if pinned else len(os.sched_getaffinity(0))
    assert fleet.ctl("logs", result.json["id"]).stdout.count(f"cpus 1 {cpus}\n") == 2


def test_the_sides_of_a_round_share_a_hash_seed_that_no_other_round_has(fleet, repo, tmp_path):
    fleet.measure(
        repo.with_change(run=f"echo $PYTHONHASHSEED >> {tmp_path}/$BENCH_SIDE; bash harness.sh")
    )
    base, head = ((tmp_path / side).read_text().split() for side in ("base", "head"))
    assert base == head
    assert len(set(head)) == len(head) > 5


def test_duet_is_suggested_for_a_command_that_qualifies(fleet, repo):
    job = fleet.measure(spinning(repo, mode="interleaved", warmup=3)).job
    assert any("--mode duet" in caveat for caveat in job["caveats"])
