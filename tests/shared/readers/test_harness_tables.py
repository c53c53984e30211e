"""Harnesses' tables and CSV files, and the failures and paths in some of their JSON."""

import pytest

from benchfleet_shared.readers import ReaderOptions, read_results
from tests.shared.readers.reading import metrics, primary, read, refusal

DIVAN = "top         fastest │ slowest │ median │ mean │ samples │ iters\n"


def test_divan_names_are_paths_and_the_rows_below_a_time_are_its_metrics():
    results = read(
        DIVAN + "├─ copy             │         │        │      │         │\n"
        "│  ├─ t=1   1 ms    │ 4 ms    │ 2 ms   │ 3 ms │ 100     │ 100\n"
        "│  │        9 MB/s  │ 1 MB/s  │ 5 MB/s │ 4 MB/s │       │\n"
        "│  │        9 Kitem/s │ 1 Kitem/s │ 2 Kitem/s │ 4 Kitem/s │ │\n"
        "│  │        max alloc: │      │        │      │         │\n"
        "│  │          1     │ 1       │ 3      │ 1    │         │\n"
        "│  │          8 B   │ 8 B     │ 1 KiB  │ 8 B  │         │\n"
        "│  ╰─ t=2   (ignored) │       │        │      │         │\n"
        "╰─ 1 s      1 m     │ 4 m     │ 2 m    │ 3 m  │ 1       │ 1\n"
    )
    assert primary(results) == {"top/copy/t=1": 0.002, "top/1 s": 120}
    assert {metric: found[0] for metric, found in metrics(results).items()} == {
        "time": 0.002,
        "throughput": 5e6,
        "items/s": 2000,
        "max-alloc-count": 3,
        "max-alloc-bytes": 1024,
    }


def test_a_divan_benchmark_may_print_and_one_that_panics_has_failed():
    text = (
        "├─ talks    hello\n1 s │ 4 s │ 2 s │ 3 s │ 1 │ 1\n╰─ panics   \nthread 'main' panicked\n"
    )
    assert primary(read(DIVAN + text)) == {"top/talks": 2, "top/panics": None}


def test_nanobench_names_have_the_title_and_the_size():
    results = read("""
        | relative | complexityN | ms/byte | byte/s | err% | ins/byte | total | a|b
        |---------:|------------:|--------:|-------:|-----:|---------:|------:|:---
        |   100.0% |       2,000 | 1,000.0 |    1.0 | 9.0% |     7.00 |  0.01 | :wavy_dash: `x|y` (Un
        |        - |           8 |       - |      - |    - |        - |     - | :boom: `z` (overflow)

        | coefficient | err% | complexity
        |------------:|-----:|-----------
        |     1.0e-07 | 0.1% | O(n)
    """)
    assert primary(results) == {"a|b/x|y/complexityN=2000": 1, "a|b/z/complexityN=8": None}
    assert metrics(results)["instructions"][0] == 7
    assert not results.warnings


def test_nanobench_3_has_names_without_backticks():
    results = read("""
        | ns/op |          op/s | err% | benchmark
        |------:|--------------:|-----:|:---------
        |  2.00 | 500,000,000.0 | 9.0% | :wavy_dash: a b (Unstable with ~9.0 iters.)
        |  soon |             - |    - | c
    """)
    assert primary(results) == {"a b": 2e-9}
    assert "line 4" in results.warnings[0]


def test_nanobench_templates_give_the_time_of_one_unit_as_its_table_does():
    result = {"title": "t", "name": "n", "batch": 4, "median(elapsed)": 2}
    table = '"title";"name";"unit";"batch";"elapsed"\n"t";"n";"byte";4;2\n'
    assert primary(read({"results": [result]})) == primary(read(table)) == {"t/n": 0.5}


def test_jmh_csv_gives_what_its_json_gives():
    table = """
        "Benchmark";"Mode";"Threads";"Samples";"Score";"Unit";"Param: n";"Param: other"
        "p.C.m";"thrpt";2;5;1,500000;"ops/ms";8;
        "p.C.m:·gc.alloc.rate";"thrpt";2;5;3,000000;"MB/sec";8;
    """
    result = {"benchmark": "p.C.m", "mode": "thrpt", "threads": 2, "params": {"n": "8"}}
    result["primaryMetric"] = {"score": 1.5, "scoreUnit": "ops/ms"}
    result["secondaryMetrics"] = {"·gc.alloc.rate": {"score": 3, "scoreUnit": "MB/sec"}}
    assert read(table).measurements == read([result]).measurements


def test_jmh_table_drops_the_package_and_takes_failures_from_the_log():
    results = read("""
        [info] # Benchmark mode: Average time, time/op
        [info] # Benchmark: org.demo.C.bad
        [info] # Parameters: (text = a, b)
        [info] <failure>
        [info] Benchmark      (text)  Mode  Cnt  Score   Error  Units
        [info] o.d.C.m           a b  avgt    5  1,500 ± 0,100   s/op
        [info] o.d.C.m:gc.count  a b  avgt    5    ≈ 0          counts
        [info] o.e.D.once        N/A    ss       2,000           s/op
    """)
    assert primary(results) == {
        "C.bad(text=a, b) [avgt]": None,
        "C.m(text=a b) [avgt]": 1.5,
        "D.once [ss]": 2,
    }


