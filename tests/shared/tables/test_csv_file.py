import pytest

from benchfleet_shared.tables.csv_file import open_csv
from benchfleet_shared.text.read_errors import ReadError

KNOWN = ("name", "run_time")


def rows(text, is_data=lambda _: False, min_cells=0):
    return list(open_csv(text, KNOWN).rows(is_data, min_cells))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_the_header_is_the_line_that_fits_the_numbers_below_it(delimiter):
    file = open_csv(f"Nightly, old box, quiet\n\ncase{delimiter}ms\na{delimiter}1\n", KNOWN)
    assert (file.header.line, file.delimiter) == (3, delimiter)
    assert file.missing_columns(KNOWN) == list(KNOWN)


def test_a_line_with_the_known_columns_is_preferred_to_a_wider_one():
    assert open_csv("a,b,c\n1,2,3\nName;Run Time\n", KNOWN).header.line == 3


def test_text_with_no_table_has_no_header():
    assert open_csv("hello\n1,2\n", KNOWN) is None


def test_rows_keep_their_cells_and_line_numbers():
    text = 'name,run_time\n"two\nlines ",1\n,\n# remark\nNAME,RUN_TIME\nb,2,\n'
    assert rows(text) == [(2, ["two\nlines ", "1"]), (7, ["b", "2"])]


def test_the_caller_can_keep_a_row_that_looks_like_a_comment():
    assert rows("name,run_time\n#1,2\n", lambda cells: cells[-1].isdigit()) == [(2, ["#1", "2"])]


def test_a_short_row_is_filled_and_remembered():
    file = open_csv("name,run_time\na\n", KNOWN)
    assert list(file.rows(lambda _: False)) == [(2, ["a", ""])]
    assert file.short_rows == [2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "line 1: no rows follow the header"),
        ("a\n", "line 2: the header has 2 cells, but this row has 1"),
        ("a,1,5\n", "line 2: the header has 2 cells, but this row has 3"),
        ('a,"1\nb,2\n', "line 2: a quote here is never closed"),
    ],
)
def test_a_row_that_does_not_fit_is_an_error(body, message):
    with pytest.raises(ReadError, match=message):
        rows(f"name,run_time\n{body}", min_cells=2)
