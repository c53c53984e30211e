import pytest

from benchfleet_shared.text.sanitize import last_lines, one_line, shorten, without_controls


@pytest.mark.parametrize(
    ("cut", "short"), [("start", "…efgh"), ("middle", "ab…gh"), ("end", "abcd…")]
)
def test_only_text_that_is_too_long_is_shortened(cut, short):
    assert shorten("abcdefgh", 5, cut=cut) == short
    assert shorten("abcdefgh", 8, cut=cut) == "abcdefgh"
    assert shorten("abcdefgh", 1, cut=cut) == "…"


def test_of_all_escape_sequences_only_colours_can_be_kept():
    text = "\x1b]0;title\x07\x1b[31mred\x1b(B\x1bM\x1b[2J"
    assert without_controls(text) == "red"
    assert without_controls(text, keep_colours=True) == "\x1b[31mred"


def test_output_is_cut_to_its_last_lines_and_made_harmless():
    assert last_lines(b"a\n\x1b[1mb\x1b[0m\n\n" + b"x" * 9 + b"\xff", 2, 4) == "b\n…xx\ufffd"
    assert one_line("a\r\nb\u202ec") == "a b\ufffdc"
