"""Files that `parse` reads, and where their commits and dates come from."""

import gzip
import json

import pytest

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_histories
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.reader_options import MetricOptions
from benchfleet_shared.reports import history_json

SHA, OTHER = "0a1b2c3", "9f8e7d6"
TIME = "2024-01-31T09:30:00Z"
GO = "BenchmarkA-4 10 3 ns/op\nBenchmarkA-4 10 2 ns/op\nBenchmarkA-4 10 7 ns/op\n"
PYTEST = {
    "machine_info": {"node": "box"},
    "commit_info": {"id": SHA, "time": "2020-01-01T00:00:00Z"},
    "datetime": TIME,
    "benchmarks": [{"fullname": "a", "stats": {"min": 1, "median": 2, "mean": 3}}],
}
PYPERF = {
    "metadata": {"name": "a", "commit_id": SHA},
    "benchmarks": [{"runs": [{"metadata": {"date": "2024-01-31 09:30:00"}, "values": [1]}]}],
}


def google(date):
    return {"context": {"date": date}, "benchmarks": [{"name": "a", "real_time": 1}]}


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def imported(files, **options):
    contents = [(f"/data/{name}", as_bytes(content)) for name, content in files.items()]
    return read_histories(contents, ImportOptions(**options))


def read(files, fields, **options):
    records = imported(files, **options).records
    rows = [history_json.series(each.series) | history_json.point(each.point) for each in records]
    return [tuple(row[name] for name in fields.split()) for row in rows]


def refusal(files, **options):
    with pytest.raises(InputError) as caught:
        imported(files, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "commit", "place"),
    [
        (PYTEST, SHA, "commit_info.id"),
        (PYTEST | {"commit_info": {"id": "unversioned"}}, None, "datetime"),
        (PYPERF, SHA, "metadata.commit_id"),
        (gzip.compress(as_bytes(PYPERF), mtime=0), SHA, "benchmarks[0].runs[0].metadata.date"),
        (google("2024-01-31T10:30:00+01:00"), None, "context.date"),
        (google("2024/01/31-09:30:00"), None, "context.date"),
        (f"commit: {SHA}\ndate: {TIME}\n{GO}", SHA, "`commit:` line"),
        (f'<testsuite timestamp="{TIME}"><testcase name="a"/></testsuite>', None, "timestamp"),
    ],
)
def test_a_file_gives_its_own_commit_and_date(content, commit, place):
    assert set(read({"out": content}, "commit measured_at")) == {(commit, TIME)}
    assert f"from the file's {place}" in imported({"out": content}).notes[0]


@pytest.mark.parametrize(
    ("path", "commit", "time"),
    [
        (f"0001_{SHA}_20240131_093000.txt", SHA, TIME),
        (f"2024-01-31T09-30-00Z/v1.2-3-g{SHA}/go.txt", SHA, TIME),
        (f"2024/01/31/{SHA}.txt", SHA, "2024-01-31T00:00:00Z"),
        ("defaced-1048576-2024-01-31.txt", None, "2024-01-31T00:00:00Z"),
        ("123e4567-e89b-12d3-a456-42661417400a/1706693400000.txt", None, TIME),
    ],
)
def test_a_path_gives_what_the_file_does_not(path, commit, time):
    assert read({path: GO}, "commit measured_at") == [(commit, time)]


def test_a_flag_outranks_the_file_and_the_file_its_name():
    files = {f"{OTHER}-2020-02-02.json": PYTEST}
    assert read(files, "commit measured_at") == [(SHA, TIME)]
    flags = {"commit": "ABCDEF1", "date": "2025-05-06"}
    assert read(files, "commit measured_at", **flags) == [("abcdef1", "2025-05-06T00:00:00Z")]
    assert "abcdef1 from --commit; date 2025-05-06" in imported(files, **flags).notes[0]


def test_a_commit_without_a_date_is_left_for_the_coordinator_to_date():
    found = imported({"go.txt": GO}, commit=SHA)
    assert not found.records[0].point.HasField("measured_at")
    assert found.undated == {SHA: "/data/go.txt"}


