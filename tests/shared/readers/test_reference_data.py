"""Real files from other projects, which are not in this repository."""

import json
import os
from pathlib import Path

import pytest

from benchfleet_shared.model.reader_options import MetricOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers import merge_results
from tests.shared.readers.reading import by_key, metrics, primary, read, refusal

ROOT = Path(os.environ.get("BENCHFLEET_REFERENCE_DATA", "unset"))
EXPECTED = ROOT / "formats" / "expected.json"
ENTRIES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else []

pytestmark = pytest.mark.skipif(not ENTRIES, reason="BENCHFLEET_REFERENCE_DATA is not set")


def workload(path):
    return (ROOT / "workloads" / path).read_bytes()


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_a_harness_file_gives_its_expected_values(entry):
    # Only this format leaves the direction to the person who reads it.
    better = Better(entry["checks"][0]["better"]) if entry["format"] == "custom-json" else None
    results = read((ROOT / "formats" / entry["file"]).read_bytes(), better=better)

    usable = [found for found in results.measurements if found.primary and not found.failed]
    assert results.format == entry["format"]
    assert entry["benchmarks"] in (None, len(usable))
    for check in entry["checks"]:
        parts = check["name_contains"]
        parts = [parts] if isinstance(parts, str) else parts
        [found] = [found for found in usable if all(part in found.name for part in parts)]
        assert (found.unit, found.better) == (check["unit"], check["better"])
        assert check["low"] <= found.value <= check["high"]


def test_the_kernels_table_agrees_with_its_json_and_adds_the_reference():
    table = read(workload("kernels/stderr-table.txt"))
    assert primary(table) == primary(read(workload("kernels/result.reconstructed.json")))
    assert by_key(table)["SiluWorkloads.large", "reference-time"].value == pytest.approx(0.0112048)


def test_the_sofie_table_and_csv_agree_without_options():
    table = read(workload("sofie/benchmark_main.reconstructed.txt"))
    csv = read(workload("sofie/benchmark_main.reconstructed.csv"))
    assert len(primary(table)) == 4
    assert primary(table)["mlpf_fp32_fused_b1_n1024"] == pytest.approx(0.0031048)
    assert primary(csv) == pytest.approx(primary(table), rel=1e-3)
    assert "throughput" not in metrics(table) | metrics(csv)


def test_check_shapes_keeps_its_cases_and_arms_apart():
    files = sorted((ROOT / "workloads/check-shapes/latest").glob("*.csv"))
    results = merge_results([read(file.read_bytes()) for file in files])
    samples = by_key(results)["np_example/check-shapes=true", "time"].samples
    assert len(results.measurements) == 12
    assert sum(samples) / 5 == pytest.approx(5.9041, abs=1e-4)


def test_an_onnx_report_gives_its_count_and_score():
    total = "sum([length(passed), length(failed), length(skipped)])"
    chosen = (
        MetricOptions("length(passed)", exact=True),
        MetricOptions(f"percent(length(passed), {total})", "score", "%", Better.HIGHER),
    )
    results = read(workload("onnx-scoreboard/ort/stable/report.json"), metrics=chosen)
    assert metrics(results) == {
        "passed": (1571, "", "higher"),
        "score": (pytest.approx(82.08, abs=0.005), "%", "higher"),
    }


def test_mpact_output_is_read_and_its_history_is_not_taken_for_a_table():
    results = read(workload("mpact/pytest-benchmark-output.json"))
    assert [len(found.samples) for found in results.measurements] == [20, 20]
    assert "expected a known harness's output" in refusal(workload("mpact/data.js"))
