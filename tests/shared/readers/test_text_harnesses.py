"""What is particular to each harness that prints text or XML."""

import json

import pytest

from benchfleet_shared.readers import merge_results
from tests.shared.readers.reading import by_key, metrics, primary, read


def test_one_go_name_in_two_packages_is_two_benchmarks_and_a_repeat_is_a_sample():
    results = read("""
        pkg: m/a
        BenchmarkGet-8   10   1 ns/op
        BenchmarkGet-8   10   3 ns/op
        pkg: m/b
        BenchmarkGet-8   10   5 ns/op
    """)
    assert primary(results) == pytest.approx({"m/a.BenchmarkGet": 2e-9, "m/b.BenchmarkGet": 5e-9})
    assert results.measurements[0].samples == (1e-9, 3e-9)


def test_go_cpu_counts_are_kept_when_they_differ():
    results = read("BenchmarkGet 10 1 ns/op\nBenchmarkGet-4 10 3 ns/op\n")
    assert list(primary(results)) == ["BenchmarkGet", "BenchmarkGet-4"]


def test_each_go_unit_is_a_metric_with_its_own_direction():
    results = read("BenchmarkA-2 9 4 MB/s 2 ns/op 16 B/op 1 allocs/op 7 p99-ms 3 hits\n")
    assert list(metrics(results).items()) == [
        ("time", (2e-9, "s", "lower")),
        ("throughput", (4e6, "bytes/s", "higher")),
        ("allocated", (16, "bytes", "lower")),
        ("allocations", (1, "allocs/op", "lower")),
        ("p99-ms", (0.007, "s", "lower")),
        ("hits", (3, "hits", None)),
    ]
    assert not any(found.exact for found in results.measurements)


def test_go_unit_declarations_are_honoured():
    results = read("Unit hits better=higher assume=exact\nBenchmarkA 1 2 ns/op 3 hits\n")
    hits = by_key(results)["BenchmarkA", "hits"]
    assert (hits.better, hits.exact) == ("higher", True)


GO_TROUBLE = """\
BenchmarkNoisy-2 \tloading 3 files
     100\t 1000000000 ns/op
--- FAIL: BenchmarkEarly
BenchmarkLate-2 \t--- FAIL: BenchmarkLate-2
--- SKIP: BenchmarkSkipped
--- FAIL: BenchmarkTree/leaf
--- FAIL: BenchmarkTree
BenchmarkPanics-2 \t 0\t NaN ns/op\t 0 B/op
BenchmarkExits-2 \tgiving up
exit status 1
"""
GO_FAILED = ["BenchmarkEarly", "BenchmarkLate", "BenchmarkTree/leaf"]
GO_FAILED += ["BenchmarkPanics", "BenchmarkExits"]


def test_go_failures_get_the_names_that_their_results_would_have():
    results = read(GO_TROUBLE)
    assert primary(results) == {"BenchmarkNoisy": 1} | dict.fromkeys(GO_FAILED)
    assert len(results.measurements) == 6


def test_go_test_json_reads_as_the_plain_output_does():
    pieces = [GO_TROUBLE[start : start + 20] for start in range(0, len(GO_TROUBLE), 20)]
    events = "".join(json.dumps({"Action": "output", "Output": text}) + "\n" for text in pieces)
    assert read(events) == read(GO_TROUBLE)


def test_cargo_reads_separators_spaces_rates_and_failures():
    results = read("""
        running 4 tests
        test a::skipped ... ignored
        test a::big     ... bench:   1,234,567.50 ns/iter (+/- 9.10) = 800 MB/s
        test For loop (x) ... some output
        bench:        12 ns/iter (+/- 1)
        test a::broken ... FAILED

        test result: FAILED. 0 passed; 1 failed
    """)
    assert primary(results) == pytest.approx(
        {"a::big": 1.2345675e-3, "For loop (x)": 12e-9, "a::broken": None}
    )
    assert metrics(results)["throughput"] == (8e8, "bytes/s", "higher")


