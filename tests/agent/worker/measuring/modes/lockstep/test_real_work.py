"""Real calls, timed by the Python helper. Each assertion holds however busy the machine is."""

import socket
import sys

import pytest

from benchfleet_agent.worker.measuring.modes import two_copies

pytestmark = pytest.mark.slow
PREAMBLE = """
import gc, hashlib, json, os, socket, subprocess, sys, threading, time
from benchfleet_lockstep import measure

HEAD, rows = os.environ["BENCH_SIDE"] == "head", []

def bench(name, function, **options):
    only = open(os.environ["BENCH_ONLY"]).read().split()
    if name in only or not only:
        rows.append({"name": name, "unit": "s", "value": measure(name, function, **options)})

def compute(seconds):
    ends = time.thread_time() + seconds
    while time.thread_time() < ends:
        pass
"""


@pytest.fixture
def measure(run_job):
    def run(*lines, **suite):
        source = "\n".join([PREAMBLE, *lines, "print(json.dumps(rows))"])
        return run_job({"bench.py": source}, **suite)

    return run


def test_an_added_sleep_is_measured(measure):
    job = measure("bench('a', lambda: time.sleep(0.02) if HEAD else None)")
    assert job.loop.mode.name == "lockstep"
    assert min(job.values("a", "head")) >= 0.02 > max(job.values("a", "base"))


def test_a_collection_is_counted(measure):
    job = measure(
        "gc.set_threshold(700); gc.callbacks.append(lambda phase, _: compute(0.001))",
        "def cycles():\n    for _ in range(7): (x := []).append(x if HEAD else None)",
        "bench('a', cycles)",
    )
    assert job.loop.mode.name == "lockstep"
    # One call in a hundred collects, which takes 2 ms.
    assert min(job.values("a", "head")) > 1.5e-5


def test_time_behind_a_benchmarks_own_children_counts(measure):
    job = measure(
        "os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})",
        "def forks():",
        "    children = [os.fork() or compute(0.01) or os._exit(0) for _ in range(3)]",
        "    compute(0.01)",
        "    [os.waitpid(each, 0) for each in children]",
        "bench('a', forks)",
        measure={"budget": "1s"},
    )
    assert job.loop.mode.name == "lockstep"
    assert min(job.values("a", "head")) >= 0.04


def test_serial_work_shares_a_core_and_several_threads_are_never_pinned(measure, tmp_path):
    job = measure(
        "cores = {'serial': set(), 'threads': set()}",
        "def serial(): cores['serial'].add(len(os.sched_getaffinity(0))); compute(2e-4)",
        "def threads():",
        "    cores['threads'].add(len(os.sched_getaffinity(0)))",
        "    both = [threading.Thread(target=time.sleep, args=[0.003]) for _ in range(2)]",
        "    [each.start() for each in both], [each.join() for each in both]",
        "bench('serial', serial); bench('threads', threads)",
        "if os.environ['BENCH_ROUND'] != '0':",
        "    assert 1 in cores['serial'] and cores['threads'] == {len(os.sched_getaffinity(0))}, cores",
    )
    assert (job.loop.mode.name, job.reporter.caveats) == ("lockstep", [])
    assert min(job.values("threads", "head")) >= 0.003


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=compute, args=[600], daemon=True).start()",
        "left.append(subprocess.Popen(['sh', '-c', 'while :; do :; done']))",
    ],
    ids=["thread", "process"],
)
def test_work_that_goes_on_after_its_slice_makes_it_fall_back(measure, start):
    job = measure(
        "left, started = [], []",
        "bench('plain', int)",
        f"def a():\n    if HEAD and not started: started.append({start})\n    compute(0.001)",
        "bench('a', a)",
        "[(each.kill(), each.wait()) for each in left]",
    )
    assert (job.loop.mode.name, job.loop.interleaved_benchmarks) == ("lockstep", ["a"]), (
        job.reporter.caveats
    )
    assert job.reporter.caveats == [
        "For `a`, the sides ran one after the other, not in lockstep, because head keeps working in the background after a "
        "call has returned."
    ]


def test_a_fixed_port_makes_it_fall_back(measure):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = measure(f"server = socket.create_server(('127.0.0.1', {port}))", "bench('a', int)")
    assert job.loop.mode.name == "interleaved"
    assert len(job.values("a", "base")) == len(job.values("a", "head")) == 2
    assert "fixed port" in job.reporter.caveats[0]


def test_two_copies_that_would_not_fit_in_memory_never_run_at_once(measure, monkeypatch):
    monkeypatch.setattr(two_copies, "available_memory_bytes", lambda: 150 << 20)
    job = measure(
        "assert 'BENCH_LOCKSTEP' not in os.environ", "kept = b'x' * (100 << 20)", "bench('a', int)"
    )
    assert job.loop.mode.name == "interleaved"
    assert "of memory, and only 150 MiB is free" in job.reporter.caveats[0]


@pytest.mark.parametrize("how", ["synchronize=drain", ""], ids=["given", "PyTorch's"])
def test_a_slice_ends_only_when_its_device_work_has(measure, how):
    job = measure(
        "import types; queue = []",
        "def drain(): time.sleep(sum(queue)); queue.clear()",
        f"if not {how!r}: sys.modules['torch.cuda'] = types.SimpleNamespace(is_initialized=lambda: True, synchronize=drain)",
        f"bench('a', lambda: queue.append(0.005), {how})",
    )
    assert job.loop.mode.name == "lockstep"
    assert min(job.values("a", "head")) >= 0.005


def test_auto_runs_a_whole_command_in_turns_if_a_duet_makes_it_fail(run_job, tmp_path):
    source = f"""
        import os, time
        ends = time.thread_time() + 0.2
        while time.thread_time() < ends: pass
        if os.environ["BENCH_ROUND"] == "1" and not os.path.exists("{tmp_path}/failed"):
            os.mkdir("{tmp_path}/failed")
            raise SystemExit(1)
    """
    job = run_job({"bench.py": source}, f"exec {sys.executable} -S bench.py", results=None)
    assert job.loop.mode.name == "interleaved"
    assert "not as a duet, because `run` failed while both" in job.reporter.caveats[0]
    assert len(job.values("bench", "head")) == 2
