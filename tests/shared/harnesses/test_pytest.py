"""What the pytest plugin saves in a round, and what it shows."""

import json
import shutil
import sys

import pytest

from benchfleet_shared.model.plan import MeasureOptions
from tests.support.repos import QUICK_PYTEST

RUN = f'{sys.executable} -m pytest --benchmark-json="$BENCH_OUTPUT"'
FEW = {"max-rounds": 3}


def noting(path, word):
    """A line of Python that adds the round and a word to a file."""
    return (
        f"print(__import__('os').environ['BENCH_ROUND'], {word!r}, file=open({str(path)!r}, 'a'))"
    )


def test_rounds_leave_out_other_tests_their_files_and_the_cpus_details(fleet, repo, tmp_path):
    notes = tmp_path / "notes"
    files = {
        "test_plain.py": f"{noting(notes, 'imported')}\ndef test_a(): pass",
        "test_speed.py": f"def test_b(): {noting(notes, 'ran')}\ndef test_c(benchmark): benchmark(int)",
        "conftest.py": f"def pytest_benchmark_generate_machine_info():\n    {noting(notes, 'cpu')}\n    return dict(node='box')",
    }
    repo.with_change(base=files, run=RUN, sides="head", measure=FEW)
    assert fleet.measure(repo).verdicts == {"test_speed.py::test_c": "measured"}
    assert notes.read_text().splitlines() == ["0 imported", "0 ran", "0 cpu", "1 imported"]


def test_rounds_describe_the_commit_without_starting_git(fleet, repo, tmp_path):
    script = f'#!/bin/sh\necho $BENCH_ROUND >> {tmp_path}/calls; exec {shutil.which("git")} "$@"'
    (tmp_path / "git").write_text(script)
    (tmp_path / "git").chmod(0o755)
    repo.with_change(
        base={"test_it.py": "def test_it(benchmark): benchmark(int)", "conftest.py": QUICK_PYTEST},
        run=f'PATH={tmp_path}:$PATH {RUN}; cp "$BENCH_OUTPUT" {tmp_path}/results.json',
        sides="head",
        measure={"max-rounds": 1},
    )
    assert fleet.measure(repo).code == 0
    assert set((tmp_path / "calls").read_text().split()) == {"0"}
    written = json.loads((tmp_path / "results.json").read_text())
    assert written["commit_info"]["id"] == repo.git("rev-parse", "change")


@pytest.mark.parametrize(("option", "seconds"), [("", 0.1), ("--benchmark-max-time=0.02", 0.02)])
def test_a_benchmark_gets_a_short_time_unless_the_command_names_one(
    fleet, repo, tmp_path, option, seconds
):
    repo.with_change(
        base={"test_it.py": "def test_it(benchmark): benchmark(int)", "conftest.py": QUICK_PYTEST},
        run=f'{RUN} {option}; cp "$BENCH_OUTPUT" {tmp_path}/results.json',
        sides="head",
        measure={"warmup": 0, "max-rounds": 1},
    )
    assert fleet.measure(repo).code == 0
    [benchmark] = json.loads((tmp_path / "results.json").read_text())["benchmarks"]
    assert benchmark["options"]["max_time"] == seconds


def test_a_cpu_timer_times_short_calls_in_batches_even_after_a_slow_first_one(
    fleet, repo, tmp_path
):
    test = """
        import functools

        def test_it(benchmark):
            benchmark(functools.cache(lambda: sum(range(100_000))))
    """
    repo.with_change(
        base={"test_it.py": test, "conftest.py": QUICK_PYTEST},
        run=f'{RUN} --benchmark-min-time=0.000001; cp -n "$BENCH_OUTPUT" {tmp_path}/warm-up.json || :',
        measure={"mode": "duet", "max-rounds": 1},
    )
    fleet.measure(repo)
    [benchmark] = json.loads((tmp_path / "warm-up.json").read_text())["benchmarks"]
    assert "process_time" in benchmark["options"]["timer"]
    assert benchmark["stats"]["iterations"] > 1


def test_a_benchmark_that_head_deleted_from_shared_files_is_still_named(fleet, repo):
    kept, gone = (f"def test_{name}(benchmark): benchmark(int)\n" for name in ("kept", "gone"))
    repo.with_change(
        base={"bench/test_it.py": kept + gone, "conftest.py": QUICK_PYTEST},
        head={"bench/test_it.py": kept},
        run=RUN,
        from_head="bench",
        gate={"fail-removed": True},
        measure={"max-rounds": 1},
    )
    result = fleet.measure(repo)
    assert (result.code, result.verdicts["bench/test_it.py::test_gone"]) == (1, "removed")
    assert result.verdicts["bench/test_it.py::test_kept"] == "inconclusive"


def test_a_benchmark_file_that_head_cannot_import_fails_the_gate(fleet, repo):
    test = "def test_it(benchmark): benchmark(int)\n"
    repo.with_change(
        base={"bench/test_a.py": test, "bench/test_b.py": test, "conftest.py": QUICK_PYTEST},
        head={"bench/test_b.py": f"import no_such_module\n{test}"},
        run=RUN,
        from_head="bench",
        allow_exit=1,
        measure={"max-rounds": 1, "warmup": 0},
    )
    result = fleet.measure(repo)
    assert (result.code, result.verdicts["bench/test_b.py::test_it"]) == (1, "failed")


def test_a_pytest_that_a_benchmark_starts_runs_all_its_tests(fleet, repo):
    test = """
        import subprocess, sys

        def test_it(benchmark):
            benchmark.pedantic(subprocess.check_call, [[sys.executable, "-m", "pytest", "inner.py"]])
    """
    files = {"test_it.py": test, "inner.py": "def test_a(): pass", "conftest.py": QUICK_PYTEST}
    repo.with_change(base=files, run=RUN, sides="head", measure={"max-rounds": 1})
    assert fleet.measure(repo).verdicts == {"test_it.py::test_it": "measured"}


def test_bench_still_selects_when_the_command_hides_the_plugin(fleet, repo):
    tests = "def test_a(benchmark): benchmark(int)\ndef test_b(benchmark): benchmark(int)\n"
    repo.with_change(
        base={"test_it.py": tests, "conftest.py": QUICK_PYTEST},
        run=f"PYTHONPATH=src {RUN} --benchmark-max-time=0.01",
        sides="head",
        measure={"max-rounds": 1},
    )
    result = fleet.measure(repo, options=MeasureOptions(benchmarks=("test_b",)))
    assert result.verdicts == {"test_it.py::test_b": "measured"}
    assert "1 passed, 1 deselected" in fleet.log(result.json["id"])
