"""Makes untrusted text safe to show, and short enough."""

import re
from typing import Literal

ANSI_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9]|[@-Z\\-_])"
)
_COLOUR = r"\x1b\[[0-9;]*m"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def without_controls(text: str, *, keep_colours: bool = False) -> str:
    """Returns `text` with nothing that could move a terminal's cursor, retitle it or reorder it."""

    def replace(match: re.Match[str]) -> str:
        if len(match[0]) == 1:
            return "\ufffd"
        return match[0] if keep_colours and re.fullmatch(_COLOUR, match[0]) else ""

    return re.sub(f"{ANSI_ESCAPE.pattern}|{_CONTROL}", replace, text)


def one_line(text: str) -> str:
    """Returns `text` without control characters, and with spaces for tabs and line breaks."""
    return re.sub(r"[\t\r\n]+", " ", without_controls(text))


def shorten(text: str, length: int, *, cut: Literal["start", "middle", "end"] = "end") -> str:
    """Returns at most `length` characters of `text`, with an ellipsis where it was cut."""
    if len(text) <= length:
        return text
    kept = length - 1
    before = {"start": 0, "middle": kept // 2, "end": kept}[cut]
    return f"{text[:before]}…{text[len(text) - (kept - before) :]}"


def without_redraws(text: str) -> str:
    """Keeps only the last state of each line that carriage returns redraw, as in a progress bar."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def shown_lines(output: bytes, width: int = 300) -> list[str]:
    """Returns the lines of a command's output that are not blank, each cut to `width`."""
    text = without_redraws(without_controls(output.decode(errors="replace")))
    return [shorten(line, width, cut="start") for line in text.splitlines() if line.strip()]


def last_lines(output: bytes, count: int = 15, width: int = 300) -> str:
    """Returns the end of a command's output, to show beside its failure."""
    return "\n".join(shown_lines(output, width)[-count:])
