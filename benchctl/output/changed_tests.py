"""Prints the names of the tests that changed."""

from collections.abc import Sequence

from benchctl.output.terminal import Styled, say
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.reports import phrases

_MAX_NAMES = 20
_STYLES = {Verdict.REGRESSED: "bold red", Verdict.IMPROVED: "bold green"}


def print_changed_tests(findings: Sequence[Finding], *, everything: bool) -> None:
    """Prints a list for each row that counts changed tests, and an empty line after each."""
    for each in findings:
        if not each.tests:
            continue
        shown = each.tests if everything else each.tests[:_MAX_NAMES]
        say(Styled(f"{phrases.describe_tests(each)}:", _STYLES.get(each.verdict, "bold")))
        for name in shown:
            say("  ", name)
        if len(shown) < len(each.tests):
            left_out = len(each.tests) + each.unnamed_tests - len(shown)
            which = f"the first {len(each.tests):,}" if each.unnamed_tests else "them"
            say(Styled(f"  and {left_out:,} more; --all shows {which}", "dim"))
        elif each.unnamed_tests:
            say(Styled(f"  {phrases.describe_unnamed_tests(each)}", "dim"))
        say()
