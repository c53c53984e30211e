import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_history
from benchctl.history_files.write_export import write_csv, write_json
from benchfleet_shared.errors import InputError
from benchfleet_shared.reports import history_json
from benchfleet_shared.v1.history_pb2 import Point, Record, Series, Trend

WRITERS = pytest.mark.parametrize("write", [write_csv, write_json])
WHEN = {"seconds": 1_700_000_000, "nanos": 123_456_789}


def trend(text="x", value=1.5, **labels):
    """With `text` wherever a text goes."""
    texts = dict.fromkeys(("branch", "suite", "variant", "benchmark", "metric", "unit"), text)
    series = Series(
        **texts | labels,
        hardware=text,
        cell={text: text},
        former_names=[text],
        mode="MODE_DUET",
        better="BETTER_HIGHER",
        primary=True,
    )
    point = Point(
        **dict.fromkeys(("commit", "subject", "run_id"), text),
        value=value,
        measured_at=WHEN,
        environment={text: text},
        samples=[9, value, 3],
    )
    return Trend(series=series, points=[point])


def written(write, *trends):
    out = io.StringIO(newline="")
    write(iter(trends), out)
    return out.getvalue()


def read_back(text):
    return read_history(text.encode(), "export", ImportOptions()).records


def records_of(trend):
    return [Record(series=trend.series, point=point) for point in trend.points]


@WRITERS
@settings(deadline=None, max_examples=60)
@given(
    text=st.text("=+-@'\" ,;|#\t\r\n\0\x1b\u00a0\ufeffa1µ{}") | st.text(),
    value=st.floats(allow_nan=False, allow_infinity=False),
)
def test_an_export_is_read_back_whole(write, text, value):
    original = trend(text, value)
    assert read_back(written(write, original)) == records_of(original)


@WRITERS
def test_a_point_may_have_nothing_but_a_value_or_very_many_samples(write):
    points = [
        Point(value=0, measured_at={"seconds": 1_600_000_000}),
        Point(value=1, measured_at=WHEN, samples=[1 / 3] * 10_000),
    ]
    original = Trend(series=Series(benchmark="a", metric="m", exact=True), points=points)
    assert read_back(written(write, original)) == records_of(original)


@WRITERS
def test_a_point_that_was_accepted_is_exported_as_any_other(write):
    series, fields = Series(benchmark="a", metric="m"), {"value": 1, "measured_at": WHEN}
    accepted = Trend(series=series, points=[Point(**fields, accepted={"by": "a", "reason": "b"})])
    assert written(write, accepted) == written(
        write, Trend(series=series, points=[Point(**fields)])
    )


@WRITERS
def test_the_repository_and_the_id_are_written_but_not_read(write):
    text = written(write, trend(repository="acme/parser", id="s1"))
    assert "acme/parser" in text
    assert "s1" in text
    assert read_back(text) == records_of(trend())
    with pytest.raises(InputError, match="2 repositories"):
        read_back(written(write, trend(repository="a"), trend(repository="b")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\t=1", "\r=1", "a;=1", "a\n=1"])
def test_no_cell_is_a_formula(text):
    _, row = csv.reader(io.StringIO(written(write_csv, trend(text)), newline=""))
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in row)


def test_an_export_is_read_after_a_spreadsheet_has_saved_it():
    header, row = csv.reader(io.StringIO(written(write_csv, trend())))
    changed = {"1.5": "1,5", "true": "TRUE"}
    out = io.StringIO()
    csv.writer(out, delimiter=";").writerows([header, [changed.get(cell, cell) for cell in row]])
    assert read_back(f"\ufeff{out.getvalue()}") == records_of(trend())


def test_an_empty_export_is_well_formed():
    assert json.loads(written(write_json)) == []
    assert written(write_csv).count("\n") == 1


def test_documents_have_every_field_with_words_for_enums_and_null_for_absent():
    assert set(history_json.series(Series())) == set(Series.DESCRIPTOR.fields_by_name)
    assert set(history_json.point(Point())) == set(Point.DESCRIPTOR.fields_by_name)
    assert history_json.point(Point())["measured_at"] is None
    document = history_json.series(trend(latest=Point(measured_at=WHEN)).series)
    assert (document["mode"], document["better"], document["id"]) == ("duet", "higher", None)
    assert document["latest"]["measured_at"] == "2023-11-14T22:13:20.123456789Z"
