"""Finds a commit and a date in the name of a file, or of the folders around it."""

import os
import re
from pathlib import Path

from benchctl.history_files.dates import is_date
from benchctl.history_files.stated_facts import Fact
from benchfleet_shared.text.read_errors import ReadError, quote_all

_NEAREST_FOLDERS = 3
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# `git describe` puts a g before the SHA.
_HEX_WORD = re.compile(r"(?<![^\W_])g?([0-9a-f]{64}|[0-9a-f]{7,40})(?![^\W_])")
_DATE = re.compile(
    r"(?<![^\W_])((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)"
    r"(?:[T_ -]?(\d\d)[-_:.]?(\d\d)(?:[-_:.]?(\d\d))?Z?)?(?![^\W_])"
)
_MILLISECONDS = re.compile(r"(?<![^\W_])1[4-9]\d{11}(?![^\W_])")


def full_path(source: str) -> Path:
    """Links are not followed, since a store may name their targets after a hash of the content."""
    return Path(os.path.abspath(source))  # noqa: PTH100


def commit_in_path(source: str) -> Fact | None:
    for text, place in _places(source):
        found = list(dict.fromkeys(filter(_is_likely_sha, _HEX_WORD.findall(_UUID.sub("", text)))))
        if len(found) > 1:
            problem = f"{place} has several commits, {quote_all(found)}"
            raise ReadError("", problem, "give the one that was measured with --commit")
        if found:
            return Fact(found[0], place)
    return None


def date_in_path(source: str) -> Fact | None:
    places = _places(source)
    nested = "/".join(text for text, _ in reversed(places[1:]))  # As in 2024/01/31.
    for text, place in [*places, (nested, "the folders' names")]:
        if date := date_in_name(text):
            return Fact(date, place)
    return None


def date_in_name(name: str) -> str | None:
    for match in _DATE.finditer(name):
        year, _, month, day, hour, minute, second = match.groups("00")
        for written in (f"{year}-{month}-{day} {hour}:{minute}:{second}", f"{year}-{month}-{day}"):
            if is_date(written):
                return written
    return found[0] if (found := _MILLISECONDS.search(name)) else None


def _places(source: str) -> list[tuple[str, str]]:
    """The path is made absolute, so that the result is the same from any working folder."""
    if source == "-":
        return []
    name, *folders = reversed(full_path(source).parts)
    nearest = folders[:_NEAREST_FOLDERS]
    return [(name, "the file's name"), *((folder, "a folder's name") for folder in nearest)]


def _is_likely_sha(word: str) -> bool:
    """A short word of only digits is more likely a number, and one of only letters a word."""
    return len(word) >= 40 or not (word.isdigit() or word.isalpha())
