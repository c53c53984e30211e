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


def google_benchmark_csv(benchmarks):
    header = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,"
    header += "label,error_occurred,error_message\n"
    return header + "".join(f'"{name}",1000,{ns},{ns},ns,,,,,\n' for name, ns in benchmarks)


def jmh_csv(benchmarks):
    header = '"Benchmark","Mode","Threads","Samples","Score","Unit","Param: size"\n'
    rows = (f'"org.Suite.{name}","avgt",1,5,{ns}.000000,"ns/op",8\n' for name, ns in benchmarks)
    return header + "".join(rows)


def jmh_console(benchmarks):
    rows = (f"Suite.{name}  8  avgt  5  {ns}.000 ± 0.100  ns/op\n" for name, ns in benchmarks)
    return "Benchmark  (size)  Mode  Cnt  Score   Error  Units\n" + "".join(rows)


def benchmarkdotnet_table(benchmarks):
    rows = (f"| {name} | 8 | {ns:,}.0 ns | 0.10 ns | 24 B |\n" for name, ns in benchmarks)
    return "| Method | N | Mean | Error | Allocated |\n|---|---|--:|--:|--:|\n" + "".join(rows)


def benchmarkdotnet_csv(benchmarks):
    header = "Method,Job,AnalyzeLaunchVariance,Runtime,WarmupCount,N,Mean,Error,Allocated\n"
    return header + "".join(
        f'{name},DefaultJob,False,.NET 8.0,Default,8,"{ns:,}.0 ns",0.10 ns,24 B\n'
        for name, ns in benchmarks
    )


def llama_bench_markdown(benchmarks):
    header = (
        "| model | size | backend | ngl | test | t/s |\n| --- | --: | --- | --: | --: | --: |\n"
    )
    return header + "".join(
        f"| {name} | 1.00 GiB | CUDA | 99 | tg128 | {1e9 / ns:.9f} ± 0.10 |\n"
        for name, ns in benchmarks
    )


def llama_bench_csv(benchmarks):
    rows = (f'"abc","{name}","8","0","128","{1e9 / ns:.9f}"\n' for name, ns in benchmarks)
    return "build_commit,model_type,n_threads,n_prompt,n_gen,avg_ts\n" + "".join(rows)


def _llama_bench_tests(benchmarks):
    return [
        {"build_commit": "abc", "model_type": name, "n_threads": 8, "n_prompt": 0, "n_gen": 128}
        | {"avg_ts": 1e9 / ns, "samples_ts": [1e9 / ns] * 3}
        for name, ns in benchmarks
    ]


def llama_bench_json(benchmarks):
    return json.dumps(_llama_bench_tests(benchmarks))


def llama_bench_json_lines(benchmarks):
    return "".join(json.dumps(test) + "\n" for test in _llama_bench_tests(benchmarks))


def vllm_serve(benchmarks):
    return "\n".join(
        json.dumps(
            {"model_id": name, "num_prompts": 9, "completed": 9, "request_throughput": 1e9 / ns}
        )
        for name, ns in benchmarks
    )


def vllm_latency(benchmarks):
    return "\n".join(
        json.dumps(
            {"model_id": name, "avg_latency": ns / 1e9, "latencies": [ns / 1e9] * 3}
            | {"percentiles": {"50": ns / 1e9}}
        )
        for name, ns in benchmarks
    )


def vllm_console(benchmarks):
    return "".join(
        f"Namespace(model='{name}', seed=0)\n===== Serving Benchmark Result =====\n"
        f"Successful requests:  9\nMedian TTFT (ms):  {ns / 1e6:.6f}\n==========\n"
        for name, ns in benchmarks
    )


def triton(benchmarks):
    rows = (f"{n:<6}{name:>18}{ns / 1e6:>16.6f}\n" for n, (name, ns) in enumerate(benchmarks))
    return f"plot-name:\n{'op':>24}{'Triton (ms)':>16}\n" + "".join(rows)


def torch_compare(benchmarks):
    rows = "".join(f"      {name}  |  {ns}.0\n" for name, ns in benchmarks)
    return f"[--- op ---]\n   |  eager\n1 threads: ---\n{rows}\nTimes are in nanoseconds (ns).\n"


def torch_measurements(benchmarks):
    return "".join(
        f"<torch.utils.benchmark.utils.common.Measurement object at 0x7f00>\n{name}\n"
        f"  {ns}.00 ns\n  1 measurement, 100 runs , 1 thread\n"
        for name, ns in benchmarks
    )


def trtexec(benchmarks):
    return "".join(
        f"&&&& RUNNING TensorRT.trtexec [TensorRT v8601] # trtexec --onnx={name}.onnx\n"
        f"[01/01/2026-10:00:00] [I] Latency: min = 0.000001 ms, mean = {ns / 1e6:.6f} ms\n"
        "&&&& PASSED TensorRT.trtexec\n"
        for name, ns in benchmarks
    )


def divan(benchmarks):
    rows = (f"├─ {name}  1 ns │ 9 s │ {ns} ns │ {ns} ns │ 100 │ 100\n" for name, ns in benchmarks)
    return "suite  fastest │ slowest │ median │ mean │ samples │ iters\n" + "".join(rows)


def nanobench(benchmarks):
    rows = (
        f"| {ns:,}.00 | {1e9 / ns:,.2f} | 0.1% | 0.01 | `{name}_row`\n" for name, ns in benchmarks
    )
    return "| ns/op | op/s | err% | total | benchmark\n|--:|--:|--:|--:|:--\n" + "".join(rows)


def nanobench_json(benchmarks):
    results = [
        {"title": "benchmark", "name": name, "batch": 1, "median(elapsed)": ns / 1e9}
        | {"measurements": [{"elapsed": ns / 1e9}] * 3}
        for name, ns in benchmarks
    ]
    return json.dumps({"results": results})


def nanobench_csv(benchmarks):
    rows = (f'"benchmark";"{name}";"op";1;{ns / 1e9};0.01\n' for name, ns in benchmarks)
    return '"title";"name";"unit";"batch";"elapsed";"error %"\n' + "".join(rows)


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
    "google-benchmark": [google_benchmark, google_benchmark_console, google_benchmark_csv],
    "hyperfine": [hyperfine],
    "pyperf": [pyperf],
    "asv": [asv],
    "go": [go],
    "cargo": [cargo],
    "criterion": [criterion],
    "jmh": [jmh, jmh_csv, jmh_console],
    "benchmarkdotnet": [benchmarkdotnet, benchmarkdotnet_table, benchmarkdotnet_csv],
    "llama-bench": [
        llama_bench_markdown,
        llama_bench_csv,
        llama_bench_json,
        llama_bench_json_lines,
    ],
    "vllm": [vllm_serve, vllm_latency, vllm_console],
    "triton": [triton],
    "torch-benchmark": [torch_compare, torch_measurements],
    "trtexec": [trtexec],
    "divan": [divan],
    "nanobench": [nanobench, nanobench_json, nanobench_csv],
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
