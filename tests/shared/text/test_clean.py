import pytest

from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode

TEXT = "parse: 12 µs ± 1\nsort: 3 ms\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_endings_give_the_same_text(encoding, ending):
    assert clean_text(decode(TEXT.replace("\n", ending).encode(encoding), "f")) == TEXT


def test_invisible_characters_are_removed_or_become_spaces():
    assert clean_text("a\u200b\u00a01\u202f234\n\ufeffb\0\0\x1a") == "a 1 234\nb"


def test_colours_and_window_titles_are_removed():
    assert clean_text("\x1b]0;title\x07\x1b[1;32mok\x1b(B\x1b[0m\x1b[2K") == "ok"


def test_the_timestamps_of_a_github_actions_log_are_removed():
    log = "".join(f"2025-01-02T03:04:05.1234567Z {line}" for line in TEXT.splitlines(True))
    assert clean_text(log) == TEXT
