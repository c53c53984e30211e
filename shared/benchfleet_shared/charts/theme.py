"""The charts' colours."""

from typing import NamedTuple

from benchfleet_shared.model.verdicts import Verdict

# The first is built into vl-convert, so text is measured alike on every machine.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"


class Theme(NamedTuple):
    """The colours of one colour scheme. The names match the stylesheet's variables."""

    paper: str
    ink: str
    muted: str
    rule: str
    band: str
    base: str
    head: str
    bad: str
    good: str
    unsure: str
    other: str

    def of_verdict(self, verdict: Verdict | None) -> str:
        match verdict:
            case Verdict.REGRESSED:
                return self.bad
            case Verdict.IMPROVED:
                return self.good
            case Verdict.INCONCLUSIVE:
                return self.unsure
        return self.muted


LIGHT = Theme(
    paper="#ffffff",
    ink="#1c2128",
    muted="#59636e",
    rule="#dde2e7",
    band="#eef1f4",
    base="#8b949e",
    head="#1f66c9",
    bad="#c22a2a",
    good="#14793f",
    unsure="#916300",
    other="#8a4fd0",
)
DARK = Theme(
    paper="#0d1117",
    ink="#e6edf3",
    muted="#9aa4af",
    rule="#2b323b",
    band="#1c232c",
    base="#6e7883",
    head="#5aa2f7",
    bad="#ff7b72",
    good="#4cc273",
    unsure="#dcaa3c",
    other="#bf94f5",
)
PAGE = Theme(*(f"var(--{name})" for name in Theme._fields))
"""For a chart in a page: CSS variables, which follow the light or dark scheme without a redraw."""

SCHEMES = {"light": LIGHT, "dark": DARK}
