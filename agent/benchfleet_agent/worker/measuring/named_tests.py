"""Leaves ignored tests out of the counts, and keeps each side's tests for the coordinator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_shared.model.limits import MAX_ROUND_BYTES
from benchfleet_shared.model.named_tests import TESTS, NamedTests, matching, metrics_of
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import Results
from benchfleet_shared.rpc.convert import to_message
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import agent_pb2, samples_pb2


def without_ignored_tests(results: Results, patterns: Sequence[str]) -> Results:
    """Count the tests again. All names stay, since a later run may have other patterns."""
    if not (results.tests and (ignored := matching(patterns, results.tests.names()))):
        return results
    if not (values := metrics_of(results.tests.without(ignored).counts())):
        raise JobFailedError("`ignore-tests` matches every test; use narrower patterns")
    measurements = tuple(
        each._replace(value=values[each.metric])
        if each.name == TESTS and each.metric in values
        else each
        for each in results.measurements
    )
    return replace(results, measurements=measurements)


def report_tests(
    tests: Mapping[Side, NamedTests], outcome: agent_pb2.Outcome, reporter: Reporter
) -> None:
    """Put the tests into the outcome, unless the coordinator would refuse it for its size."""
    messages = {side: to_message(each, samples_pb2.NamedTests) for side, each in tests.items()}
    if sum(each.ByteSize() for each in messages.values()) > MAX_ROUND_BYTES:
        reporter.caveat(
            f"The tests' names are over {format_value(MAX_ROUND_BYTES, 'bytes')}, so only their "
            "counts are compared; split the suite with `matrix`."
        )
        return
    for side, message in messages.items():
        (outcome.head_tests if side == Side.HEAD else outcome.base_tests).CopyFrom(message)
