"""What a pattern of `--bench` chooses."""

import pytest

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.selection import check_patterns, matches_of, select

NAMES = [
    "a.py::test_sort[9]",
    "a.py::test_sort[99]",
    "a.py::test_sorted",
    "m.BenchmarkParse/small",
    "m.BenchmarkParseRaw",
    "a.bench.ts > hash > js",
    "sort",
]


@pytest.mark.parametrize(
    ("pattern", "indexes"),
    [
        ("sort", [6]),
        ("*sort*", [0, 1, 2, 6]),
        ("test_sort", [0, 1]),
        ("test_sort[9]", [0]),
        ("test_sort[9?]", [1]),
        ("st_sort", [0, 1, 2]),
        ("BenchmarkParse", [3]),
        ("Parse", [3, 4]),
        ("hash", [5]),
        ("a*s*9]", [0, 1]),
        ("SORT", []),
    ],
)
def test_the_closest_kind_of_match_wins(pattern, indexes):
    assert matches_of(pattern, NAMES) == [NAMES[index] for index in indexes]


def test_a_pattern_of_many_stars_is_answered():
    assert matches_of("*a" * 400 + "b", ["a" * 500]) == []


def test_a_pattern_that_matches_nothing_is_offered_the_nearest_names():
    with pytest.raises(InputError, match=r"`ParseRow` .* nearest: `m.BenchmarkParseRaw`, "):
        select(["sort", "ParseRow"], NAMES)


def test_patterns_have_limits():
    with pytest.raises(InputError, match="up to 100 patterns"):
        check_patterns(["a"] * 101)
