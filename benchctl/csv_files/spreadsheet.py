"""Reads benchfleet's own CSV files, also after a spreadsheet has saved them."""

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
