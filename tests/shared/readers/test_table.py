import pytest

from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions
from benchfleet_shared.model.samples import Better
from tests.shared.readers.reading import by_key, metrics, primary, read, refusal

CLEAN = "case,time(ms),heap(kB)\nparse,1234.5,3\nbig sort,0.25,4\n"
SAME = {
    "tsv": "case\ttime(ms)\theap(kB)\nparse\t1234.5\t3\nbig sort\t0.25\t4\n",
    "padded": 'case, "time(ms)", heap(kB),\nparse, "1,234.5", 3,\n"big sort", .25, 4,',
    "european": "sep=;\nRun;;\n;;\nCASE;TIME(MS);HEAP(KB)\nparse;1.234,5;3\n;;\nbig sort;0,25;4\n",
    "french": "case;time (ms);heap (kB)\nparse;1\u202f234,5;3\nbig sort;0,25;4\n",
    "swiss": "case;time [ms];heap [kB]\nparse;1'234.5;3\nbig sort;2.5E-1;4\n",
    "snake": "# case,time_ms,heap_kb\nparse,1234.5,3\nbig sort,0.25,4\n",
    "camel": "case,timeMs,heapKB\nparse,1234.5,3\nbig sort,0.25,4\n",
    "pandas": ",case,time_ms,heap_kb\n0,parse,1234.5,3\n1,big sort,0.25,4\n",
    "printed frame": """
               case  time_ms  heap_kb
        0     parse  1234.50        3
        1  big sort     0.25        4
    """,
    "units row": "case,time,heap\n,ms,(kB)\nparse,1234.5,3\nbig sort,0.25,4\n",
    "units in cells": "case,time,heap\nparse,1.2345 s ± 0.1 s,3kB\nbig sort,250 μs,4000 B\n",
    "multi-line cell": 'case,time(ms),heap(kB)\nparse,1234.5,3\n"big\nsort",0.25,4\n',
    "markdown": """
        # Results | today

        | case | time (ms) | heap (kB) |
        |:-----|----------:|----------:|
        | `parse` | **1,234.5** | 3 |
        | big sort | 0.25 ± 0.01 | 4 |
    """,
    "bare markdown": "case|time(ms)|heap(kB)\n--|--|--\nparse | 1234.5 | 3\nbig sort | 0.25 | 4",
    "box": """
        ┏━━━━━━━━━━┳━━━━━━━━━━┳━━━━━━━━━━┓
        ┃ case     ┃ time(ms) ┃ heap(kB) ┃
        ┡━━━━━━━━━━╇━━━━━━━━━━╇━━━━━━━━━━┩
        │ parse    │   1234.5 │        3 │
        ├──────────┼──────────┼──────────┤
        │ big sort │     0.25 │        4 │
        └──────────┴──────────┴──────────┘
    """,
    "aligned amid logs": """
        Backend: CPU  |  Warmup: 5  |  Iterations: 100
        Loaded 2 cases, 7 files

        case             time(ms) heap(kB)
        ----------------------------------
        warming up, please wait
        parse             1,234.5        3
        [ERROR] model crashed
        measuring time now
        [2/2] 50% done
        Finished step 1

        big sort             0.25        4
        Total time was 12 s
    """,
    "repeated header": CLEAN.replace("big", "case,time(ms),heap(kB)\nbig"),
    "progress": CLEAN.replace("parse", " 10%\r 90%\rparse").replace("big", "step 1, done\nbig"),
    "after settings": f"key,value\nthreads,4\nsize,9\nseed,1\nruns,3\n\n{CLEAN}",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_every_way_of_writing_a_table_gives_the_same_result(text):
    found, clean = (read(table).measurements for table in (text, CLEAN))
    assert [m._replace(value=round(m.value, 9)) for m in found] == list(clean)


def test_a_column_of_unknown_direction_is_shown_and_not_judged():
    results = read("name,frag(%),min(ms),mean(ms),free(MB)\na,5,1000,2000,1\n")
    assert list(metrics(results).items()) == [
        ("mean", (2, "s", "lower")),
        ("min", (1, "s", "lower")),
        ("frag", (5, "%", None)),
        ("free", (1e6, "bytes", None)),
    ]
    assert [found.primary for found in results.measurements] == [True, False, False, False]


def test_a_reference_time_is_not_the_primary_metric():
    assert list(metrics(read("name,ref(ms),ours(ms)\na,2,1\n"))) == ["ours", "ref"]


def test_a_rate_that_restates_the_time_is_left_out_unless_asked_for():
    table = "name,time(ms),rate(i/s),rows/s\na,3.1048,322.1,9\nb,FAILED,,\nc,18.4021,54.3,9\n"
    assert list(metrics(read(table))) == ["time", "rows/s"]
    assert "restates" in read(table).notes[0]
    assert list(metrics(read(table, metrics=(MetricOptions("rate"),)))) == ["rate"]


def test_repeated_rows_are_samples_whenever_they_were_run():
    results = read("""
        timestamp,run,name,iterations,time_s,note
        2025-01-01 10:00:00,1,a,70,1,cold
        2025-01-01 10:00:09,2,a,90,3,warm
    """)
    assert by_key(results)["a", "time"].samples == (1, 3)


@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("op,size,time_s\nsort,8,1\nsort,64,2\n", ["sort/size=8", "sort/size=64"]),
        (
            "op,checks,time_s\nsort,True,1\nsort,False,2\n",
            ["sort/checks=true", "sort/checks=false"],
        ),
        ("op,time_s,device\nsort,1,cpu\nsort,2,gpu\n", ["sort/cpu", "sort/gpu"]),
        ("threads,time_s\n1,1\n2,2\n", ["threads=1", "threads=2"]),
        ("name,time_s\n1024,1\n4k,2\n", ["1024", "4k"]),
        ("op,size,time_s\nsort,8,1\nsum,64,2\n", ["sort/size=8", "sum/size=64"]),
    ],
)
def test_parameters_that_tell_rows_apart_join_the_name(table, names):
    assert list(primary(read(table))) == names


