import math

import pytest

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.number_columns import NumberReader, NumberRemedies
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError

REMEDIES = NumberRemedies(not_a_number="write a number", ambiguous_mark="name the mark")


def reader(*columns, delimiter=",", **options):
    table = Table(list("xyz")[: len(columns)], columns, lambda row: f"row {row + 1}", delimiter)
    return NumberReader(table, REMEDIES, **options)


@pytest.mark.parametrize("other", ["1", "1 ms"], ids=["plain", "formatted"])
def test_nan_is_no_value_and_infinity_keeps_its_sign(other):
    assert reader([other, "nan", "-inf"]).read(0).values == [1, None, -math.inf]


def test_cells_give_numbers_units_gaps_and_failures():
    values, units = reader(["2 ms", "'-3", "N/A", "FAILED"]).read(0)
    assert values[:3] == [2, -3, None]
    assert math.isnan(values[3])
    assert units == ["ms", "", "", ""]


def test_the_decimal_mark_comes_from_the_option_then_the_column_then_the_table():
    assert reader(["1,234"], ["0,5"], decimal=DecimalMark.POINT).read(0).values == [1234]
    assert reader(["1,234", "0.5"], ["0,5"]).read(0).values == [1234, 0.5]
    assert reader(["1,234"], ["0,5"]).read(0).values == [1.234]


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ","), ("1.234", ";")])
def test_an_ambiguous_separator_is_an_error(cell, delimiter):
    with pytest.raises(ReadError, match=rf"^row 2: .* in 'x', found '{cell}'; name the mark$"):
        reader(["1", cell], delimiter=delimiter).read(0)


def test_an_ambiguous_comma_may_be_read_as_thousands_with_a_note():
    numbers = reader(["1,234"], assume_thousands=True)
    assert numbers.read(0).values == [1234]
    assert "name the mark" in numbers.notes[0]


@pytest.mark.parametrize(
    ("cell", "remedy"), [("fast", "write a number"), ("2,5", "use one decimal mark")]
)
def test_a_bad_cell_is_named_with_its_remedy(cell, remedy):
    with pytest.raises(ReadError, match=rf"^row 2: .* found '{cell}'; {remedy}"):
        reader(["1.5", cell]).read(0)