def test_one_cargo_name_in_two_targets_is_two_benchmarks():
    output = "".join(
        f"  Running benches/{target}.rs (target/release/deps/{target}-0123456789abcdef)\n"
        "test parse ... bench: 5 ns/iter (+/- 1)\n"
        for target in ("json", "yaml")
    )
    assert list(primary(read(output))) == ["json::parse", "yaml::parse"]


def test_criterion_reads_the_middle_figure_in_its_own_unit_and_not_the_change():
    results = read("""
        a group/with a rather long name: 2
                                time:   [998.1 ns 1.5000 µs 1.9 µs]
                                thrpt:  [1.0 Melem/s 2.0 Melem/s 3.0 Melem/s]
                         change:
                                time:   [-2.0% -1.0% +1.0%] (p = 0.5 > 0.05)
                                thrpt:  [-1.0% +1.0% +2.0%]
        short                   time:   [1.0 s 2.0 s 3.0 s]
    """)
    assert primary(results) == {"a group/with a rather long name: 2": 1.5e-6, "short": 2}
    assert metrics(results)["throughput"] == (2e6, "ops/s", "higher")


def test_a_criterion_panic_is_a_failure():
    output = "Benchmarking a: Warming up for 3.0000 s\nthread 'main' panicked at b.rs:1:1:\n"
    assert primary(read(output)) == {"a": None}


def test_libtest_results_beside_criterion_results_are_not_lost():
    output = "test a ... bench: 5 ns/iter (+/- 1)\nb   time:   [1 s 2 s 3 s]\n"
    assert list(primary(read(output))) == ["a", "b"]


def catch2(title, rows, last_column="est run time"):
    rule = "-" * 79
    header = f"benchmark name      samples   iterations   {last_column}"
    return read(f"{rule}\n{title}\n{rule}\nb.cpp:5\n{'.' * 79}\n\n{header}\n{rule}\n{rows}")


def test_catch2_takes_the_mean_and_joins_wrapped_names():
    rows = (
        "sorts a list of\nlength 10    100   5   9 ms\n     2 s   1 s   3 s\n   1 s   1 s   1 s\n\n"
        "an_unbroken_na-\nme    100   5   9 ms\n     1.5 m   1 m   3 m\n\n"
        "wraps    100   5   9 ms\nbelow     4 s   1 s   5 s\n\n"
    )
    assert primary(catch2("A long\ntitle\n  section", rows)) == {
        "A long title/section/sorts a list of length 10": 2,
        "A long title/section/an_unbroken_name": 90,
        "A long title/section/wraps below": 4,
    }


def test_catch2_without_analysis_has_the_mean_on_the_first_line():
    assert primary(catch2("T", "a   100   5   2 s\nb   100   5   3 s\n", "mean")) == {
        "T/a": 2,
        "T/b": 3,
    }


def test_a_catch2_benchmark_that_threw_failed():
    rows = "throws     Benchmark failed (boom)\n\nb.cpp:7: FAILED:\n  took 1 2 3 s\n"
    assert primary(catch2("T", rows)) == {"T/throws": None}


def test_catch2_xml_gives_the_names_that_the_console_gives():
    results = read("""
        <?xml version="1.0" encoding="UTF-8"?>
        <Catch2TestRun name="b"><TestCase name="T"><Section name="s">
          <BenchmarkResults name="a"><mean value="2e9"/></BenchmarkResults>
          <BenchmarkResults name="b"><failed message="boom"/></BenchmarkResults>
        </Section></TestCase></Catch2TestRun>
    """)
    assert primary(results) == {"T/s/a": 2, "T/s/b": None}


