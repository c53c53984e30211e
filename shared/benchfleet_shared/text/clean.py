"""Removes from decoded text what terminals, CI services and editors add to it."""

import re
from io import IncrementalNewlineDecoder

from benchfleet_shared.text.sanitize import ANSI_ESCAPE

_INVISIBLE = {
    "\0": "",  # Padding, and every other byte of Latin text in UTF-16 with no byte order mark.
    "\x1a": "",  # The end-of-file mark of DOS.
    "\ufeff": "",  # A byte order mark where two files were joined.
    "\u200b": "",
    "\u00a0": " ",
    "\u202f": " ",
    "\r\r\n": "\r\n",  # A terminal adds a carriage return to a line that has one.
}
_ACTIONS_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ", re.MULTILINE)


def clean_text(text: str) -> str:
    """Returns `text` with Unix line endings, and without invisible characters or log markup."""
    for old, new in _INVISIBLE.items():
        if old[0] in text:  # Much faster than a `replace` that finds nothing.
            text = text.replace(old, new)
    text = IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return _without_log_markup(text)


def _without_log_markup(text: str) -> str:
    """Removes colour codes, and the time stamp that GitHub Actions puts before each line."""
    if "\x1b" in text:
        text = ANSI_ESCAPE.sub("", text)
    return _ACTIONS_TIMESTAMP.sub("", text) if _ACTIONS_TIMESTAMP.match(text) else text
