"""What is particular to each harness that writes JSON."""

import gzip
import json

import pytest

from tests.shared.readers.reading import by_key, metrics, primary, read, refusal


def pytest_file(**entry):
    stats = {"min": 1.0, "mean": 3.0, "median": 2.0, "rounds": 3, "ops": 1 / 3}
    stats |= entry.pop("stats", {})
    return {"benchmarks": [{"name": "t", "fullname": "a.py::C::t[1]", "stats": stats} | entry]}


def test_pytest_benchmark_gives_the_full_name_and_leaves_out_ops():
    [found] = read(pytest_file(stats={"data": [1, 2.0, 6.0]})).measurements
    assert (found.name, found.metric, found.value) == ("a.py::C::t[1]", "time", 2)
    assert (found.samples, found.best, found.mean) == ((1, 2, 6), 1, 3)


@pytest.mark.parametrize("data", [[1.0, 2.0], [1.0, 2.0, "..."]])
def test_pytest_benchmark_samples_that_were_cut_are_not_used(data):
    assert read(pytest_file(stats={"data": data})).measurements[0].samples == ()


@pytest.mark.parametrize("timer", ["process_time", "thread_time"])
def test_pytest_benchmark_with_a_cpu_timer_gives_cpu_time(timer):
    assert list(metrics(read(pytest_file(options={"timer": timer})))) == ["cpu-time"]


def test_pytest_benchmark_keeps_numeric_extra_info():
    found = metrics(read(pytest_file(extra_info={"rows": 7, "mode": "fast", "time": 9})))
    assert list(found) == ["time", "rows", "extra-time"]


def test_the_table_of_pytest_benchmark_asks_for_its_json():
    table = "Name (time in us)    Min    Mean\n-----\ntest_a    1.0 (1.0)    2.0 (1.0)\n"
    assert "--benchmark-json" in refusal(table)


def google(*rows):
    return read({"context": {}, "benchmarks": list(rows)})


def run(name, seconds, **more):
    return {"name": name, "real_time": seconds, "cpu_time": seconds / 2, "time_unit": "s"} | more


def aggregate(name, statistic, seconds):
    marks = {"run_name": name, "run_type": "aggregate", "aggregate_name": statistic}
    return run(f"{name}_{statistic}", seconds, **marks)


def test_google_repetitions_are_samples_and_aggregates_add_nothing():
    results = google(run("A/8", 1), run("A/8", 3), aggregate("A/8", "mean", 99))
    assert by_key(results)["A/8", "time"].samples == (1, 3)
    assert metrics(results) == {"time": (2, "s", "lower"), "cpu-time": (1, "s", "lower")}


def test_google_aggregates_alone_give_the_median_and_the_mean():
    rows = [aggregate("A", name, s) for name, s in [("mean", 3), ("median", 2), ("stddev", 9)]]
    found = by_key(google(*rows))["A", "time"]
    assert (found.value, found.mean) == (2, 3)


def test_google_suffixes_mark_aggregates_only_beside_a_deviation():
    rows = run("A", 1), run("A_mean", 9), run("A_stddev", 9), run("BM_mean", 5)
    assert primary(google(*rows)) == {"A": 1, "BM_mean": 5}


def test_google_errors_are_failures_and_skips_and_complexity_are_absent():
    rows = run("A", 0, error_occurred=True), run("B", 0, skipped=True), {"name": "C", "rms": 1}
    assert primary(google(*rows)) == {"A": None}


def test_google_counters_are_kept_with_their_units():
    found = metrics(google(run("A", 1, iterations=5, bytes_per_second=8, hits=3, label="x")))
    assert list(found) == ["time", "cpu-time", "bytes_per_second", "hits"]
    assert found["bytes_per_second"] == (8, "bytes/s", "higher")
    assert found["hits"] == (3, "", None)


def hyperfine(**result):
    return read({"results": [{"command": "x", "mean": 2, "stddev": None} | result]})


@pytest.mark.parametrize("codes", [[0, 1], [None, None], [127, 127], [139]])
def test_a_hyperfine_command_that_crashed_or_wavered_failed(codes):
    assert primary(hyperfine(exit_codes=codes)) == {"x": None}


def test_a_steady_hyperfine_exit_code_is_an_exact_metric():
    time, code = hyperfine(exit_codes=[1, 1]).measurements
    assert time.value == 2
    assert (code.metric, code.value, code.better, code.exact) == ("exit-code", 1, "lower", True)


def test_hyperfine_cpu_time_is_user_plus_system():
    assert metrics(hyperfine(user=1, system=0.5))["cpu-time"][0] == 1.5


def test_hyperfine_parameters_tell_equal_commands_apart():
    results = [{"command": "make", "mean": n, "parameters": {"j": str(n)}} for n in (1, 2)]
    assert primary(read({"results": results})) == {"make j=1": 1, "make j=2": 2}


