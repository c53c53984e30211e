"""Which tests of two JUnit reports changed, and what that does to the gate."""

import pytest

from benchfleet_shared.model.named_tests import NamedTests, matching
from benchfleet_shared.model.policy import Gate, Override, Policy
from benchfleet_shared.model.verdicts import Comparison, GateResult
from benchfleet_shared.readers import ReaderOptions, merge_results, read_results
from benchfleet_shared.reports.markdown_tables import changed_tests
from benchfleet_shared.stats.changed_tests import MAX_NAMES, changes_between, with_changed_tests
from tests.support.junit import junit

PASSING = Comparison("", 1, (), GateResult.PASSED)


def read(text, **options):
    return read_results(text.encode(), ReaderOptions(**options), "report")


def one_name(outcomes):
    """One name, reported once for each letter: p passed, f failed, s skipped."""
    return NamedTests(*(("a",) * outcomes.count(letter) for letter in "pfs"))


@pytest.mark.parametrize(
    ("base", "head", "change", "gate"),
    [
        ("p", "f", "newly-failing", "failed"),
        ("s", "f", "newly-failing", "failed"),
        ("", "f", "added-failing", "failed"),
        ("p", "s", "newly-skipped", "failed"),
        ("p", "", "vanished", "passed"),
        ("f", "p", "newly-passing", "passed"),
        ("s", "p", "newly-passing", "passed"),
        ("", "p", None, "passed"),
        ("f", "s", None, "passed"),
        ("f", "ff", None, "passed"),
        ("pp", "p", None, "passed"),
        ("pp", "pf", "newly-failing", "failed"),
        ("pf", "ff", "newly-failing", "failed"),
        ("pf", "f", "newly-failing", "failed"),
        ("pp", "ps", "newly-skipped", "failed"),
        ("ff", "pf", "newly-passing", "passed"),
    ],
)
def test_each_change_of_a_test_has_its_row_and_gate(base, head, change, gate):
    changes = changes_between(one_name(base), one_name(head))
    found = with_changed_tests(PASSING, "tests", changes, Policy(threshold=9, gate=Gate(9)))
    assert [each.metric for each in found.findings] == ([change] if change else [])
    assert found.gate == gate


def test_the_suite_decides_whether_vanished_and_added_tests_fail_the_gate():
    def gate(change, policy):
        return with_changed_tests(PASSING, "tests", {change: ["a"]}, policy).gate

    added, vanished = changes_between(NamedTests(("a",)), NamedTests(failed=("b",)))
    lenient = Policy(overrides=(Override(metric="added-failing", judge=False),), gate=Gate())
    strict = Policy(gate=Gate(fail_removed=True))
    assert (gate(vanished, lenient), gate(added, lenient)) == ("passed", "passed")
    assert (gate(vanished, strict), gate(added, strict)) == ("failed", "failed")


def test_a_name_is_a_rerun_only_if_the_suite_says_so():
    reports = junit(failed=["a", "b"]), junit(passed=["a"])
    apart, reruns = (merge_results([read(e, repeats=on) for e in reports]) for on in (False, True))
    assert apart.tests == NamedTests(("Case::a",), ("Case::a", "Case::b"))
    assert reruns.tests == NamedTests(("Case::a",), ("Case::b",))
    assert reruns.measurements[0].value == 50


def test_long_and_odd_names_stay_short_and_apart():
    names = [f"{'x' * 400}{n}{'x' * 400}" for n in range(2)] + ["a\nb", "a\tb", "a b"]
    found = read(junit(passed=names)).tests.passed
    assert len(set(found)) == len(names)
    assert all(len(each) <= 300 and each.isprintable() for each in found)


def test_a_pattern_matches_a_whole_name_with_or_without_its_class():
    names = ["A::test_x[1]", "A::test_x1", "B::test_y", "B::test_yy", "C::test_z"]
    assert matching(["test_x[*]", "B::test_y", "C::*"], names) == set(names[::2])


def test_a_flood_of_failures_is_counted_whole_and_listed_in_part():
    names = tuple(f"@all `{n:04}`" for n in range(MAX_NAMES + 5))
    changes = changes_between(NamedTests(names), NamedTests(failed=names))
    [row] = with_changed_tests(PASSING, "tests", changes, Policy()).findings
    assert (row.head, len(row.tests)) == (MAX_NAMES + 5, MAX_NAMES)
    assert changed_tests([row], 30, "the run") == [
        "**1,005 tests newly failing:**",
        "- `` @all `0000` ``\n- 1,004 left out to fit; see the run.",
    ]