def test_jmh_table_with_only_an_order_of_magnitude_asks_for_json():
    assert "-rf json" in refusal("Benchmark  Mode  Cnt  Score  Units\nC.m  avgt  5  ≈ 10⁻⁶  s/op\n")


def test_benchmarkdotnet_table_has_the_job_and_parameters_in_its_names():
    results = read("""
        // Benchmark: Codec.Read: Job-ABCDEF(Runtime=.NET 8.0) [N=8]
        | Method   | Job        | Runtime  | N | Mean         | Error    | Allocated |
        |--------- |----------- |--------- |-- |-------------:|---------:|----------:|
        | **Read** | Job-ABCDEF | .NET 8.0 | 8 | **1,500 ms** | 0,012 ms |      2 KB |
        |          |            |          |   |              |          |           |
        | Write    | Job-GHIJKL | .NET 9.0 | ? |           NA |       NA |        NA |
    """)
    assert primary(results) == {"Codec.Read/.NET 8.0/n=8": 0.0015, "Codec.Write/.NET 9.0": None}
    assert metrics(results)["allocated"][0] == 2048
    assert results.former_names["Read"] == "Codec.Read/.NET 8.0/n=8"


def test_benchmarkdotnet_csv_has_its_class_from_the_file_and_nothing_of_the_machine():
    table = (
        "Method,Job,AnalyzeLaunchVariance,Affinity,Platform,Runtime,WarmupCount,N,Mean [ms]\n"
        'Read,DefaultJob,False,1111,X64,.NET 8.0,Default,8,"1,500.0"\n'
        "Read,Job-ABCDEF,False,1111,X64,.NET 9.0,3,8,2.0\n"
    )
    results = read_results(table.encode(), ReaderOptions(), "results/App.Codec-report.csv")
    assert primary(results) == {"Codec.Read/n=8": 1.5, "Codec.Read/.NET 9.0/n=8": 0.002}


def test_a_home_made_table_of_methods_is_not_benchmarkdotnets():
    assert read("| Method | Mean |\n|---|---|\n| a | 1 ms |\n| b | 2 ms |\n").format == "table"


def test_a_benchmarkdotnet_job_is_in_the_name_whatever_the_other_rows_are():
    entry = {"FullName": "T.M", "DisplayInfo": "T.'a: b': Job-ABCDEF(Runtime=8)"}
    results = read({"Benchmarks": [entry | {"Statistics": {"Mean": 1e9}}]})
    assert primary(results) == {"T.M: Job(Runtime=8)": 1}
    assert results.former_names == {"T.M": "T.M: Job(Runtime=8)"}


def test_google_benchmark_csv_has_failures_and_aggregates():
    results = read("""
        Run on (2 X 3000 MHz CPU s)
        name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message,"hits"
        "A_mean",3,4,4,ms,,,,1
        "A_median",3,2,3,ms,,,,1
        "A_stddev",3,1,1,ms,,,,0
        "A_cv",3,0.1,0.1,,,,,0
        "A_BigO",,1,1,N,,,,
        "B",,,,,,true,"no, device"
        "C",,,,,,false,"skipped"
        "D",3,soon,1,ms,,,,
    """)
    assert primary(results) == {"A": 0.002, "B": None}
    assert [m.metric for m in results.measurements if m.name == "A"] == [
        "real-time",
        "cpu-time",
        "hits",
    ]
    assert [warning[:7] for warning in results.warnings] == ["line 10"]


def test_no_row_of_google_benchmarks_console_vanishes():
    results = read("""
        Benchmark   Time   CPU   Iterations
        A   500 ps   500 ps   10
        B   7 ticks   7 ticks   10
        C   -nan ns   1 ns   10
        D   ERROR OCCURRED: 'no device'
    """)
    assert primary(results) == {"A": pytest.approx(5e-10), "B": 7, "D": None}
    assert "line 4" in results.warnings[0]


@pytest.mark.parametrize(
    "line",
    ["[ 50.00%] ··· b.time_a   1.0±0ms", "| Change | Before [a] | Ratio | Benchmark (Parameter) |"],
)
def test_asv_console_output_points_to_its_json(line):
    assert ".asv/results" in refusal(line)


def test_an_absolute_path_is_not_in_a_codspeed_name():
    entry = {"uri": "/base/t.py::test[a/b]", "stats": {"median_ns": 1e9}}
    results = read({"creator": {}, "instrument": {}, "benchmarks": [entry]})
    assert primary(results) == {"t.py::test[a/b]": 1}


def test_a_vitest_file_that_cannot_be_loaded_has_failed():
    file = {"name": "/base/a.bench.js", "status": "failed", "assertionResults": []}
    assert primary(read({"testResults": [file]})) == {"a.bench.js": None}
