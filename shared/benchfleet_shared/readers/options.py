"""How to read a harness's output."""

from dataclasses import dataclass

from benchfleet_shared.samples import Better


@dataclass(frozen=True)
class ReaderOptions:
    format: str | None = None
    """None detects the format from the content."""
    better: Better | None = None
    """The direction of metrics whose format and unit do not tell."""
