"""Real histories and recordings from other projects, which are not in this repository."""

import os
from pathlib import Path

import pytest

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_history
from benchmarks import replay
from benchmarks.steps import histories, steps_of

ROOT = Path(os.environ.get("BENCHFLEET_REFERENCE_DATA", "unset"))
WORKLOADS = ROOT / "workloads"

pytestmark = pytest.mark.skipif(
    not WORKLOADS.exists(), reason="BENCHFLEET_REFERENCE_DATA is not set"
)


def records(path):
    return read_history((WORKLOADS / path).read_bytes(), str(path), ImportOptions()).records


def test_each_weekly_series_has_its_one_real_step_and_no_other():
    series = dict(histories(WORKLOADS / "check-shapes/history.csv"))
    assert len(series) == 12
    for points in series.values():
        [step] = steps_of(point.value for point in points)
        assert len(points) == 102
        assert points[step.index].measured_at.ToJsonString().startswith("2023-11-13")


def test_recordings_with_no_change_have_no_step():
    for path in replay.find_recordings(ROOT).values():
        processes = replay.read_recording(path)
        assert not any(steps_of(each[name] for each in processes) for name in processes[0])


def test_the_files_of_one_run_give_the_same_records_as_the_whole_history():
    whole = records("check-shapes/history.csv")
    parts = [each for path in WORKLOADS.glob("check-shapes/latest/*") for each in records(path)]
    assert len(parts) == 12
    assert all(each in whole for each in parts)


@pytest.mark.parametrize(
    ("path", "count", "name", "rate"),
    [("data.js", 264, "test_mv_dense", 6646.579), ("long-history.data.js", 466, "fib_20", 604.576)],
)
def test_pytest_rates_become_seconds(path, count, name, rate):
    found = records(f"mpact/{path}")
    *_, last = (each for each in found if each.series.benchmark.endswith(name))
    assert len(found) == count
    assert (last.series.unit, last.point.value) == ("s", pytest.approx(1 / rate, rel=1e-6))


@pytest.mark.parametrize(
    ("backend", "count", "day"),
    [("ort", 77, "2026-07-02"), ("tract", 4, "2026-07-02"), ("onnx-tf", 416, "2026-04-02")],
)
def test_a_scoreboard_comes_out_in_order_with_its_versions(backend, count, day):
    found = records(f"onnx-scoreboard/{backend}/stable/trend.json")
    passed = [each.point for each in found if each.series.metric == "passed"]
    assert len(passed) == count
    assert passed[-1].measured_at.ToJsonString().startswith(day)
    assert all("onnx" in point.environment for point in passed)
    assert all(each.series.exact for each in found)
