"""Rows of cells under a header: what a table, a pattern's matches and JSON records all become."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchfleet_shared.readers.faults import ReadError


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Each as long as the header."""
    place: Callable[[int], str]
    """Where a row is in the file."""
    delimiter: str = ""
    evident: bool = True
    """False for lines that may split like a table by chance."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """For a header that is an expression, the words to take a name and a unit from."""
    fault: ReadError | None = None
    """A broken row. It is an error only if this is the table that gets read."""
