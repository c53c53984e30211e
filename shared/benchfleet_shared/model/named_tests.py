"""The tests of one side by name, their counts, and the patterns that ignore some."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from benchfleet_shared.model.rules import wildcards

TESTS = "tests"
"""The benchmark under which tests are counted."""
PASS_RATE = "pass-rate"
SEPARATOR = "::"
"""What stands between a test's class and its own name."""


class NamedTests(NamedTuple):
    """The names of the tests with each outcome, once for each time that a test was reported."""

    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()

    @classmethod
    def joined(cls, parts: Sequence["NamedTests"]) -> "NamedTests":
        by_outcome = zip(*parts, strict=True)
        return cls(*(tuple(name for part in each for name in part) for each in by_outcome))

    def names(self) -> Iterator[str]:
        return (name for outcome in self for name in outcome)

    def counts(self) -> dict[str, int]:
        return {outcome: len(names) for outcome, names in self._asdict().items()}

    def without(self, names: Collection[str]) -> "NamedTests":
        return NamedTests(*(tuple(e for e in outcome if e not in names) for outcome in self))

    def with_reruns_merged(self) -> "NamedTests":
        """The tests with each name once. One that passed in any of its runs has passed."""
        passed = set(self.passed)
        failed = set(self.failed) - passed
        skipped = set(self.skipped) - passed - failed
        return NamedTests(*(tuple(sorted(names)) for names in (passed, failed, skipped)))


def benchmark_of_tests(aliases: Mapping[str, str]) -> str:
    return aliases.get(TESTS, TESTS)


def metrics_of(counts: Mapping[str, float]) -> dict[str, float]:
    """The pass rate, and then the count of each outcome. Empty if there is no test."""
    if not (total := sum(counts.values())):
        return {}
    rate = 100 * counts["passed"] / total
    return {PASS_RATE: rate} | {outcome: counts[outcome] for outcome in NamedTests._fields}


def matching(patterns: Sequence[str], names: Iterable[str]) -> set[str]:
    """The names that a pattern matches, either whole or without their class."""
    if not patterns:
        return set()
    matches = re.compile("|".join(wildcards(each).pattern for each in patterns)).match
    return {name for name in names if matches(name) or matches(name.split(SEPARATOR, 1)[-1])}
