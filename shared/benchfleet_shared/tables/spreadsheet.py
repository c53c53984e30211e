"""CSV cells whose text stays text in a spreadsheet."""

import re

# A spreadsheet would run these as formulas, or trim their spaces. An apostrophe prevents both.
_NEEDS_ESCAPE = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def escape_formula(text: str) -> str:
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text


def unescape_formula(cell: str) -> str:
    """Undoes `escape_formula`. A cell that was not escaped is stripped of spaces."""
    return cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell[1:]) else cell.strip()


def quote_cell(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