def test_the_google_console_table_reads_like_its_json():
    results = read("""
        Benchmark                  Time       CPU   Iterations UserCounters...
        ----------------------------------------------------------------------
        BM_a<int, long>/8       1000 ms    500 ms          100 bytes_per_second=2Ki/s hits=3k
        BM_a<int, long>/8_mean  9000 ms    500 ms            1
        BM_a<int, long>/8_stddev   9 ms      5 ms            1
        BM_a_BigO               0.95 N    0.95 N
        BM_b               ERROR OCCURRED: 'no device'
        BM_c               SKIPPED: 'later'
    """)
    assert primary(results) == {"BM_a<int, long>/8": 1, "BM_b": None}
    assert [value for value, *_ in metrics(results).values()] == [1, 0.5, 2048, 3000]


def test_benchmarkjs_names_may_hold_an_x_and_an_error_is_a_failure():
    output = "Suite: \n\n2 x 2 grid x 1,234 ops/sec ±0.5% (9 runs sampled)\nbroken: \nFastest: a\n"
    assert primary(read(output)) == {"2 x 2 grid": 1234, "broken": None}


def test_the_kernels_table_has_a_reference_only_where_one_was_timed():
    results = read("""
        ┌───────────┬──────────┬─────┬─────────┬──────────┬─────────┬─────────┬───────┐
        │ Benchmark │ Workload │   N │ Speedup │ Mean(ms) │ Min(ms) │ Ref(ms) │ Match │
        ├───────────┼──────────┼─────┼─────────┼──────────┼─────────┼─────────┼───────┤
        │ Gelu      │ large    │ 100 │ 2.00x   │     2000 │    1000 │    4000 │ ✓     │
        │           │ bare     │ 100 │         │     3000 │    1000 │         │ ·     │
        │ Gelu      │ wrong    │ 100 │ 1.00x   │     1000 │    1000 │    1000 │ ✗     │
        └───────────┴──────────┴─────┴─────────┴──────────┴─────────┴─────────┴───────┘
    """)
    assert [(m.name, m.metric, m.value, m.best) for m in results.measurements] == [
        ("Gelu.large", "time", 2, 1),
        ("Gelu.large", "reference-time", 4, None),
        ("bare", "time", 3, 1),
        ("Gelu.wrong", "time", None, None),
    ]


def test_a_kernels_mismatch_that_ends_the_harness_is_a_failed_workload():
    output = "  Running Relu on cuda\n  Running Gelu on cuda\nVerification failed for large\n"
    assert primary(read(output)) == {"Gelu.large": None}


def test_a_kernels_table_without_a_mean_gives_its_median():
    results = read("""
        ┌───────────┬──────────┬─────┬─────────┬────────────┬─────────┬───────┐
        │ Benchmark │ Workload │   N │ Speedup │ Median(ms) │ Ref(ms) │ Match │
        ├───────────┼──────────┼─────┼─────────┼────────────┼─────────┼───────┤
        │ Gelu      │ large    │ 100 │ 2.00x   │       2000 │    4000 │ ✓     │
        └───────────┴──────────┴─────┴─────────┴────────────┴─────────┴───────┘
    """)
    found = [(m.metric, m.value) for m in results.measurements]
    assert (results.format, found) == ("kernels", [("time", 2), ("reference-time", 4)])


JUNIT = """
    Running tests
    <testsuites><testsuite tests="99">
      <testcase name="a"><system-out>BenchmarkA 1 2 ns/op</system-out></testcase>
      <testcase name="b"><failure/><error/></testcase>
      <testcase name="c"><skipped/></testcase>
      <testcase name="d" status="notrun"/>
    </testsuite></testsuites>
    Done
"""


def test_junit_counts_are_exact_and_skips_count_against_the_rate():
    results = read(JUNIT)
    assert list(metrics(results).items()) == [
        ("pass-rate", (25, "%", "higher")),
        ("passed", (1, "", "higher")),
        ("failed", (1, "", "lower")),
        ("skipped", (2, "", "lower")),
    ]
    assert all(found.exact for found in results.measurements)


def test_junit_reports_add_up_even_if_one_has_only_totals():
    totals = read('<testsuite tests="6" failures="1" errors="1"/>')
    merged = merge_results([read(JUNIT), totals])
    assert [found.value for found in merged.measurements] == [50, 5, 3, 2]
