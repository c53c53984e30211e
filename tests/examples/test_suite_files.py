"""The examples' suite files are short, and read what the original projects print."""

import json
import os
import runpy
from pathlib import Path

import pytest
import yaml

from benchfleet_shared.readers import merge_results, read_results
from benchfleet_shared.suite.load import load_suite_file
from tests.examples.project import EXAMPLES
from tests.support.programs import benchctl
from tests.support.repos import suite_file

WORKLOADS = Path(os.environ.get("BENCHFLEET_REFERENCE_DATA", "unset"), "workloads")
with_their_output = pytest.mark.skipif(
    not WORKLOADS.exists(), reason="BENCHFLEET_REFERENCE_DATA is not set"
)


def read(example, *outputs):
    """By benchmark and metric."""
    [suite] = load_suite_file((EXAMPLES / example / ".benchfleet.yml").read_bytes()).suites.values()
    options = suite.results.reader_options()
    results = merge_results([read_results(each, options, "output") for each in outputs])
    return {(each.name, each.metric): each for each in results.measurements}


def theirs(path):
    return (WORKLOADS / path).read_bytes()


def test_no_suite_file_is_over_forty_lines():
    files = EXAMPLES.glob("*/.benchfleet.yml")
    assert max(len(each.read_text().splitlines()) for each in files) <= 40


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("originals/*.yml")), ids=lambda p: p.name)
def test_the_suites_of_the_original_projects_are_valid(path):
    assert load_suite_file(path.read_bytes()).suites


@with_their_output
def test_the_kernels_table_gives_each_workload_and_its_reference():
    rows = read("gpu-kernels", theirs("kernels/stderr-table.txt"))
    assert len(rows) == 6
    large = [rows["SiluWorkloads.large", metric].value for metric in ("time", "reference-time")]
    assert large == pytest.approx([0.0065153, 0.0112048])


@with_their_output
def test_the_inference_tables_give_each_models_time_and_memory():
    base, head = (
        read("cmake-inference", theirs(f"sofie/benchmark_{side}.reconstructed.txt"))
        for side in ("main", "pr")
    )
    assert [key[1] for key, each in base.items() if each.primary] == ["time"] * 4
    assert {name for name, _ in base.keys() - head.keys()} == {"gnn_h32_k2_n100000_e500000"}
    model = "mlpf_fp32_fused_b1_n1024"
    assert head[model, "time"].value / base[model, "time"].value == pytest.approx(1.25)
    assert (base[model, "pool"].value, base[model, "pool"].unit) == (48 << 20, "bytes")


@with_their_output
@pytest.mark.parametrize(("other_arm", "mean"), [(b",False,", 5.9041), (b",True,", 5.4437)])
def test_an_arm_of_the_overhead_study_gives_its_six_cases(other_arm, mean):
    files = [each.read_bytes().split(b"\n") for each in WORKLOADS.glob("check-shapes/latest/*")]
    one_arm = (b"\n".join(line for line in lines if other_arm not in line) for lines in files)
    rows = read("overhead-study", *one_arm)
    assert [(len(each.samples), each.unit) for each in rows.values()] == [(5, "s")] * 6
    assert sum(rows["np_example", "time"].samples) / 5 == pytest.approx(mean, abs=1e-4)


@with_their_output
def test_the_scoreboard_names_three_lost_passes_among_1571(repo, monkeypatch):
    monkeypatch.syspath_prepend(folder := EXAMPLES / "conformance-scoreboard")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    write_junit = runpy.run_path(str(folder / "conformance.py"))["write_junit"]
    [suite] = yaml.safe_load((folder / ".benchfleet.yml").read_text())["suites"].values()
    rules = {key: suite[key] for key in ("results", "aliases", "gate", "measure")}
    report = json.loads(theirs("onnx-scoreboard/ort/stable/report.json"))
    tests = {kind: report[kind] for kind in ("passed", "failed", "skipped")}
    write_junit(tests, repo.path / "junit.xml")
    repo.commit({".benchfleet.yml": suite_file(run="cat junit.xml", **rules)})
    fails, skipped, vanishes = (tests["passed"].pop() for _ in range(3))
    tests["failed"].append(fails)
    tests["skipped"].append(skipped)
    write_junit(tests, repo.path / "junit.xml")
    repo.commit(branch="change")

    result = benchctl("compare", "main", "change", "--json", cwd=repo.path)

    rows = {each["metric"]: each for each in result.job["benchmarks"]}
    assert (result.code, rows["passed"]["base"], rows["passed"]["head"]) == (1, 1571, 1568)
    lost = [each["tests"] for each in rows.values() if each["fails_gate"]]
    assert lost == [[fails], [skipped], [vanishes]]


@with_their_output
def test_pytest_benchmarks_output_gives_every_tests_samples():
    rows = read("push-regression", theirs("mpact/pytest-benchmark-output.json"))
    assert [(len(each.samples), each.unit) for each in rows.values()] == [(20, "s")] * 2
