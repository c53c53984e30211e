import io
import random
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.decode import decode

LATIN = {
    "short": "5 µs\n\n",
    "one character": "µ",
    "digits": "n;µs\n" + "".join(f"{n};{n * 137}\n" for n in range(90)),
    "a late symbol": "a 1 ms\n" * 100_000 + "b 2 ± 1\n",
    "colours": "\x1b[1;32mok\x1b[0m \x1b[31m12 µs\x1b[0m\n" * 3,
    "backspaces": "\b\b\b\b 50%\b\b\b\b100%\nname,µs\na,1\n",
    "punctuation": "“café” – résumé…,€\r\n",
    "a mention of an encoding": "encoding: cp1252\n12 µs\n",
}
OTHER = {
    "box drawing": "┏━━━┳━━━━┓\n┃ a ┃ µs ┃\n└───┴────┘\n",
    "Japanese": "名前,時間(ms)\n解析,1.5\n",
    "a spinner": "".join(f"\r\x1b[2K{frame} Running" for frame in "⠋⠙⠹⠸⠼⠴⠦⠧" * 4) + "\n\n",
    "emoji": "🚀🚀🚀\n\n",
    "a zero-width space": "a\u200b,b\n1\xa0234,2\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("kind", LATIN | OTHER)
def test_unicode_is_read_however_little_it_looks_like_prose(kind, encoding):
    text = (LATIN | OTHER)[kind]
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("kind", LATIN)
def test_windows_1252_is_read(kind):
    assert decode(LATIN[kind].encode("cp1252"), "f") == LATIN[kind]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(exclude_categories=["C"], include_characters="\t\r\n")))
def test_any_printable_utf8_is_read_as_utf8(text):
    assert decode(text.encode(), "f") == text.removeprefix("\ufeff")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["name,μs\na – b,1\n", OTHER["box drawing"], OTHER["Japanese"]])
def test_utf16_needs_no_byte_order_mark(text, encoding):
    assert decode(text.encode(encoding), "f") == text


def test_a_spreadsheet_is_refused_with_the_remedy():
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", random.Random(0).randbytes(2000))
    with pytest.raises(InputError, match=r"r\.xlsx: this is not text .* as CSV"):
        decode(workbook.getvalue(), "r.xlsx")


def test_the_library_is_not_loaded_until_there_is_something_to_decode():
    code = "import sys, benchfleet_shared.text.decode; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "charset_normalizer" not in loaded
