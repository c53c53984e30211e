"""Compares a job's tests by name, with base's or with those of its cell's previous point."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchfleet_coordinator.history.recording import FinishedJob, PreviousPoint
from benchfleet_coordinator.store.named_tests import EarlierTests
from benchfleet_shared.model.named_tests import (
    NamedTests,
    benchmark_of_tests,
    matching,
    metrics_of,
)
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.model.verdicts import ChangeOfTest, Comparison
from benchfleet_shared.reports.phrases import list_in_brief
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.stats.changed_tests import changes_between, with_changed_tests
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import agent_pb2


@dataclass(frozen=True)
class ComparedTests:
    """A job's tests without the ignored ones. A side is None if its names are not known."""

    benchmark: str
    base: NamedTests | None = None
    head: NamedTests | None = None
    caveats: list[str] = field(default_factory=list)
    all_rows: bool = False
    """Add a row for each kind of change that did not occur, too. A bisection needs that answer."""

    def added_to(self, comparison: Comparison, policy: Policy) -> Comparison:
        if not (self.base and self.head):
            return comparison
        changes = changes_between(self.base, self.head)
        if self.all_rows:
            changes = {each: changes.get(each, []) for each in ChangeOfTest}
        return with_changed_tests(comparison, self.benchmark, changes, policy)


def take_tests(outcome: agent_pb2.Outcome) -> tuple[NamedTests | None, NamedTests | None]:
    """Base's and head's tests. They are removed from the outcome, which every listing reads."""
    base, head = (from_message(e, NamedTests) for e in (outcome.base_tests, outcome.head_tests))
    outcome.ClearField("base_tests")
    outcome.ClearField("head_tests")
    return base if any(base) else None, head if any(head) else None


def compared_tests(
    finished: FinishedJob,
    base: NamedTests | None,
    head: NamedTests | None,
    previous: PreviousPoint | None,
    earlier: EarlierTests | None,
) -> tuple[PreviousPoint | None, ComparedTests]:
    """Apply today's patterns to both sides' tests, and to the previous point's counts."""
    plan, in_batch = finished.job.plan, bool(finished.run.batch_id)
    benchmark, patterns = benchmark_of_tests(plan.aliases), plan.policy.ignored_tests
    if not head:
        caveats = ["`ignore-tests` has no effect, as no JUnit report names a test."]
        return previous, ComparedTests(benchmark, caveats=caveats if patterns else [])
    if earlier and not base:
        base = earlier.tests.unpacked()
    ignored = matching(patterns, {*head.names(), *(base.names() if base else ())})
    caveats = _describe_ignored(patterns, ignored, head)
    base = base and base.without(ignored)
    if previous and earlier and base:
        previous = _recounted(previous, benchmark, base)
        if earlier.measured_at != previous.measured_at:
            caveats.append(
                f"The previous point names no tests, so they are compared with those measured at "
                f"{earlier.sha[:10]} on {earlier.measured_at:%Y-%m-%d}."
            )
    elif previous and ignored:
        previous = _recounted(previous, benchmark, NamedTests())
        caveats.append(
            "The previous point names no tests, and may count ignored ones, so tests are not "
            "compared this time."
        )
    elif previous:
        caveats.append("The previous point names no tests, so only their counts are compared.")
    if previous and not previous.samples:
        previous = None
    return previous, ComparedTests(benchmark, base, head.without(ignored), caveats, in_batch)


def _recounted(previous: PreviousPoint, benchmark: str, tests: NamedTests) -> PreviousPoint:
    """The point with the counts of these tests, since it was counted under its own patterns."""
    values = metrics_of(tests.counts())

    def recount(samples: Sequence[Sample]) -> list[Sample]:
        return [
            each._replace(value=values.get(each.metric, each.value))
            if each.benchmark == benchmark
            else each
            for each in samples
            if values or each.benchmark != benchmark
        ]

    return replace(previous, samples=recount(previous.samples), earlier=recount(previous.earlier))


def _describe_ignored(patterns: Sequence[str], ignored: set[str], head: NamedTests) -> list[str]:
    sentences = []
    if ignored:
        failing = [f"`{name}`" for name in sorted(ignored.intersection(head.failed))]
        which = f"; of those, {list_in_brief(failing)} failed" if failing else ""
        sentences.append(f"`ignore-tests` leaves out {plural(len(ignored), 'test')}{which}.")
    if idle := [f"`{each}`" for each in patterns if not matching([each], ignored)]:
        sentences.append(
            f"In `ignore-tests`, no test matches {list_in_brief(idle)}; "
            f"names look like `{min(head.names())}`."
        )
    return sentences
