"""Other people's bytes, made harmless to show."""

import re

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[@-Z\\-_])"
_COLOUR = r"\x1b\[[0-9;]*m"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def without_controls(text: str, *, keep_colours: bool = False) -> str:
    """`text` with nothing that could move a terminal's cursor, retitle it or reorder it."""

    def replace(match: re.Match[str]) -> str:
        if len(match[0]) == 1:
            return "\ufffd"
        return match[0] if keep_colours and re.fullmatch(_COLOUR, match[0]) else ""

    return re.sub(f"{_ESCAPE}|{_CONTROL}", replace, text)


def one_line(text: str) -> str:
    return re.sub(r"[\t\r\n]+", " ", without_controls(text))


def last_lines(output: bytes, count: int = 15, width: int = 300) -> str:
    """The end of a command's output, to show beside its failure."""
    text = without_controls(output.decode(errors="replace"))
    lines = [line for line in text.splitlines() if line.strip()][-count:]
    return "\n".join(line if len(line) <= width else f"…{line[-width:]}" for line in lines)
