"""Rows that failed, lines that were not read, and rows that are no benchmarks."""

import pytest

from tests.shared.readers.reading import primary, read, refusal


@pytest.mark.parametrize(
    "table",
    [
        "name,time_s,error_occurred,error_message\nsum,1,,\nnet,,true,no device\n",
        "name,time_s,error\nsum,1,\nnet,0,out of memory\n",
        "name,time_s,success\nsum,1,true\nnet,4,false\n",
        "name,time_s,status\nsum,1,ok\nnet,0.1,RuntimeError: boom\n",
        "name,time_s,status\nsum,1,done\nnet,0.1,CUDA_ERROR_UNKNOWN\n",
        "name,time_s,error\nsum,1,\nnet,0.1,[Errno 2] no file\n",
        "name,time_s,result\nsum,1,PASS\nnet,0.1,FAIL\n",
        "name,time_s,returncode\nsum,1,0\nnet,0.1,139\n",
        "name,time_s,correct\nsum,1,1\nnet,0.1,0\n",
        "name,time_s\nsum,1\nnet,-1\n",
        "name,time_s\nnet,CUDA out of memory\nsum,1\n",
        "name    time_s\nsum     1\nnet     Segmentation fault\n",
        "name,time_s,heap_kb\nsum,1,2\nnet,,OOM\n",
        "| name | time_s |\n|---|---|\n| sum | 1 |\n| net | error: no device |\n",
    ],
)
def test_a_row_that_reports_an_error_has_failed(table):
    assert primary(read(table)) == {"sum": 1, "net": None}


def test_a_numeric_error_column_is_a_spread_and_no_failure():
    assert primary(read("name,time_s,error\nsum,1,0.2\n")) == {"sum": 1}


def test_a_row_without_a_value_is_a_warning():
    results = read("name,time_s\nsum,1\nnet,N/A\n")
    assert results.warnings == ("'net' has no value on line 3, so it counts as absent",)


@pytest.mark.parametrize(
    "output",
    [
        "name    time(s)   heap(kB)\nsum     1         2\n[ERROR] net crashed\nfft     3         4\n",
        "BenchmarkSum-8 100 5 ns/op\nBenchmarkFft-8 100 7 ns/op\nBenchmarkNet-8 many 6 ns/op\n",
        "test sum ... bench: 5 ns/iter (+/- 1)\n\ntest net ... bench: fast ns/iter\n",
    ],
    ids=["table", "go", "cargo"],
)
def test_a_line_that_looks_like_a_result_and_was_not_read_is_a_warning(output):
    [warning] = read(output).warnings
    assert warning.startswith("line 3 looks like a result, but was not read")


def test_a_flood_of_warnings_is_counted():
    results = read("name,time_s\nsum,1\n" + "".join(f"net{n},N/A\n" for n in range(10)))
    assert results.warnings[3:] == ("7 more warnings are not shown",)


@pytest.mark.parametrize(
    "label", ["Total", "TOTAL:", "**Total**", "geomean", "Total time", "Overall"]
)
def test_a_total_is_no_benchmark(label):
    results = read(f"name,time_s\nsum,1\ntotal_cost,2\n{label},3\n")
    assert primary(results) == {"sum": 1, "total_cost": 2}
    assert results.notes == ("the total on line 4 is not a benchmark",)


def test_a_tree_is_not_guessed_into_a_table():
    tree = "stage          time(ms)\n├─ load        3\n│  ╰─ parse    2\n╰─ save        4\n"
    assert "give a `pattern`" in refusal(tree)


def test_source_code_is_not_guessed_into_a_table():
    assert "give a `pattern`" in refusal(
        "return rate(ms), rate(max_ms), f(min_ms)\ncheck(1151, 8192, y)\n"
    )


def test_a_skipped_row_is_absent():
    assert primary(read("name,time_s,status\nsum,1,ok\nnet,0,skipped\n")) == {"sum": 1}


def test_a_training_log_is_not_guessed_into_a_table():
    log = "".join(f"step={n} | loss=2.{n} | 12{n} ms | 300{n} tok/s\n" for n in range(3))
    assert "give a `pattern`" in refusal(log)
