"""The `benchmark` fixture of pytest-benchmark behaves in lockstep as it does alone."""

import json
import sys

import pytest

from tests.support.repos import QUICK_PYTEST

pytestmark = pytest.mark.slow
RUN = f'{sys.executable} -m pytest --benchmark-json="$BENCH_OUTPUT" --benchmark-max-time=0.01'
TESTS = """
    import os, sys, time, pytest

    @pytest.mark.parametrize("size", [1, 2], ids=["one", "two words"])
    def test_call(benchmark, size):
        benchmark.extra_info["size"] = size
        assert benchmark(lambda a, b: a + b, size, b=1) == size + 1

    def test_setup(benchmark):
        done = []
        def setup():
            time.sleep(0.2)
            return [len(done)], {}
        def target(number):
            time.sleep(0.001)
            return number
        result = benchmark.pedantic(target, setup=setup, teardown=done.append, rounds=2, warmup_rounds=1)
        assert (result, done) == (2, [0, 1, 2])

    def test_iterations(benchmark):
        calls = []
        benchmark.pedantic(lambda: calls.append(time.sleep(0.001)), rounds=3, iterations=10)
        assert (len(calls), benchmark.stats.stats.rounds) == (31, 3)

    def test_coverage_is_paused(benchmark):
        sys.settrace(lambda *_: None)
        assert benchmark.pedantic(sys.gettrace) is None
        sys.settrace(None)

    def test_raises_beside_its_twin(benchmark):
        benchmark(lambda: 1 / ("BENCH_LOCKSTEP" not in os.environ or os.environ["BENCH_SIDE"] == "base"))
"""


def test_calls_parameters_pedantic_and_extra_info_work_as_they_do_alone(run_job):
    job = run_job(
        {"test_it.py": TESTS, "conftest.py": QUICK_PYTEST},
        f'{RUN}; [ -z "$BENCH_LOCKSTEP" ] || cp "$BENCH_OUTPUT" lockstep.json',
        {"min-rounds": 1, "max-rounds": 1},
        allow_exit=[1],
        env={
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "pytest_benchmark.plugin,benchfleet_pytest",
        },
    )
    assert job.loop.mode.name == "lockstep"
    assert job.loop.interleaved_benchmarks == ["test_it.py::test_raises_beside_its_twin"], (
        job.reporter.caveats
    )
    assert not any(each.failed for each in job.rounds[0].samples)
    [one_call], [with_setup] = (
        job.values(f"test_it.py::test_{n}", "head") for n in ("iterations", "setup")
    )
    assert 0.001 <= one_call < 0.01
    assert 0.001 <= with_setup < 0.2
    written = json.loads((job.runner.checkouts["head"].directory / "lockstep.json").read_text())
    assert {each["name"]: each["extra_info"] for each in written["benchmarks"]} == {
        "test_call[one]": {"size": 1},
        "test_call[two words]": {"size": 2},
        "test_setup": {},
        "test_iterations": {},
        "test_coverage_is_paused": {},
    }
