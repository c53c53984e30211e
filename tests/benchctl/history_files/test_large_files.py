"""A large file is read in pieces, with the same result as if it were read whole."""

import io
import weakref

import pytest

from benchctl.history_files import dated_table, dates, large_file
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_histories
from benchctl.history_files.write_export import write_csv, write_json
from benchfleet_shared.errors import InputError
from benchfleet_shared.v1.history_pb2 import Point, Series, Trend

HEADER = "date,name,note,time_ms\r\n"
ROWS = "".join(
    f'01/{1 + n // 3 % 12:02}/{2000 + n // 36},{"abc"[n % 3]},"µ,\r\n{n // 3}",{n}.5\r\n'
    for n in range(120)
)
DATED = f"{HEADER}{ROWS}31/01/2024,a,,1\r\n"
"""Only its last row shows that the day comes first."""


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(large_file, "PIECE_BYTES", 1000)
    monkeypatch.setattr(large_file, "_ROWS_AT_ONCE", 7)


def export(write, repositories="aa"):
    points = [
        Point(value=n / 7, measured_at={"seconds": 10**9 + n}, subject="=a\r\nb", samples=[n, 1])
        for n in range(20)
    ]
    trends = [
        Trend(series=Series(repository=each, benchmark=f"b{n}", metric="m"), points=points)
        for n, each in enumerate(repositories)
    ]
    write(trends, out := io.StringIO(newline=""))
    return out.getvalue()


def outcome(content):
    try:
        history = read_histories([("h", content)], ImportOptions())
    except InputError as error:
        return str(error)
    return history.records, history.notes


@pytest.mark.parametrize("text", [DATED, export(write_csv), export(write_json)], ids=range(3))
def test_a_usual_file_is_read_in_pieces(text):
    assert large_file.read_if_large(io.BytesIO(text.encode()), "h", ImportOptions(), print)
    records, _ = whole = outcome(text.encode())
    assert len(records) >= 40
    assert outcome(io.BytesIO(text.encode())) == whole


def test_a_tables_memory_is_free_before_its_values_are_made(monkeypatch):
    tables, held = [], set()
    read_values, make_value = dated_table.read_values, dated_table.ImportedValue

    def reading(table, *arguments):
        tables.append(weakref.ref(table))
        return read_values(table, *arguments)

    def making(*fields):
        held.add((tables[0]() is not None, dates._parse.cache_info().currsize))
        return make_value(*fields)

    monkeypatch.setattr(dated_table, "read_values", reading)
    monkeypatch.setattr(dated_table, "ImportedValue", making)
    outcome(io.BytesIO(DATED.encode()))
    assert held == {(False, 0)}


@pytest.mark.parametrize(
    "content",
    [
        DATED.encode("utf-16"),
        DATED.encode("utf-8-sig"),
        (DATED.replace("µ", "u") + "31/01/2024,é,,1\r\n").encode("cp1252"),
        f"{DATED}31/01/2024,b,,fast\r\n".encode(),
        f"{DATED}31/01/2024,b,,1,2\r\n".encode(),
        f'{DATED}31/01/2024,b,,"1\r\n'.encode(),
        export(write_csv).encode()[:-30],
        export(write_csv).replace("2001-09-09T01:46:59Z", "13/09/2001").encode(),
        export(write_csv, "ab").encode(),
        export(write_json).encode()[:-3],
        export(write_json).replace("\n]", ",\n]").encode(),
        (export(write_json) + export(write_json, "aaa")).encode(),
    ],
    ids=range(12),
)
def test_an_unusual_or_bad_file_is_read_or_refused_as_a_small_one_is(content):
    assert outcome(io.BytesIO(content)) == outcome(content)
