import pytest

from benchfleet_shared.errors import InputError
from benchfleet_shared.text.decode import decode

TEXT = "parse: 12 µs ± 1\nsort: 3 ms\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_endings_give_the_same_text(encoding, ending):
    assert decode(TEXT.replace("\n", ending).encode(encoding), "f") == TEXT


@pytest.mark.parametrize("code_page", ["cp1252", "cp437"])
def test_utf8_redirected_by_powershell_is_mended(code_page):
    assert decode(TEXT.encode().decode(code_page).encode("utf-16"), "f") == TEXT


def test_a_stray_byte_does_not_spoil_the_utf8_around_it():
    assert decode(b"x\xff\n" + TEXT.encode(), "f") == f"xÿ\n{TEXT}"


def test_colours_and_window_titles_are_removed():
    assert decode(b"\x1b]0;title\x07\x1b[1;32mok\x1b(B\x1b[0m\x1b[2K", "f") == "ok"


def test_the_timestamps_of_a_github_actions_log_are_removed():
    log = "".join(f"2025-01-02T03:04:05.1234567Z {line}" for line in TEXT.splitlines(True))
    assert decode(log.encode(), "f") == TEXT


def test_a_spreadsheet_is_refused_as_what_it_is():
    with pytest.raises(InputError, match=r"r\.xlsx: expected text, but this is a zip archive"):
        decode(b"PK\x03\x04rest", "r.xlsx")
