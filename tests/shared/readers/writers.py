"""Writes the same benchmarks in every format, for the property tests and the speed figure.

A benchmark is a name and a whole number of nanoseconds. Each writer gives the fields that identify
its format and those that are read, with the extra metrics that its harness usually prints.
"""

import json

from benchfleet_shared.model.reader_options import MetricOptions, ReaderOptions


def pytest_benchmark(benchmarks):
    def entry(name, s):
        stats = {"min": s, "max": s, "mean": s, "median": s, "rounds": 3, "data": [s] * 3}
        return {"name": name, "fullname": f"t.py::{name}", "stats": stats | {"ops": 1 / s}}

    entries = [entry(name, ns / 1e9) for name, ns in benchmarks]
    return json.dumps({"machine_info": {}, "benchmarks": entries})


def pytest_codspeed(benchmarks):
    entries = [{"uri": f"t.py::{name}", "stats": {"median_ns": ns}} for name, ns in benchmarks]
    return json.dumps({"creator": {}, "instrument": {}, "benchmarks": entries})


def google_benchmark(benchmarks):
    rows = [
        {"name": name, "run_name": name, "run_type": "iteration", "iterations": 9}
        | {"real_time": ns, "cpu_time": ns, "time_unit": "ns"}
        for name, ns in benchmarks
    ]
    return json.dumps({"context": {}, "benchmarks": rows})


def google_benchmark_console(benchmarks):
    rows = "".join(f"{name}   {ns} ns   {ns} ns   1000\n" for name, ns in benchmarks)
    return f"Benchmark   Time   CPU   Iterations\n{'-' * 40}\n{rows}"


def hyperfine(benchmarks):
    def result(name, s):
        times = {"mean": s, "median": s, "min": s, "user": s, "system": 0, "times": [s] * 3}
        return {"command": name, "exit_codes": [0] * 3} | times

    return json.dumps({"results": [result(name, ns / 1e9) for name, ns in benchmarks]})


def pyperf(benchmarks):
    entries = [
        {"metadata": {"name": name}, "runs": [{"warmups": [[1, 9.0]]}, {"values": [ns / 1e9] * 3}]}
        for name, ns in benchmarks
    ]
    return json.dumps({"version": "1.0", "metadata": {"unit": "second"}, "benchmarks": entries})


def asv(benchmarks):
    results = {f"suite.time_{name}": [[ns / 1e9], []] for name, ns in benchmarks}
    return json.dumps({"result_columns": ["result", "params"], "results": results, "version": 2})


def go(benchmarks):
    rows = "".join(
        f"Benchmark_{name}-8 \t 1000 \t {ns} ns/op \t 16 B/op \t 1 allocs/op\n"
        for name, ns in benchmarks
    )
    return f"goos: linux\npkg: example.com/m\n{rows}PASS\n"


def cargo(benchmarks):
    rows = "".join(f"test {name} ... bench: {ns:>11,} ns/iter (+/- 3)\n" for name, ns in benchmarks)
    return f"running {len(benchmarks)} tests\n{rows}\ntest result: ok.\n"


def criterion(benchmarks):
    return "".join(
        f"Benchmarking {name}: Analyzing\n{name}   time:   [1.0 ps {ns} ns 9.0 s]\n"
        "         change: [-1.0% +0.1% +1.2%] (p = 0.79 > 0.05)\n"
        for name, ns in benchmarks
    )


def jmh(benchmarks):
    return json.dumps(
        [
            {"benchmark": f"org.Suite.{name}", "mode": "avgt", "params": {"size": "8"}}
            | {"primaryMetric": {"score": ns, "scoreUnit": "ns/op", "rawData": [[float(ns)] * 3]}}
            for name, ns in benchmarks
        ]
    )


def benchmarkdotnet(benchmarks):
    entries = [
        {"FullName": f"App.Suite.{name}", "Memory": {"BytesAllocatedPerOperation": 24}}
        | {"Statistics": {"N": 3, "OriginalValues": [float(ns)] * 3, "Mean": ns, "Median": ns}}
        for name, ns in benchmarks
    ]
    return json.dumps({"HostEnvironmentInfo": {}, "Benchmarks": entries})


def catch2(benchmarks):
    rule = "-" * 79
    rows = "".join(
        f"{name:<40} 100   20   7.1 ms\n{ns:>40} ns   1 ns   9 s\n{1:>40} ns   1 ns   1 ns\n\n"
        for name, ns in benchmarks
    )
    header = "benchmark name   samples   iterations   est run time"
    return f"{rule}\ncase\n{rule}\nb.cpp:1\n{'.' * 79}\n\n{header}\n{rule}\n{rows}"