def test_hyperfine_2_is_read():
    result = {
        "command": "./x --slow",
        "name": "x",
        "measurements": [{"time_wall_clock": {"value": s}, "exit_code": 0} for s in (1.0, 3.0)],
        "summary": {
            "time_user": {"unit": "second", "mean": 1},
            "memory_peak_resident": {"unit": "byte", "mean": 64},
            "time_wall_clock": {"unit": "second", "mean": 2, "median": 2},
        },
    }
    results = read({"schema_version": 2, "results": [result]})
    assert list(metrics(results)) == ["time", "peak-memory", "exit-code"]
    assert by_key(results)["x", "time"].samples == (1, 3)


def test_pyperf_inherits_name_and_unit_skips_warmups_and_may_be_compressed():
    runs = [{"warmups": [[1, 99]]}, {"values": [4, 8], "warmups": [[1, 99]]}, {"values": [6]}]
    file = {"metadata": {"name": "load", "unit": "byte"}, "benchmarks": [{"runs": runs}]}
    [found] = read(gzip.compress(json.dumps(file).encode())).measurements
    assert (found.name, found.unit, found.value, found.samples) == ("load", "bytes", 6, (4, 8, 6))


def test_asv_expands_parameters_with_the_last_axis_fastest():
    row = [[1, None, float("nan"), 4], [["1", "2"], ["'a'", "<function f at 0x7f3a>"]]]
    results = read({"result_columns": ["result", "params"], "results": {"m.time_x": row}})
    assert primary(results) == {
        "m.time_x(1, 'a')": 1,
        "m.time_x(1, <function f>)": None,
        "m.time_x(2, <function f>)": 4,
    }


def test_asv_tells_the_unit_from_the_function_and_not_the_module():
    names = ["time_m.mem_a", "m.C.peakmem_b", "time_m.track_c", "m.timeraw_d"]
    results = read({"commit_hash": "0", "results": dict.fromkeys(names, 5)})
    assert [found.unit for found in results.measurements] == ["bytes", "bytes", "", "s"]


def test_asv_results_that_do_not_fit_their_parameters_are_refused():
    file = {"commit_hash": "0", "results": {"time_x": {"params": [["1", "2"]], "result": [1]}}}
    assert "at results.time_x.result: expected a result for each of 2" in refusal(file)


def jmh(mode, unit, **more):
    score = {"score": 2, "scoreUnit": unit} | more.pop("score", {})
    return {"benchmark": "p.C.m", "mode": mode, "primaryMetric": score} | more


def test_jmh_mode_and_parameters_are_part_of_the_identity():
    rate = jmh("thrpt", "ops/ms", params={"n": "8", "kind": "a"}, score={"rawData": [[1], [3]]})
    first, second = read([rate, jmh("avgt", "s/op", threads=4)]).measurements
    assert (first.name, first.better) == ("p.C.m(kind=a, n=8) [thrpt]", "higher")
    assert first.samples == (1000, 3000)
    assert (second.name, second.better) == ("p.C.m(threads=4) [avgt]", "lower")


def test_jmh_sample_mode_has_a_best_and_no_samples():
    score = {"rawDataHistogram": [[[[1.0, 9]]]], "scorePercentiles": {"0.0": 1.0, "100.0": 7.0}}
    [found] = read([jmh("sample", "s/op", score=score)]).measurements
    assert (found.value, found.best, found.samples) == (2, 1, ())


def test_jmh_profiler_metrics_are_kept_and_an_allocation_rate_has_no_direction():
    profiled = {
        "·gc.alloc.rate": {"score": 1, "scoreUnit": "MB/sec"},
        "gc.alloc.rate.norm": {"score": 24, "scoreUnit": "B/op"},
        "gc.time": {"score": "NaN", "scoreUnit": "ms"},
    }
    assert metrics(read([jmh("avgt", "s/op", secondaryMetrics=profiled)])) == {
        "time": (2, "s", "lower"),
        "gc.alloc.rate": (1e6, "bytes/s", None),
        "gc.alloc.rate.norm": (24, "bytes", "lower"),
    }


def dotnet(*benchmarks):
    return read({"Benchmarks": [{"Statistics": {"Mean": 1e9}} | each for each in benchmarks]})


def test_benchmarkdotnet_jobs_are_kept_apart_and_a_failure_is_reported():
    jobs = [
        {"FullName": "N.T.M", "DisplayInfo": "T.M: Job-ABCDEF(Runtime=8)"},
        {"FullName": "N.T.M", "DisplayInfo": "T.M: Job-GHIJKL(Runtime=9)", "Statistics": None},
    ]
    assert primary(dotnet(*jobs)) == {"N.T.M: Job(Runtime=8)": 1, "N.T.M: Job(Runtime=9)": None}


def test_old_benchmarkdotnet_names_are_put_together():
    old = {"Namespace": "N", "Type": "T", "Method": "M", "Parameters": "Size=8"}
    assert primary(dotnet(old)) == {"N.T.M(Size=8)": 1}


def test_benchmarkdotnet_allocation_is_reported_once():
    listed = [{"Value": 24, "Descriptor": {"Id": "Allocated Memory", "Unit": "B"}}]
    entry = {"FullName": "M", "Memory": {"BytesAllocatedPerOperation": 24}, "Metrics": listed}
    assert list(metrics(dotnet(entry))) == ["time", "allocated"]


