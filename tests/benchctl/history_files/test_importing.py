"""Dated CSV and JSON."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_history
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.samples import Better
from benchfleet_shared.reports import history_json

ARMS = """\
timestamp,script,name,checks,round,time_ms
2024-01-02 10:00:00.25,a.py,parse,True,1,30
2024-01-02 10:00:00.25,a.py,parse,True,2,10
2024-01-02 10:00:00.25,a.py,parse,True,3,11
2024-01-02 10:00:00.25,a.py,parse,False,1,8
2024-01-09 10:00:00,b.py,render,FALSE,1,500
2024-01-09 10:00:00,b.py,render,TRUE,1,600
"""
VERSIONS = [{"name": "onnx", "version": "1.20"}]
COUNTS = [
    {"date": "04/02/2026 01:00:00", "failed": 1, "passed": 6, "skipped": 1, "total_ops": 4, "versions": VERSIONS},
    {"date": "11/13/2025 01:00:00", "failed": 0, "passed": 0, "skipped": 9, "versions": []},
]  # fmt: skip


def imported(content, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_history(text.encode(), "h", ImportOptions(**options))


def read(content, fields, **options):
    """The named fields of each record."""
    records = imported(content, **options).records
    rows = [history_json.series(each.series) | history_json.point(each.point) for each in records]
    return [tuple(row[name] for name in fields.split()) for row in rows]


def refusal(content, **options):
    with pytest.raises(InputError) as caught:
        imported(content, **options)
    return str(caught.value)


def test_rows_of_one_time_name_and_arm_are_the_samples_of_one_point():
    assert read(ARMS, "benchmark variant metric unit better value samples environment") == [
        ("parse", "checks=False", "time", "s", "lower", 0.008, [], {"script": "a.py"}),
        ("parse", "checks=True", "time", "s", "lower", 0.011, [0.01, 0.011, 0.03], {"script": "a.py"}),
        ("render", "checks=False", "time", "s", "lower", 0.5, [], {"script": "b.py"}),
        ("render", "checks=True", "time", "s", "lower", 0.6, [], {"script": "b.py"}),
    ]  # fmt: skip
    assert set(read(ARMS, "id repository branch suite hardware")) == {(None,) * 5}
    assert "variant from checks" in imported(ARMS).notes[0]
    assert "These columns are not read: round." in imported(ARMS).notes


def test_the_order_of_rows_does_not_matter():
    header, *rows = ARMS.splitlines(keepends=True)
    for seed in range(5):
        random.Random(seed).shuffle(rows)
        assert imported(header + "".join(rows)).records == imported(ARMS).records
    assert imported(COUNTS[::-1]).records == imported(COUNTS).records


def test_each_column_of_a_wide_table_is_a_benchmark_or_with_a_name_a_metric():
    wide = "date,sha,message,parse_ms,serve (req/s)\n2024-01-02,1234567,Go faster,2,N/A\n2024-01-03,12e4567,,3,50\n"
    assert read(wide, "benchmark metric value commit subject primary") == [
        ("parse", "time", 0.002, "1234567", "Go faster", True),
        ("parse", "time", 0.003, "12e4567", None, True),
        ("serve", "value", 50, "12e4567", None, True),
    ]
    assert "Skipped 1 cell that had no number." in imported(wide).notes
    assert set(read(wide, "benchmark metric better primary", benchmark="app")) == {
        ("app", "parse", "lower", True),
        ("app", "serve", "higher", False),
    }


def test_a_table_may_have_a_column_for_each_date():
    table = "name,unit,2024-01-02,2024-01-09\nparse,ms,2,3\n"
    assert read(table, "benchmark value") == [("parse", 0.002), ("parse", 0.003)]


def test_a_table_may_have_a_row_for_each_metric():
    table = "date,name,metric,unit,value\n2024-01-02,a,memory,KiB,2\n2024-01-02,a,time,ms,5\n"
    assert read(table, "metric unit value primary") == [
        ("memory", "bytes", 2048, False),
        ("time", "s", 0.005, True),
    ]


@pytest.mark.parametrize(
    ("heading", "cells", "names"),
    [
        ("backend", "cpu gpu cpu gpu", {"a/cpu", "a/gpu"}),
        ("threads", "1 8 1 8", {"a/threads=1", "a/threads=8"}),
        ("flavour", "old old new new", {"a"}),
        ("host", "x y x y", {"a"}),
        ("python", "3.11 3.11 3.12 3.12", {"a"}),
    ],
)
def test_a_column_whose_values_take_turns_is_part_of_the_name(heading, cells, names):
    rows = [f"2024-01-0{day},a,{cell},1.5\n" for day, cell in enumerate(cells.split(), 1)]
    found = read(f"date,name,{heading},time_s\n{''.join(rows)}", "benchmark metric environment")
    assert {row[:2] for row in found} == {(name, "time") for name in names}
    assert all(heading in row[2] for row in found) == (len(names) == 1)


def test_whole_numbers_before_the_results_tell_the_rows_of_one_run_apart():
    table = f"date,name,rows,time_s,tries\n{DAY},a,10,1,3\n{DAY},a,10,1,4\n{DAY},a,20,2,3\n"
    assert read(table, "benchmark metric", repeats=True) == [
        (f"a/rows={rows}", metric) for rows in (10, 20) for metric in ("time", "tries")
    ]


def test_with_no_heading_for_the_name_a_column_of_recurring_text_gives_it():
    table = "date,model,time_s\n2024-01-01,a,1\n2024-01-02,a,1\n2024-01-03,b,9\n2024-01-04,b,9\n"
    assert read(table, "benchmark") == [("a",), ("a",), ("b",), ("b",)]


def test_counts_of_tests_are_exact_and_named_as_in_junit():
    found = read(COUNTS, "benchmark metric unit better primary exact value")
    assert found == [
        ("tests", "failed", "", "lower", False, True, 0),
        ("tests", "failed", "", "lower", False, True, 1),
        ("tests", "pass-rate", "%", "higher", True, True, 0),
        ("tests", "pass-rate", "%", "higher", True, True, 75),
        ("tests", "passed", "", "higher", False, True, 0),
        ("tests", "passed", "", "higher", False, True, 6),
        ("tests", "skipped", "", "lower", False, True, 9),
        ("tests", "skipped", "", "lower", False, True, 1),
        ("tests", "total-ops", "", None, False, True, 4),
    ]
    last = read(COUNTS, "measured_at environment")[-1]
    assert last == ("2026-04-02T01:00:00Z", {"onnx": "1.20"})


DAY = "2024-01-02"
RESULT = {"name": "a", "time_ms": 2}


@pytest.mark.parametrize(
    "content",
    [
        [{"date": DAY, **RESULT}],
        {"count": 1, "runs": [{"timestamp": 1704153600, **RESULT}]},
        [{"date": DAY, "commit": {"id": "abc"}, "benchmarks": [RESULT]}],
        {"name": "a", "history": [{"date": DAY, "time_ms": "2"}]},
        {DAY: RESULT},
        json.dumps({"date": DAY, **RESULT}) + "\n" + json.dumps({"date": DAY, **RESULT}),
        f"Nightly, on the old machine\n\nDate;Name;Time (ms)\n{DAY};a;2,0\n# the end\n",
        f"date\tname\ttime\n{DAY}\ta\t2 ms\n",
        f"date,time,name,time_ms\n{DAY},00:00,a,2\ndate,time,name,time_ms\n",
        f"date,name,status,time_ms\n{DAY},a,ok,2\n{DAY},b,failed,0\n{DAY},c,ok,inf\n",
    ],
    ids=str,
)
def test_other_shapes_give_the_same_point(content):
    assert read(content, "benchmark metric value measured_at") == [
        ("a", "time", 0.002, f"{DAY}T00:00:00Z")
    ]


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 15:05:00+01:00",
        "2024-01-31 08:35:00 -0530",
        "2024/1/31 14:05",
        "1/31/24 2:05 PM",
        "31.01.2024, 14:05:00",
        "31-Jan-2024 14:05",
        "January 31st, 2024 at 2:05 pm",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "Wed Jan 31 15:05:00 2024 +0100",
        "20240131_140500",
        "1706709900",
        "1706709900000",
    ],
)
def test_a_date_is_read_in_its_usual_spellings(written):
    assert read(f'date,value\n"{written}",1\n', "measured_at") == [("2024-01-31T14:05:00Z",)]


def test_the_order_of_day_and_month_comes_from_the_file_or_an_option():
    table = "date,value\n01/01/2024,1\n01/02/2024,2\n"
    assert refusal(table) == (
        "h: line 3: date is '01/02/2024'; the day or the month may come first:"
        " add --day-first or --month-first"
    )
    february, january = ("2024-02-01T00:00:00Z",), ("2024-01-02T00:00:00Z",)
    assert read(table, "measured_at", day_first=True)[1] == february
    assert read(table, "measured_at", month_first=True)[1] == january
    assert read(table + "13/02/2024,3\n", "measured_at")[1] == february
    assert "one order" in refusal(table + "13/02/2024,3\n02/13/2024,4\n")
    assert "h: line 4" in refusal(table + "13/02/2024,3\n", month_first=True)


@pytest.mark.parametrize(
    ("table", "mark"),
    [
        (f'date,value\n{DAY},"1,234"\n', DecimalMark.POINT),
        (f"date;value\n{DAY};1.234\n", DecimalMark.COMMA),
    ],
)
def test_a_separator_that_may_mark_thousands_needs_an_option(table, mark):
    assert refusal(table).startswith("h: line 2: expected a number whose separator")
    assert "--decimal" in refusal(table)
    assert read(table, "value", decimal=mark) == [(1234,)]


def test_options_name_the_columns_and_fill_in_the_series():
    table = f"built,ran,what,arm,n,got\n2023-01-01,{DAY},a,jit,3,2\n"
    assert "--date-column" in refusal(table)
    columns = {"date_column": "ran", "name_columns": ("what",), "variant_column": "arm"}
    labels = {"suite": "s", "branch": "b", "hardware": "h", "cell": {"k": "v"}, "exact": True}
    fields = "measured_at benchmark variant unit value better suite branch hardware cell exact"
    assert read(
        table, fields, value_columns=("got",), unit="kB", better=Better.HIGHER, **columns, **labels
    ) == [(f"{DAY}T00:00:00Z", "a", "jit", "bytes", 2000, "higher", *labels.values())]


def test_an_option_cannot_mix_what_the_file_keeps_apart():
    table = f"date,name,gpu,value\n{DAY},a,H100,1\n{DAY},a,L40S,2\n"
    assert read(table, "hardware") == [("H100",), ("L40S",)]
    assert "--hardware would mix" in refusal(table, hardware="any")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "h: it is empty"),
        ("hello\n", {}, "h: line 1: expected a known harness"),
        ("[]", {}, "h: there are no entries"),
        ('[{"date": "2024', {}, "check that the file is whole"),
        ("name,value\na,1\n", {}, "give --commit SHA, --date 2024-01-31, or both"),
        (f"date,name\n{DAY},a\n", {}, "no column holds numbers"),
        (f"date,value\n{DAY},1\n2024-02-30,1\n", {}, "h: line 3: date is '2024-02-30'"),
        (f"date,value\n{DAY} 10:00 CET,1\n", {}, "h: line 2: date is"),
        ("date,value\n24/01/02,1\n", {}, "the year may come first or last"),
        (f"date,value\n{DAY},1\n{DAY},fast\n", {}, "h: line 3: expected a number in 'value'"),
        (f"date,value\n{DAY},1\n{DAY},1,5\n", {}, "h: line 3: the header has 2 cells"),
        (f"date,name,value\n{DAY},a,1\n{DAY},,1\n", {}, "h: line 3: name is blank"),
        (
            f'date,value,note\n{DAY},1,"a\n{DAY},2,b\n',
            {},
            "h: line 2: a quote here is never closed",
        ),
        ([{"date": DAY, "value": 1}, {"value": 2}], {}, "h: entry 2: date is ''"),
        (f"date,value\n{DAY},1\n", {"value_columns": ("valeu",)}, "did you mean 'value'?"),
        (ARMS, {"day_first": True, "month_first": True}, "contradict"),
    ],
)
def test_a_refusal_names_the_cause(content, options, message):
    assert message in refusal(content, **options)


CELLS = st.sampled_from([DAY, "1/2/2024", "10:00", "1", "1,5", "1e999", "", "a", "True", "\ud800"])
KEYS = st.sampled_from(["date", "name", "value", "passed", "failed", "unit", "metric", "", DAY])
VALUES = st.recursive(
    CELLS | st.floats() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@settings(deadline=None, max_examples=60)
@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=3))
def test_any_json_is_read_or_refused_in_one_line(entries):
    try:
        records = imported(entries).records
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert all(abs(record.point.value) < float("inf") for record in records)


def test_a_run_in_which_no_test_ran_has_counts_but_no_rate():
    table = f"date,passed,failed\n{DAY},0,0\n"
    assert read(table, "metric value") == [("failed", 0), ("passed", 0)]


def test_rows_with_one_name_in_one_run_are_a_question():
    table = f"date,name,time_s\n{DAY},a,1\n{DAY},a,9\n"
    assert "named 'a'; add --repeats" in refusal(table)
    assert read(table, "benchmark value", repeats=True) == [("a", 5)]
    assert read(table, "benchmark value", repeats=False) == [("a", 1), ("a #2", 9)]


def test_many_rows_of_like_size_for_every_benchmark_are_repeats():
    def table(**rows):
        lines = (f"{DAY},{name},{each}\n" for name, values in rows.items() for each in values)
        return f"date,name,time_s\n{''.join(lines)}"

    steady = table(a=[10, 11, 12], b=[5, 5, 6])
    assert read(steady, "benchmark value") == [("a", 11), ("b", 5)]
    assert any("read as repeats" in note for note in imported(steady).notes)
    assert "--repeats" in refusal(table(a=[10, 11, 12], b=[5]))
    assert "--repeats" in refusal(table(a=[1, 10, 100]))


@pytest.mark.parametrize("total", [f"{DAY},Total,3", "TOTAL:,,3", ",total,3"])
def test_a_row_of_totals_is_no_benchmark(total):
    table = f"date,name,time_s\n{DAY},a,1\n{DAY},b,2\n{total}\n"
    assert read(table, "benchmark") == [("a",), ("b",)]
    assert "Skipped 1 row of totals, first at line 4." in imported(table).notes


def test_a_flag_replaces_one_commit_or_date_but_not_several():
    table = f"date,commit,value\n{DAY},aaaaaa1,1\n"
    assert read(table, "commit measured_at", commit="bbbbbb2", date="2025-05-06") == [
        ("bbbbbb2", "2025-05-06T00:00:00Z")
    ]
    table += "2024-01-03,aaaaaa2,1\n"
    assert "--commit would replace the 2 commits" in refusal(table, commit="bbbbbb2")
    assert "--date would replace the 2 dates" in refusal(table, date=DAY)


def test_dated_entries_in_the_shape_of_custom_json_keep_their_own_dates():
    entries = [{"date": f"{DAY} 0{n}:00", "name": "a", "unit": "s", "value": n} for n in (1, 2)]
    assert read(entries, "value") == [(1,), (2,)]
