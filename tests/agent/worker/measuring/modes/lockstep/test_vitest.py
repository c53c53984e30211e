"""Vitest's benchmarks take turns, keep their names, and fall back where that would mislead."""

import json
import os
import shutil

import pytest

from tests.support.waiting import run_command

pytestmark = [pytest.mark.index, pytest.mark.timeout(600), pytest.mark.wait_limit(300)]
BENCHMARKS = """
    import { setTimeout } from "node:timers/promises";
    import { bench, describe } from "vitest";

    const head = process.env.BENCH_SIDE === "head";
    describe("waits", () => {
      bench("timer", () => setTimeout(head ? 30 : 10));
      let isReady = false;
      const setup = async () => { await setTimeout(200); isReady = true; };
      bench("set-up", () => { if (!isReady) throw new Error("not set up"); }, { setup });
    });
    bench("own clock", () => setTimeout(2), { now: () => Date.now() });
    bench("throws beside its twin", () => {
      if (head && process.env.BENCH_LOCKSTEP) throw new Error("in use");
    });
"""


def test_promises_set_up_and_fallbacks(run_job, needs, tmp_path):
    needs(shutil.which("npm"), "npm")
    package = {"type": "module", "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"}}
    (tmp_path / "package.json").write_text(json.dumps(package))
    run_command("npm", "install", "--no-audit", "--no-fund", cwd=tmp_path)
    job = run_job(
        {"package.json": json.dumps(package), "a.bench.js": BENCHMARKS},
        f"ln -sfn {tmp_path}/node_modules node_modules\n"
        'node_modules/.bin/vitest bench --run --outputJson "$BENCH_OUTPUT"',
        {"min-rounds": 1, "max-rounds": 1},
        allow_exit=[1],
        env={"PATH": os.environ["PATH"]},
    )

    assert job.loop.mode.name == "lockstep", job.reporter.caveats
    assert job.loop.interleaved_benchmarks == [
        "a.bench.js > own clock",
        "a.bench.js > throws beside its twin",
    ], job.reporter.caveats
    assert not any(each.failed for each in job.rounds[0].samples)
    assert job.values("a.bench.js > waits > timer", "base")[0] >= 0.009
    assert job.values("a.bench.js > waits > timer", "head")[0] >= 0.029
    assert job.values("a.bench.js > waits > set-up", "head")[0] < 0.001