def nvbench(states):
    return read({"benchmarks": [{"name": "b", "states": states}]})


def summaries(**values):
    return [
        {"tag": f"nv/{tag.replace('__', '/')}", "data": [{"name": "value", "value": value}]}
        for tag, value in values.items()
    ]


def test_nvbench_takes_the_gpu_time_and_does_not_call_host_time_cpu_time():
    stated = summaries(
        cold__time__cpu__mean="3", cold__time__gpu__mean="2", cold__time__gpu__min="1"
    )
    time, host = nvbench([{"name": "Device=0", "summaries": stated}]).measurements
    assert (time.name, time.value, time.best) == ("b Device=0", 2, 1)
    assert (host.metric, host.primary) == ("host-time", False)


def test_nvbench_tells_a_skip_from_an_error_and_reads_cpu_only_states():
    states = [
        {"name": "A", "is_skipped": True, "skip_reason": "Too narrow.", "summaries": None},
        {"name": "B", "is_skipped": True, "skip_reason": "Unexpected error: bad_alloc"},
        {"name": "C", "summaries": summaries(cpu_only__time__cpu__mean="4")},
    ]
    assert primary(nvbench(states)) == {"b B": None, "b C": 4}


def test_nvbench_of_2021_is_read():
    state = {"summaries": {"Average GPU Time (Cold)": {"value": {"value": "2"}}}}
    assert primary(nvbench({"Device=1": state})) == {"b Device=1": 2}


def test_vitest_with_a_coarse_timer_gives_only_the_mean():
    entry = {"name": "n", "mean": 2, "median": 0, "min": 0, "hz": 500}
    groups = [{"fullName": "a.ts > g", "benchmarks": [entry]}]
    [found] = read({"files": [{"filepath": "/base/a.ts", "groups": groups}]}).measurements
    assert (found.name, found.value, found.best) == ("a.ts > g > n", 0.002, None)


def test_the_old_vitest_reporter_is_read():
    file = {"testResults": {"g": [{"name": "a", "mean": 1000}, {"name": "b", "error": {}}]}}
    assert primary(read(file)) == {"g > a": 1, "g > b": None}


def test_vitest_5_names_a_benchmark_by_its_test_and_not_by_its_folder():
    def test(title, *tasks, status="passed"):
        latency = {"mean": 3, "p50": 2, "min": 1}
        benchmarks = [{"tasks": [{"name": name, "latency": latency} for name in tasks]}]
        return {"ancestorTitles": ["g"], "title": title, "status": status, "benchmarks": benchmarks}

    tests = [
        test("a", "a"),
        test("b", "x"),
        test("c", status="failed"),
        test("d", status="skipped"),
    ]
    file = {"testResults": [{"name": "/base/src/s.bench.js", "assertionResults": tests}]}
    assert primary(read(file)) == {
        "s.bench.js > g > a": 0.002,
        "s.bench.js > g > b > x": 0.002,
        "s.bench.js > g > c": None,
    }


def test_codspeeds_wall_times_are_read():
    entry = {"uri": "t.py::test_a", "stats": {"min_ns": 1e3, "median_ns": 2e3, "mean_ns": 3e3}}
    [found] = read({"creator": {}, "instrument": {}, "benchmarks": [entry]}).measurements
    assert (found.name, found.best, found.value, found.mean) == ("t.py::test_a", 1e-6, 2e-6, 3e-6)


def custom(*units, **options):
    entries = [{"name": unit, "unit": unit, "value": 100} for unit in units]
    return [found.better for found in read(entries, **options).measurements]


def test_each_custom_entry_has_the_direction_of_its_unit():
    assert custom("ops/s", "ns/op", "MB", "points") == ["higher", "lower", "lower", None]


def test_a_stated_direction_holds_for_all_but_times_and_speeds():
    assert custom("ns/op", "MB", "points", better="higher") == ["lower", "higher", "higher"]


def test_a_custom_entry_keeps_its_metric_when_its_unit_changes_kind():
    time, size = (read([{"name": "a", "unit": u, "value": 1}]).measurements[0] for u in ("ms", "B"))
    assert time.metric == size.metric
    assert time.unit != size.unit


def test_one_name_in_two_units_is_two_metrics():
    entries = [{"name": "a", "unit": unit, "value": "1"} for unit in ("s", "B")]
    assert list(metrics(read(entries))) == ["value", "value (bytes)"]


def test_bmf_puts_latency_first_and_does_not_guess_at_other_measures():
    file = {"a": {"widgets": {"value": 3}, "throughput": {"value": 2}, "latency": {"value": 1e9}}}
    assert list(metrics(read(file)).items()) == [
        ("time", (1, "s", "lower")),
        ("widgets", (3, "", None)),
        ("throughput", (2, "ops/s", "higher")),
    ]


def test_a_kernel_with_a_wrong_result_failed():
    timing = {"mean_ms": 2000, "min_ms": 1000}
    results = [
        {"workload": "C.good", "timingResults": timing},
        {"workload": "C.wrong", "timingResults": timing, "verified": False},
    ]
    assert primary(read({"results": results})) == {"C.good": 2, "C.wrong": None}