@pytest.mark.parametrize(("summary", "go", "stated"), [("best", 2, 1), ("median", 3, 2), ("mean", 4, 3)])  # fmt: skip
def test_iterations_become_one_value_as_in_a_run(summary, go, stated):
    found = read({"go": GO, "py": PYTEST}, "value", date=TIME, summary=Summary(summary))
    assert found == [(pytest.approx(go * 1e-9),), (stated,)]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("name,time_ms\na,2\n", {}),
        ("Results\n| name | time (ms) |\n|---|---|\n| a | 2 |\n", {}),
        ("name,time\na,2\n", {"unit": "ms"}),
        ("what,n,time_ms\na,7,2\n", {"name_columns": ("what",), "value_columns": ("time_ms",)}),
        ("a took 2 ms\n", {"pattern": r"(?P<name>\w+) took (?P<time>.+)"}),
        ("took 2 ms\n", {"pattern": r"took (?P<time>.+)", "benchmark": "a"}),
        ({"all": [{"name": "a", "t": "2 ms"}]}, {"rows": "all", "metrics": (MetricOptions("t", "time"),)}),
    ],
)  # fmt: skip
def test_home_made_output_needs_no_date_of_its_own(content, options):
    found = read({"out": content}, "benchmark metric unit better value", date=TIME, **options)
    assert found == [("a", "time", "s", "lower", 0.002)]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"commit   name  time(s)\n{SHA}  a     1\n{OTHER}  a     2\n", {}),
        ({"all": [{"sha": c, "name": "a", "time_s": n} for n, c in ((1, SHA), (2, OTHER))]}, {"rows": "all"}),
        (f"commit,name,time_s\n{SHA},a,1\n{OTHER},a,2\n", {}),
        (f"{SHA} a 1 s\n{OTHER} a 2 s\n", {"pattern": r"(?P<commit>\w+) (?P<name>a) (?P<time>.+)"}),
        ([{"commit": c, "name": "a", "unit": "s", "value": n} for n, c in ((1, SHA), (2, OTHER))], {}),
    ],
)  # fmt: skip
def test_each_commit_in_a_file_is_a_run(content, options):
    found = read({"out": content}, "benchmark commit value", **options)
    assert found == [("a", SHA, 1), ("a", OTHER, 2)]


def test_documents_of_different_days_are_not_pooled():
    text = "\n".join(json.dumps(google(f"2024-01-0{day}")) for day in (1, 2))
    assert len(read({"out": text}, "measured_at")) == 2


def test_a_failed_benchmark_is_named_and_gets_no_point():
    files = {"go.txt": f"{GO}--- FAIL: BenchmarkB\n"}
    assert read(files, "benchmark", date=TIME) == [("BenchmarkA",)]
    assert "failed, first in /data/go.txt: 'BenchmarkB'." in imported(files, date=TIME).notes[-1]


def test_files_of_one_run_that_share_a_name_are_a_question():
    files = {name: [{"name": "a", "unit": "s", "value": n}] for name, n in (("x", 1), ("y", 9))}
    message = refusal(files, commit=SHA)
    assert message.startswith("/data/x, /data/y have one commit and date")
    assert "add --repeats" in message
    assert read(files, "value", commit=SHA, repeats=True) == [(1,)]


def test_dated_files_may_overlap_but_must_agree():
    one, other = (f"date,name,value\n{TIME},a,{n}\n" for n in (1, 3))
    assert read({"x": one, "y": one}, "value") == [(1,)]
    assert refusal({"x": one, "y": other}).startswith("/data/y: /data/x has another result")
    assert read({"x": one, "y": other}, "value", repeats=True) == [(2,)]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"good": PYTEST, "go.txt": GO}, {}, "/data/go.txt: neither the file nor its path has"),
        ({"good": PYTEST, "cut": json.dumps(PYTEST)[:-9]}, {}, "/data/cut: line 1: expected"),
        ({"gz": gzip.compress(b"x", mtime=0)[:-3]}, {}, "/data/gz: expected one whole gzip"),
        ({f"{SHA}-vs-{OTHER}": GO}, {}, "has several commits"),
        ({"go": f"commit: {SHA}\n{GO}commit: {OTHER}\n{GO}"}, {}, "it names 2 commits"),
        ({"go": GO}, {"commit": "main"}, "--commit is 'main'; give a SHA"),
        ({"go": GO}, {"date": "yesterday"}, "--date is 'yesterday'; write a date"),
        ({"old": google("02/03/19 10:00:00")}, {}, "add --day-first or --month-first"),
        ({"go": "--- FAIL: BenchmarkB\n"}, {"date": TIME}, "every benchmark failed"),
        (
            {"t": "on,name,value\n2024-01-31,a,1\n"},
            {"name": ("name",), "date_column": "on"},
            "use --name-column",
        ),
        ({"go": GO}, {"format": "og"}, "there is no format 'og'"),
    ],
)
def test_a_refusal_names_the_file_and_the_remedy(files, options, message):
    assert message in refusal(files, **options)
