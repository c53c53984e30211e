"""asv's `time_` benchmarks behave in lockstep as they do alone."""

import json
import sys

import pytest

pytestmark = pytest.mark.slow
CONFIG = {"version": 1, "project": "tiny", "repo": ".", "project_url": "https://example.invalid/"}
RUN = (
    "git init -q && git -c user.name=a -c user.email=a@example.invalid commit -qm a --allow-empty && "
    f"{sys.executable} -m asv run --python=same --launch-method=forkserver --quick"
)
BENCHMARKS = """
    import os, time

    class Table:
        def __repr__(self): return "a  b\\n1  2"

    class Suite:
        params = [Table()]

        def setup(self, table): time.sleep(0.05)
        def time_it(self, table): time.sleep(0.002)

    def track_it(): return 1
    track_it.unit = "bytes"
"""


def test_set_up_parameters_of_several_lines_and_other_kinds_of_benchmark(run_job):
    job = run_job(
        {"asv.conf.json": json.dumps(CONFIG), "benchmarks/__init__.py": BENCHMARKS},
        RUN,
        {"budget": "1s", "min-rounds": 1, "max-rounds": 1},
    )
    assert (job.loop.mode.name, job.loop.interleaved_benchmarks) == ("lockstep", ["track_it"])
    assert "when it is not a time" in job.reporter.caveats[0]
    [seconds] = job.values("Suite.time_it(a  b 1  2)", "head")
    assert 0.002 <= seconds < 0.05
