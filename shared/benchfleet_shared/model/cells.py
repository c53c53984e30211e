"""What to call a cell of a matrix."""

import hashlib
import re
from collections.abc import Mapping


def cell_label(cell: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(cell.items()))


def cell_folder(cell: Mapping[str, str]) -> str:
    """A name for its files, such as `numpy-3.12`: the values, in the order of their keys."""
    values = [value for _, value in sorted(cell.items())]
    return file_name("-".join(values), unique_for=cell_label(cell)) if cell else ""


def file_name(text: str, unique_for: str | None = None) -> str:
    """Safe in a path and in a URL. A text that had to be changed gets a digest, to stay apart."""
    safe = re.sub(r"[^\w.-]+|^[.-]+", "_", text, flags=re.ASCII)[:80]
    if safe and safe == text:
        return safe
    return f"{safe}-{hashlib.sha256((unique_for or text).encode()).hexdigest()[:6]}".lstrip("-")
