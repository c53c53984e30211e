import sys
from pathlib import Path

import pytest

from tests.agent.worker.measuring.jobs import plan_of

_PROGRAM = Path(__file__).with_name("simulated_program.py").read_text()
_PREAMBLE = "import os, time\nHEAD = os.environ['BENCH_SIDE'] == 'head'\n"


@pytest.fixture
def run_job(new_job):
    """Measures two rounds of `run` in `auto` mode, with these files on both sides."""

    def run(files, run=f"{sys.executable} -S bench.py", measure=None, **suite):
        measure = {"mode": "auto", "min-rounds": 2, "max-rounds": 2} | (measure or {})
        job = new_job(plan_of(run=run, measure=measure, **suite)).write(files)
        job.loop.run()
        return job

    return run


@pytest.fixture
def simulate(run_job, tmp_path):
    """Measures a model of benchmarks. The job's `log` has what each side did, in order."""

    def run(benchmarks, more="", **suite):
        log = tmp_path / "log"
        files = {"bench.py": _PROGRAM, "model.py": f"{_PREAMBLE}{more}\nBENCHMARKS = {benchmarks}"}
        job = run_job(files, env={"LOG": str(log)}, **suite)
        job.log = [line.split() for line in log.read_text().splitlines()]
        return job

    return run
