"""What a reader raises. It knows the place; `read_results` adds the name of the file."""

import json

CUT_SHORT = "check that the benchmark ran to its end"


class ReadError(Exception):
    def __init__(self, place: str, problem: str, remedy: str) -> None:
        super().__init__(f"{place}: {problem}; {remedy}" if place else f"{problem}; {remedy}")


def cut_short(line: int, expected: str) -> ReadError:
    return ReadError(f"line {line}", f"expected {expected}, but the output ends", CUT_SHORT)


def quote(value: object) -> str:
    """A value from a file, short enough for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = repr(value[:61]) if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 62 else f"{text[:60]}…"
