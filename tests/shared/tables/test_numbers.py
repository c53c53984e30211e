from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.numbers import is_mostly_numbers, split_quantity, to_float


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    hundredths=st.integers(-(10**12), 10**12),
    marks=st.sampled_from([",.", ".,", " ,", " .", "'.", "_."]),
)
def test_a_number_reads_the_same_in_every_locale(hundredths, marks):
    written = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    digits, unit = split_quantity(f"{written} ms")
    mark = DecimalMark.POINT if marks[1] == "." else DecimalMark.COMMA
    assert (to_float(digits, mark), unit) == (hundredths / 100, "ms")


def test_a_column_is_numeric_if_half_of_its_values_are_numbers():
    assert is_mostly_numbers(["1 ms", "about 2", "N/A", ""])
    assert not is_mostly_numbers(["1", "fast", "slow"])
    assert not is_mostly_numbers(["N/A"])


def test_failures_make_a_column_numeric_only_on_request():
    assert not is_mostly_numbers(["FAILED"])
    assert is_mostly_numbers(["FAILED"], count_failures=True)
