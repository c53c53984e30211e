"""Labels and file names for the cells of a matrix."""

import re
from collections.abc import Mapping

from benchfleet_shared.model.digests import short_digest


def cell_label(cell: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(cell.items()))


def cell_folder(cell: Mapping[str, str]) -> str:
    """A folder name for a cell, such as `numpy-3.12`: its values, in the order of their keys."""
    values = [value for _, value in sorted(cell.items())]
    return file_name("-".join(values), unique_for=cell_label(cell)) if cell else ""


def file_name(text: str, unique_for: str | None = None) -> str:
    """The text made safe for a path or a URL. If it had to change, a digest keeps it unique."""
    safe = re.sub(r"[^\w.-]+|^[.-]+", "_", text, flags=re.ASCII)[:80]
    if safe and safe == text:
        return safe
    return f"{safe}-{short_digest((unique_for or text).encode(), 6)}".lstrip("-")
