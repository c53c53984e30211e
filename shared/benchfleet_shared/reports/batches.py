"""What the reports of bisections and backfills say, in plain text with names in backticks."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchfleet_shared.model.verdicts import JUDGED, Comparison, Finding, Verdict
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2

_MAX_ROWS_OF_A_STEP = 2


class Answer(NamedTuple):
    """One place in the history, and the rows that changed there."""

    origin: pb.Origin
    findings: list[Finding]
    explanations: list[jobs_pb2.Explanation]

    @property
    def sentence(self) -> str:
        origin = self.origin
        before, after, count = origin.before[:10], origin.after[:10], len(origin.commits)
        merged = f", which {origin.merge[:10]} merged" if origin.merge else ""
        match origin.kind:
            case pb.ORIGIN_KIND_CULPRIT:
                return f"The change came with {after}{merged}."
            case pb.ORIGIN_KIND_RANGE:
                return (
                    f"The change came with one of the {count:,} commits in {before}..{after}"
                    f"{merged}. All but the last could not be built or run."
                )
            case pb.ORIGIN_KIND_DRIFT:
                return (
                    f"The change is a gradual drift over the {count:,} commits in {before}..{after}"
                    f"{merged}. No single commit holds much of it."
                )
        return (
            f"The change lies in {before}..{after}{merged}, but no commit there was confirmed: the "
            "steps were too noisy, failed or ran out. Bisect that range, with a larger --budget."
        )


def answers(batch: pb.Batch) -> list[Answer]:
    """A bisection's findings by their place, the largest change first."""
    explained = {run.id: run.jobs[0].explanations for run in batch.runs}
    found: dict[tuple[int, str, str], Answer] = {}
    for each in batch.bisection.origins:
        answer = found.setdefault((each.kind, each.before, each.after), Answer(each, [], []))
        answer.findings.append(from_message(each.finding, Finding))
        row = each.finding.name, each.finding.metric
        answer.explanations.extend(
            e for e in explained[each.run_id] if (e.benchmark, e.metric) == row
        )
    return list(found.values())


def regressing_culprits(bisection: pb.Bisection) -> list[str]:
    """The commits that are confirmed to have made something worse."""
    culprits = (each for each in bisection.origins if each.kind == pb.ORIGIN_KIND_CULPRIT)
    found = ((each.after, from_message(each.finding, Finding)) for each in culprits)
    return list(dict.fromkeys(sha for sha, row in found if row.verdict == Verdict.REGRESSED))


def has_answer(batch: pb.Batch) -> bool:
    """Whether it ran to its end, and for a bisection, whether that settled anything."""
    if batch.state != pb.STATE_SUCCEEDED or batch.HasField("backfill"):
        return batch.state == pb.STATE_SUCCEEDED
    ends = from_message(batch.runs[0].jobs[0].comparison, Comparison).findings
    judged = sum(each.verdict in JUDGED for each in ends)
    return len(batch.bisection.inconclusive) < judged and not _is_undecided(batch.bisection)


def _is_undecided(bisection: pb.Bisection) -> bool:
    return any(each.kind == pb.ORIGIN_KIND_UNDECIDED for each in bisection.origins)


def headline(batch: pb.Batch) -> str:
    if batch.HasField("backfill"):
        return _backfill_headline(batch)
    bisection = batch.bisection
    commits = plural(bisection.commits, "commit")
    if batch.state == pb.STATE_RUNNING:
        return f"Searching {commits}, at step {len(batch.runs)}."
    if batch.state == pb.STATE_CANCELLED:
        return "Cancelled."
    if batch.state != pb.STATE_SUCCEEDED:
        return "Could not compare the ends."
    places = [each.origin for each in answers(batch)]
    if not places:
        certain = "was proven" if bisection.inconclusive else "lies"
        return f"No change {certain} between the ends, so no commit is named."
    if _is_undecided(bisection):
        return f"Could not locate every change among {commits}."
    words = {pb.ORIGIN_KIND_CULPRIT: "culprit", pb.ORIGIN_KIND_RANGE: "range"}
    counts = Counter(words.get(each.kind, "gradual drift") for each in places)
    return f"Found {' and '.join(plural(n, word) for word, n in counts.items())} among {commits}."


def _backfill_headline(batch: pb.Batch) -> str:
    states = Counter(each.state for each in batch.runs)
    failed = states[pb.STATE_FAILED] + states[pb.STATE_TIMED_OUT]
    before = batch.backfill.already_measured
    sentences = [
        "Cancelled." if batch.state == pb.STATE_CANCELLED else "",
        f"Measured {states[pb.STATE_SUCCEEDED]:,} of {plural(len(batch.runs), 'commit')}."
        if batch.runs
        else "There is nothing to measure.",
        f"{failed:,} could not be built or run; `from-head` gives old commits today's benchmarks."
        if failed
        else "",
        f"Skipped {plural(before, 'commit')} that had been measured before." if before else "",
    ]
    return " ".join(filter(None, sentences))


def remarks(batch: pb.Batch) -> list[str]:
    """What a bisection had to leave out."""
    bisection, sentences = batch.bisection, []
    if skipped := [each[:10] for each in bisection.skipped]:
        sentences.append(
            f"Skipped {phrases.list_in_brief(skipped)}, which could not be built or run."
        )
    if rows := [f"`{phrases.row_label(from_message(e, Finding))}`" for e in bisection.inconclusive]:
        sentences.append(
            f"Between the ends, {phrases.list_in_brief(rows)} stayed inconclusive, and so "
            f"{'was' if len(rows) == 1 else 'were'} not searched; a larger --budget would help."
        )
    if names := [f"`{each}`" for each in bisection.unsearched]:
        sentences.append(
            f"Much smaller changes of {phrases.list_in_brief(names)} were not searched for; choose "
            "a benchmark with --bench to find them."
        )
    return sentences


def describe_ends(batch: pb.Batch) -> str:
    good, bad = map(phrases.describe_commit, (batch.bisection.good, batch.bisection.bad))
    return f"From {good} to {bad}, in {plural(len(batch.runs), 'step')}."


def step_result(run: pb.Run) -> str:
    """What one run of a batch has shown. It is empty until the run has ended."""
    if run.state == pb.STATE_CANCELLED:
        return "Cancelled."
    if failure := next((job.failure for job in run.jobs if job.HasField("failure")), None):
        if failure.bad_input and run.HasField("base"):
            return f"{run.head.sha[:10]} lacks the benchmarks."
        commit = run.base if failure.side == samples_pb2.SIDE_BASE else run.head
        return f"{commit.sha[:10]} failed: {failure.message.partition('; ')[0]}."
    findings = from_message(run.jobs[0].comparison, Comparison).findings
    judged = [each for each in findings if each.verdict in JUDGED]
    return _describe_rows(sorted(judged, key=lambda each: -abs(each.log_cost(each.change or 0))))


def _describe_rows(findings: Sequence[Finding]) -> str:
    parts = []
    for each in findings[:_MAX_ROWS_OF_A_STEP]:
        shown = phrases.format_finding(each)
        interval = f" ({shown.interval.removesuffix(' *')})" if shown.interval else ""
        parts.append(f"`{phrases.row_label(each)}` {shown.change}{interval}")
    if more := len(findings) - len(parts):
        parts.append(f"and {plural(more, 'more row')}")
    return f"{', '.join(parts)}." if parts else ""