def nvbench(benchmarks):
    def state(name, ns):
        data = [{"name": "value", "type": "float64", "value": str(ns / 1e9)}]
        tags = ("nv/cold/time/cpu/mean", "nv/cold/time/gpu/mean")
        return {"name": f"Device=0 T={name}", "summaries": [{"tag": t, "data": data} for t in tags]}

    states = [state(name, ns) for name, ns in benchmarks]
    return json.dumps({"devices": [], "benchmarks": [{"name": "copy", "states": states}]})


def benchmarkjs(benchmarks):
    return "".join(
        f"{name} x {1e9 / ns:,.9f} ops/sec ±0.74% (93 runs sampled)\n" for name, ns in benchmarks
    )


def vitest(benchmarks):
    entries = [
        {"name": name, "mean": ns / 1e6, "min": ns / 1e6, "hz": 1e9 / ns, "samples": []}
        for name, ns in benchmarks
    ]
    return json.dumps({"files": [{"groups": [{"fullName": "a.ts > g", "benchmarks": entries}]}]})


def custom_json(benchmarks):
    return json.dumps([{"name": name, "unit": "ns", "value": ns} for name, ns in benchmarks])


def bmf(benchmarks):
    return json.dumps({name: {"latency": {"value": ns}} for name, ns in benchmarks})


def kernels(benchmarks):
    rows = "".join(
        f"│ Suite │ {name} │ 100 │ 2.00x │ {ns / 1e6} │ {ns / 1e6} │ {ns / 5e5} │ ✓ │\n"
        for name, ns in benchmarks
    )
    header = "│ Benchmark │ Workload │ N │ Speedup │ Mean(ms) │ Min(ms) │ Ref(ms) │ Match │"
    return f"┌───┬───┐\n{header}\n├───┼───┤\n{rows}└───┴───┘\n"


def junit(benchmarks):
    cases = "".join(f'<testcase name="{name}" time="{ns / 1e9}"/>\n' for name, ns in benchmarks)
    return f'<?xml version="1.0"?>\n<testsuite name="all">\n{cases}</testsuite>\n'


def csv(benchmarks):
    return "name,time_ns,memory_kb\n" + "".join(f"{name},{ns},12.5\n" for name, ns in benchmarks)


def markdown(benchmarks):
    rows = "".join(f"| {name} | {ns:,} ns | 12.5 |\n" for name, ns in benchmarks)
    return f"| Case | Time | Memory (kB) |\n|:--|--:|--:|\n{rows}"


def aligned(benchmarks):
    rows = "".join(f"{name:<20} {ns:>12} {12.5:>12}\n" for name, ns in benchmarks)
    return f"=== Results ===\n\n{'Case':<20} {'time(ns)':>12} {'memory(kB)':>12}\n{rows}"


def log(benchmarks):
    return "".join(f"[info] {name} took {ns} ns\n" for name, ns in benchmarks)


def json_lines(benchmarks):
    return "".join(json.dumps({"id": name, "stats": {"ns": ns}}) + "\n" for name, ns in benchmarks)


WRITERS = {
    "pytest-benchmark": [pytest_benchmark],
    "pytest-codspeed": [pytest_codspeed],
    "google-benchmark": [google_benchmark, google_benchmark_console],
    "hyperfine": [hyperfine],
    "pyperf": [pyperf],
    "asv": [asv],
    "go": [go],
    "cargo": [cargo],
    "criterion": [criterion],
    "jmh": [jmh],
    "benchmarkdotnet": [benchmarkdotnet],
    "catch2": [catch2],
    "nvbench": [nvbench],
    "benchmarkjs": [benchmarkjs],
    "vitest": [vitest],
    "custom-json": [custom_json],
    "bmf": [bmf],
    "kernels": [kernels],
    "junit": [junit],
    "table": [csv, markdown, aligned],
    "regex": [log],
    "json": [json_lines],
}
OPTIONS = {
    "regex": ReaderOptions(pattern=r"(?P<name>\w+) took (?P<time>\d+ \w+)"),
    "json": ReaderOptions(name=("id",), metrics=(MetricOptions("stats.ns", "time", "ns"),)),
}
LAYOUTS = {
    write.__name__: (format_id, write, OPTIONS.get(format_id, ReaderOptions()))
    for format_id, writers in WRITERS.items()
    for write in writers
}
