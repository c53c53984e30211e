"""What is particular to duet mode."""

import sys

from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.modes.duet import Duet
from benchfleet_agent.worker.measuring.runner import RoundRequest
from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.model.samples import Side
from tests.agent.worker.measuring.jobs import plan_of
from tests.support.repos import QUICK_PYTEST


def test_both_sides_run_at_the_same_time(new_job, tmp_path):
    run = f"cd {tmp_path}; touch $BENCH_SIDE; until [ -e base -a -e head ]; do sleep 0.01; ((SECONDS < 60)); done"
    runner = new_job(plan_of(run=run, results=None)).runner
    results = Duet().run_round(runner, RoundRequest(1, list(Side), lambda _: HarnessEnv()))
    for result in results.values():
        metrics = {each.metric: each.primary for each in result.results.measurements}
        assert metrics == {"cpu-time": True, "peak-memory": False}


def test_pytest_benchmark_is_made_to_report_cpu_time(new_job):
    plan = plan_of(
        run=f'{sys.executable} -m pytest --benchmark-max-time=0.01 --benchmark-json="$BENCH_OUTPUT"',
    )
    runner, duet = new_job(plan).runner, Duet()
    for checkout in runner.checkouts.values():
        (checkout.directory / "conftest.py").write_text(QUICK_PYTEST)
        (checkout.directory / "test_it.py").write_text(
            "def test_sum(benchmark): benchmark(sum, range(9999))"
        )
    options = HarnessOptions(plan, runner)
    results = duet.run_round(
        runner, RoundRequest(1, list(Side), lambda _: options.environment(duet))
    )
    for result in results.values():
        [measured] = result.results.measurements
        assert (measured.name, measured.metric, measured.primary) == (
            "test_it.py::test_sum",
            "cpu-time",
            True,
        )
