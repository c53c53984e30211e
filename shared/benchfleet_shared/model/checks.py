"""The result of a check of a machine."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """The result of one check. Its fields are the keys of `doctor --json`."""

    name: str
    ok: bool
    finding: str
    remedy: str | None = None