def test_a_missing_value_is_absent_and_a_failed_one_is_failed():
    table = "name,time_s,status\na,N/A,ok\nb,2,ok\nc,OOM,ok\nd,4,FAILED\ne,,ok\n"
    assert primary(read(table)) == {"b": 2, "c": None, "d": None}


def test_an_aligned_row_may_have_blank_cells_or_overflow():
    results = read("""
        Model name     heap(kB)   time(s)
        small                         1.0
        a_name_wider_than_its_column 4 2.0
        broken  FAILED
    """)
    assert primary(results) == {"small": 1, "a_name_wider_than_its_column": 2, "broken": None}


def test_a_title_with_a_comma_does_not_make_thousands_into_csv():
    results = read("Measuring latency, please wait\nname    time(s)\na     1,234.5\n")
    assert primary(results) == {"a": 1234.5}


def test_a_small_table_in_a_stricter_dialect_does_not_hide_the_results():
    output = "| gpu | memory (GB) |\n| L4 | 24 |\n\nname    time(s)\na     1\nb     2\n"
    assert primary(read(output)) == {"a": 1, "b": 2}


def test_columns_may_be_one_space_apart():
    assert primary(read("name time (ms)\na 1000\nb 2 s\n")) == {"a": 1, "b": 2}


def test_a_table_with_a_row_for_each_metric_takes_names_and_units_from_its_columns():
    results = read("name,metric,value,unit\na,latency,2000,ms\na,speed,5,ops/s\n")
    assert metrics(results) == {"latency": (2, "s", "lower"), "speed": (5, "ops/s", "higher")}


def test_options_choose_columns_by_header_in_any_spelling():
    chosen = (
        MetricOptions("POOL", "pool", "MiB", Better.HIGHER, exact=True),
        MetricOptions("infer_ms", primary=True),
    )
    table = "Model,Batch,infer(ms),Pool(MB),other\nm,8,1000,1,9\n"
    pool, infer = read(table, name=("model", "batch"), metrics=chosen).measurements
    assert pool[:5] == ("m/8", "pool", "bytes", "higher", 1 << 20)
    assert pool.exact
    assert (infer.metric, infer.primary) == ("infer", True)


def test_options_choose_among_several_tables():
    output = "a,time_s\nx,1\ny,2\n\nb,size_kb\nz,3\n"
    assert "another table, at line 6" in read(output).notes[0]
    assert primary(read(output, metrics=(MetricOptions("size"),))) == {"z": 3000}


def test_a_column_that_is_not_there_gets_a_suggestion():
    message = refusal(CLEAN, metrics=(MetricOptions("tiem(ms)"),))
    assert message.endswith("did you mean 'time(ms)'?")


@pytest.mark.parametrize("number", ["1,234", "1.234"])
def test_a_separator_that_could_be_either_is_not_guessed_in_a_spreadsheet(number):
    table = f"name;time_s\na;{number}\n"
    assert "line 2: expected a number whose separator clearly" in refusal(table)
    found = {primary(read(table, decimal=mark))["a"] for mark in DecimalMark}
    assert found == {1234, 1.234}


def test_another_cell_settles_the_separator():
    assert primary(read("name;time_s;heap_kb\na;1,234;0,5\n")) == {"a": 1.234}


def test_a_programs_comma_is_for_thousands_and_a_note_says_so():
    results = read("name    time(s)\na         1,234\n")
    assert primary(results) == {"a": 1234}
    assert "`decimal`" in results.notes[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,1\nb,x,about 2\nc,x,3\n", "line 3: expected a number in 'time_s', found 'about 2'"),
        ("a,x,about 2\nb,x,1\nc,x,3\n", "line 2: expected a number in 'time_s'"),
        ("a,x,1\nb,x,2,5\nc,x,3\n", "line 3: expected 3 cells"),
        ("a,x,1\nb,x", "line 3: expected 3 cells, as in the header, but the output ends"),
        ('a,x,1.5\nb,x,"2,5"\n', "line 3: expected a number with a decimal point"),
        ("a,x,1\n,x,2\n", "line 3: expected a benchmark's name"),
    ],
)
def test_a_spoilt_row_is_an_error_and_is_not_skipped(rows, message):
    assert message in refusal(f"name,kind,time_s\n{rows}")


@pytest.mark.parametrize(
    "text",
    [
        "hello world\nchapter 3\n",
        "The time is right\nfor all 3 of\n",
        'Traceback (most recent call last):\n  File "x.py", line 3, in <module>\nKeyError: 4\n',
        "make: *** [Makefile:3: all] Error 2\n",
        "Benchmark 1: x\n  Time (mean ± sd):  1.0 s ±  0.1 s\n  Range (min … max):  1 s … 2 s\n",
    ],
)
def test_prose_is_not_a_table(text):
    assert "expected a known harness's output or a table" in refusal(text)
