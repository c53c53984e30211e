"""github-action-benchmark's data.js."""

import json

import pytest

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_history
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers import ReaderOptions, read_results
from benchfleet_shared.reports import history_json


def bench(name, value, unit, extra=None):
    return {"name": name, "value": value, "unit": unit, "extra": extra}


def entry(tool, *benches):
    commit = {"id": "abc123", "message": "Go faster\n\nBecause."}
    return {"commit": commit, "date": 1719528535086, "tool": tool, "benches": benches}


def imported(suites, **options):
    text = f"window.BENCHMARK_DATA = {json.dumps({'lastUpdate': 1, 'entries': suites}, indent=2)};"
    return read_history(text.encode(), "data.js", ImportOptions(**options))


def google(name, time):
    return {"name": name, "real_time": time, "cpu_time": time - 1, "time_unit": "us"}


GOOGLE = [google("BM_a", 5), google("BM_a", 7), google("BM_a_mean", 6), google("BM_a_stddev", 2)]
JMH = {"benchmark": "a.B.run", "mode": "thrpt", "threads": 2, "params": {"size": "8", "kind": "x"}}
# What a harness printed, and what the action kept of it.
HARNESSES = {
    "pytest": (
        {"machine_info": {}, "benchmarks": [{"fullname": "b.py::test_a", "stats": {"mean": 0.25}}]},
        [bench("b.py::test_a", 4, "iter/sec", "mean: 250 msec\nrounds: 9")],
    ),
    "cargo": (
        "test fib ... bench:      37,174 ns/iter (+/- 7,527)\n",
        [bench("fib", 37174, "ns/iter")],
    ),
    "go": (
        "pkg: x.org/a\nBenchmarkFib-8 30 41.5 ns/op 16 B/op 2 allocs/op\n",
        [
            bench("BenchmarkFib (x.org/a)", 41.5, "ns/op\t 16 B/op\t 2 allocs/op", "30 times\n8 procs"),
            bench("BenchmarkFib (x.org/a) - ns/op", 41.5, "ns/op", "30 times\n8 procs"),
            bench("BenchmarkFib (x.org/a) - B/op", 16, "B/op", "30 times\n8 procs"),
            bench("BenchmarkFib (x.org/a) - allocs/op", 2, "allocs/op", "30 times\n8 procs"),
        ],
    ),
    "benchmarkjs": (
        "fib(20) x 11,465 ops/sec ±1.12% (91 runs sampled)\n",
        [bench("fib(20)", 11465, "ops/sec")],
    ),
    "googlecpp": (
        {"context": {}, "benchmarks": GOOGLE},
        [bench(row["name"], row["real_time"], "us/iter", f"iterations: 3\ncpu: {row['cpu_time']} us") for row in GOOGLE],
    ),
    "catch2": (
        '<Catch2TestRun><BenchmarkResults name="Fib"><mean value="4000"/></BenchmarkResults></Catch2TestRun>',
        [bench("Fib", 4, "us")],
    ),
    "jmh": (
        [{**JMH, "primaryMetric": {"score": 3, "scoreUnit": "ops/ms"}}],
        [bench('a.B.run ( {"size":"8","kind":"x"} )', 3, "ops/ms", "forks: 1\nthreads: 2")],
    ),
    "benchmarkdotnet": (
        {"Benchmarks": [{"FullName": "A.Fib(n: 3)", "Statistics": {"Mean": 24}}]},
        [bench("A.Fib(n: 3)", 24, "ns")],
    ),
    "customBiggerIsBetter": ([bench("hits", 90, "Percent")],) * 2,
    "customSmallerIsBetter": ([bench("size", 2, "KiB"), bench("warnings", 3, "")],) * 2,
}  # fmt: skip


@pytest.mark.parametrize("tool", HARNESSES)
def test_history_lines_up_with_what_our_reader_gives(tool):
    output, benches = HARNESSES[tool]
    text = output if isinstance(output, str) else json.dumps(output)
    better = {"customBiggerIsBetter": Better.HIGHER, "customSmallerIsBetter": Better.LOWER}
    ours = read_results(text.encode(), ReaderOptions(better=better.get(tool)), "out").measurements

    records = imported({"Suite": [entry(tool, *benches)]}).records

    fields = ("benchmark", "metric", "unit", "better", "primary")
    assert [
        (
            *map(history_json.series(each.series).get, fields),
            each.point.value,
            tuple(each.point.samples),
        )
        for each in records
    ] == sorted((m.name, m.metric, m.unit, m.better, m.primary, m.value, m.samples) for m in ours)


@pytest.mark.parametrize("tool", ["julia", "benchmarkluau"])
def test_a_point_keeps_its_suite_commit_subject_and_time(tool):
    [record] = imported({"Suite": [entry(tool, bench("a", 2, "ms"))]}).records

    assert (record.series.suite, record.series.metric, record.point.value) == (
        "Suite",
        "time",
        0.002,
    )
    assert (record.point.commit, record.point.subject) == ("abc123", "Go faster")
    assert record.point.measured_at.ToMilliseconds() == 1719528535086


def test_a_result_without_a_usable_value_is_skipped_with_a_note():
    benches = [bench(name, value, "iter/sec") for name, value in (("a", 2), ("b", 0), ("c", None))]
    found = imported({"Suite": [entry("pytest", *benches)]})

    assert [record.series.benchmark for record in found.records] == ["a"]
    assert "Skipped 2 results that had no usable value." in found.notes


def test_suites_are_renamed_unless_that_mixes_them():
    entries = [entry("cargo", bench("a", 1, "ns/iter"))]
    assert imported({"Linux": entries}, suite="cpu").records[0].series.suite == "cpu"
    with pytest.raises(InputError, match=r"--suite would mix .* 'Linux' and 'macOS'"):
        imported({"Linux": entries, "macOS": entries}, suite="cpu")


def test_a_broken_entry_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"^data.js: at entries.Suite\[0\].date: expected"):
        imported({"Suite": [entry("cargo") | {"date": 5}]})


@pytest.mark.parametrize("tool", ["go", "cargo", "googlecpp", "customSmallerIsBetter"])
def test_two_results_with_one_name_are_a_question(tool):
    suites = {"Suite": [entry(tool, *(bench("BenchmarkA", n, "ns/op") for n in (2, 8)))]}

    def found(repeats):
        records = imported(suites, repeats=repeats).records
        return {each.series.benchmark: round(each.point.value * 1e9) for each in records}

    with pytest.raises(InputError, match=r"commit abc123: .* 'BenchmarkA'; add --repeats"):
        imported(suites)
    assert found(True) == {"BenchmarkA": 5}
    assert found(False) == {"BenchmarkA": 2, "BenchmarkA #2": 8}
