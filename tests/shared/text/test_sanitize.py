"""Making a command's output safe to show."""

from benchfleet_shared.text.sanitize import last_lines, one_line


def test_output_is_cut_to_its_last_lines_and_made_harmless():
    assert last_lines(b"a\n\x1b[1mb\x1b[0m\n\n" + b"x" * 9 + b"\xff", 2, 4) == "b\n…xxx\ufffd"
    assert one_line("a\r\nb\u202ec") == "a b\ufffdc"
