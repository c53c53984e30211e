import csv
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchctl.csv_files.samples import read_samples
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.samples import Better, Sample, Side
from benchfleet_shared.tables.samples_csv import write_samples

HEADER = "round,side,benchmark,metric,unit,value"
PARSE = Sample(1, Side.BASE, "parse", "time", "s", 1234.5)
NAMES = st.text(min_size=1) | st.text("'=-@ \t\r\n\",;#a\xa0\0", min_size=1)


def read(*lines, header=HEADER, job=None):
    return read_samples("\n".join([header, *lines]).encode(), "s.csv", job)


@settings(derandomize=True, deadline=None, database=None)
@given(
    NAMES,
    st.builds(
        Sample,
        round=st.integers(0, 10**6),
        side=st.sampled_from(Side),
        benchmark=NAMES,
        metric=NAMES,
        unit=st.sampled_from(["s", "ops/s", "bytes", "", "=x"]),
        value=st.floats(),
        better=st.sampled_from([*Better, None]),
        primary=st.booleans(),
        exact=st.booleans(),
        failed=st.booleans(),
    ),
)
def test_written_samples_come_back_exactly(job, sample):
    data = write_samples([(job, Side.HEAD, sample)]).encode()
    assert repr(read_samples(data, "s.csv", job)) == repr([sample])


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_name_cannot_become_a_formula(name):
    text = write_samples([("job", None, PARSE._replace(benchmark=name))])
    (row,) = csv.DictReader(io.StringIO(text, newline=""))
    assert row["benchmark"] == f"'{name}"


def test_the_order_column_says_whether_the_row_ran_first():
    text = write_samples(("job", first, PARSE) for first in (Side.BASE, Side.HEAD, None))
    assert [row["order"] for row in csv.DictReader(io.StringIO(text))] == ["first", "second", ""]


def test_the_unit_gives_the_scale_and_the_direction():
    samples = read("1,base,a,time,ms,250", "1,base,b,rate,kops/s,2", "1,base,c,score,points,3")
    assert [(s.value, s.unit, s.better) for s in samples] == [
        (0.25, "s", Better.LOWER),
        (2000, "ops/s", Better.HIGHER),
        (3, "points", None),
    ]


def test_the_first_metric_of_each_benchmark_is_primary():
    samples = read("1,base,a,time,s,1", "1,base,a,rss,bytes,1", "1,base,b,rss,bytes,1")
    assert [sample.primary for sample in samples] == [True, False, True]


def test_a_failure_or_a_marked_metric_takes_no_default_from_the_others():
    rows = (
        "1,head,a,guess,,,failed,",
        "1,base,a,time,s,1,,",
        "1,base,b,x,s,1,,",
        "1,base,b,y,s,1,,1",
    )
    samples = read(*rows, header=f"{HEADER},status,primary")
    assert [sample.primary for sample in samples] == [False, True, False, True]
    assert samples[0].failed
    assert math.isnan(samples[0].value)


@pytest.mark.parametrize(
    "data",
    [
        f"{HEADER}\r\n1,base,parse,time,s,1234.5\r\n".encode("utf-16"),
        f'\ufeff{HEADER},note\n1,base,parse,time,s,"1,234.5",x\n,,,,,,\n'.encode(),
        b"sep=;\nValue;Unit;Metric;Benchmark;Side;Round\n1.234,5;s;time;parse;BASE;1\n",
        b"Results\n\nround\tside\tbenchmark\tmetric\tunit\tvalue\n1.0\tbase\tparse\ttime\ts\t1234,5",
        f"{HEADER}\n# warm\n1, base, parse , time, s, 1.2345E3\n{HEADER}\n".encode(),
    ],
)
def test_a_file_saved_by_a_spreadsheet_or_typed_by_hand_reads_the_same(data):
    assert read_samples(data, "s.csv") == [PARSE]


def test_one_job_of_several_must_be_chosen():
    rows, header = ("abc,1,base,a,time,s,1", "xyz,1,base,a,time,s,2"), f"job,{HEADER}"
    assert [sample.value for sample in read(*rows, header=header, job="xy")] == [2]
    with pytest.raises(InputError, match=r"s\.csv: line 3: .* choose one of 'abc', 'xyz'"):
        read(*rows, header=header)
    with pytest.raises(InputError, match="no job is named 'q'"):
        read(*rows, header=header, job="q")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,main,a,time,s,1", "side is 'main'; write base or head"),
        ("one,base,a,time,s,1", "round is 'one'; write a whole number"),
        ("1,base,,time,s,1", "benchmark is ''; name the benchmark"),
        ("1,base,a,time,s,fast", "expected a number in 'value', found 'fast'; write a number"),
        ("1,base,a,time,s,1 ms", "expected a number in 'value', found '1 ms'"),
        ("1,base,a,time,s,FAILED", "expected a number in 'value', found 'FAILED'"),
        ('1,base,a,time,s,"1,234"', "expected a number whose separator clearly marks decimals"),
        ("1,base,a,time,s,1,5", "the header has 6 cells, but this row has 7"),
        ("1,base,a", "the header has 6 cells, but this row has 3"),
    ],
)
def test_a_bad_row_is_named_with_its_line_and_a_remedy(row, message):
    with pytest.raises(InputError) as error:
        read('1,base,"two\nlines",time,s,1', row)
    assert str(error.value).startswith(f"s.csv: line 4: {message}")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("", "no column is named round, side"),
        ("round,side,benchmark,metric,value", "no column is named unit;"),
        (f"{HEADER},value", "two columns are named 'value'"),
        (HEADER, "no rows follow the header"),
    ],
)
def test_a_file_without_samples_says_what_it_lacks(header, message):
    with pytest.raises(InputError, match=message):
        read(header=header)
