"""What holds for every layout, on seeded random input."""

import json
import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchfleet_shared.readers import ResultsError, read_results
from benchfleet_shared.readers.formats import FORMATS
from tests.shared.readers.writers import LAYOUTS

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
every_layout = pytest.mark.parametrize("layout", LAYOUTS)

suites = st.dictionaries(
    st.text("abcxyz019_", min_size=1, max_size=9).map("case_{}_q".format),
    st.integers(1, 10**11),
    min_size=1,
    max_size=5,
).map(lambda suite: list(suite.items()))
SMALL = [("first", 1200), ("second", 34)]
ODD_VALUES = [None, True, -1, 0, 1e308, 10**400, math.nan, "", "x", [], [None], [[]], {}, {"a": 1}]
ODD_TEXT = [
    "",
    "\n",
    " ",
    "  ",
    ",",
    ".",
    "-",
    "|",
    '"',
    "0",
    "e999",
    "²",
    "٣",
    "NaN",
    "[",
    "{",
    "<",
]


def read(layout, data):
    return read_results(data, LAYOUTS[layout][2], "out")


def write(layout, suite):
    return LAYOUTS[layout][1](suite)


def assert_sound_or_refused(layout, data):
    try:
        results = read(layout, data)
    except ResultsError as error:
        message = str(error)
    else:
        keys = [(found.name, found.metric) for found in results.measurements]
        assert 0 < len(keys) == len(set(keys))
        firsts = {found.name: found for found in reversed(results.measurements)}
        assert all(found.primary for found in firsts.values())
        assert all(found.failed == (found.value is None) for found in results.measurements)
        json.dumps(results.measurements, allow_nan=False, ensure_ascii=False).encode()
        return
    assert message.startswith("out: ")
    assert "\n" not in message


def test_every_format_has_a_layout_here():
    assert {format_id for format_id, *_ in LAYOUTS.values()} == set(FORMATS)


@every_layout
@seeded
@given(suite=suites)
def test_what_a_harness_wrote_is_detected_and_read_back(layout, suite):
    results = read(layout, write(layout, suite).encode())
    assert results.format == LAYOUTS[layout][0]
    if layout == "junit":
        assert results.measurements[1].value == len(suite)
        return
    main = {}
    for found in results.measurements:
        main.setdefault(found.name, found)
    for found, (name, nanoseconds) in zip(main.values(), suite, strict=True):
        assert name in found.name
        seconds = found.value if found.unit == "s" else 1 / found.value
        assert seconds == pytest.approx(nanoseconds / 1e9, rel=1e-6, abs=0)


@every_layout
@seeded
@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    colour=st.sampled_from(["", "\x1b[1;32m"]),
    before=st.sampled_from(
        ["", "\n\n", "Nightly run, part 2\n\n", "[1/2] 10%\r[2/2] 100%\r\x1b[K"]
    ),
    after=st.sampled_from(["", "\n\n", "\nFinished in 3.2 s\n"]),
)
def test_how_a_file_was_saved_makes_no_difference(layout, encoding, ending, colour, before, after):
    clean = write(layout, SMALL)
    saved = before + "".join(colour + line + ending for line in clean.splitlines()) + after
    # A limit that docs/results.md states: box drawing and colours, with no byte order mark.
    assume(not (layout == "kernels" and colour and encoding.endswith("e")))
    assert read(layout, saved.encode(encoding)) == read(layout, clean.encode())


@every_layout
def test_a_file_cut_anywhere_is_sound_or_refused(layout):
    data = write(layout, SMALL).encode()
    for length in range(len(data)):
        assert_sound_or_refused(layout, data[:length])


@every_layout
@settings(seeded, max_examples=60)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.integers(0, 6), st.sampled_from(ODD_TEXT)),
        min_size=1,
        max_size=4,
    )
)
def test_a_damaged_file_is_sound_or_refused(layout, edits):
    text = write(layout, SMALL)
    for position, length, replacement in edits:
        start = position * len(text) // 1000
        text = text[:start] + replacement + text[start + length :]
    assert_sound_or_refused(layout, text.encode())


def with_one_value_replaced(value):
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, member in value.items():
            yield from (value | {key: other} for other in with_one_value_replaced(member))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in with_one_value_replaced(value[0]))


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if write(name, SMALL)[-1] in "]}"])
def test_json_with_any_value_of_another_type_is_sound_or_refused(layout):
    for changed in with_one_value_replaced(json.loads(write(layout, SMALL[:1]))):
        assert_sound_or_refused(layout, json.dumps(changed).encode())


@settings(seeded, max_examples=300)
@given(data=st.binary() | st.text().map(str.encode))
def test_arbitrary_bytes_are_sound_or_refused(data):
    assert_sound_or_refused("csv", data)
