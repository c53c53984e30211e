"""The results of the checks of a machine, as both programs' doctors show them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

HEADINGS = ("CHECK", "RESULT", "FINDING")


@dataclass(frozen=True)
class Check:
    """The result of one check. Its fields are the keys of `doctor --json`."""

    name: str
    ok: bool
    finding: str
    remedy: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    """What adds noise on a machine, and whether what jobs need works there."""

    noise: Sequence[Check]
    trials: Sequence[Check]

    def document(self) -> dict[str, Any]:
        return {"checks": [asdict(each) for each in (*self.noise, *self.trials)]}

    def rows(self) -> Iterator[tuple[str, str, str]]:
        """The cells under `HEADINGS`. A remedy has a row of its own, with no name or result."""
        for checks, not_ok in ((self.noise, "noisy"), (self.trials, "failed")):
            for each in checks:
                yield each.name, "ok" if each.ok else not_ok, each.finding
                if each.remedy:
                    yield "", "", each.remedy
