"""Cells that are safe to open in a spreadsheet, and can be read again after it has saved them."""

import re
from collections.abc import Mapping
from typing import TypeVar

from benchfleet_shared.model.samples import Better
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode

T = TypeVar("T")

BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
DIRECTIONS: dict[str, Better | None] = {
    "lower": Better.LOWER,
    "higher": Better.HIGHER,
    "none": None,
}

# A spreadsheet would run these as formulas, or trim their spaces. An apostrophe prevents both.
_NEEDS_ESCAPE = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def decode_table(data: bytes, source: str, own_header: str) -> str:
    """Returns a file's text, which is cleaned unless it begins with benchfleet's own header."""
    text = decode(data, source)
    # Names in a file that benchfleet wrote must come back unchanged.
    if data.startswith(f"{own_header}\n".encode()):
        return text.rstrip("\0\x1a")
    return clean_text(text)


def parse_choice(choices: Mapping[str, T], cell: str, default: T) -> T:
    """Looks a cell up in `choices`, ignoring case. A blank cell gives `default`."""
    if not (text := cell.strip().lower()):
        return default
    if text not in choices:
        raise ValueError(f"write one of {', '.join(choices)}, or leave the cell blank")
    return choices[text]


def escape_formula(text: str) -> str:
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text


def unescape_formula(cell: str) -> str:
    """Undoes `escape_formula`. A cell that was not escaped is stripped of spaces."""
    return cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell[1:]) else cell.strip()


def quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
