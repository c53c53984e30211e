"""Plans a backfill: runs that give a branch's past commits a place in its history."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import PlannedRun, ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.scheduling.submission import branch_of
from benchfleet_coordinator.store import batches
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.history import HistoryEntry
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.limits import DEFAULT_BACKFILL_POINTS, MAX_BACKFILL_POINTS, SUITE_FILE
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.states import State
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.v1 import control_pb2 as pb


@dataclass(frozen=True)
class BackfillRequest:
    """A request for a backfill, with its refs not yet resolved."""

    repository: str
    range: str = ""
    """`OLD..NEW`, or a ref for all of its history. Empty for the default branch."""
    points: int = DEFAULT_BACKFILL_POINTS
    suite: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PlannedBackfill:
    """The rows of a backfill, not yet stored. Its runs are in the order in which to measure."""

    batch: Batch
    runs: Sequence[PlannedRun]

    def start(self, session: Session, now: datetime) -> Batch:
        first = self.runs[0].run
        measured = _measured(session, first, [each.run.head_sha for each in self.runs])
        wanted = [each for each in self.runs if each.run.head_sha not in measured]
        self.batch.backfill = pb.Backfill(branch=first.branch or "", already_measured=len(measured))
        session.add(self.batch)
        for index, each in enumerate(wanted):
            each.run.batch_id = self.batch.id
            # A queue is served in the order of these times.
            each.enqueue(session, now + timedelta(microseconds=index))
        if not wanted:
            batches.finish(session, self.batch, State.SUCCEEDED, now)
        return self.batch


def plan_backfill(
    request: BackfillRequest,
    submitted_by: str,
    repository: Repository,
    git: GitRepository,
    now: datetime,
) -> PlannedBackfill:
    if not 0 < request.points <= MAX_BACKFILL_POINTS:
        raise InputError(f"a backfill has 1 to {MAX_BACKFILL_POINTS} points; change --points")
    branch, commits = _resolve(request.range, git)
    tip = git.resolve(branch)
    if (source := git.suite_file(tip)) is None:
        raise NotFoundError(
            f"{branch} has no {SUITE_FILE}; write one with `benchctl init`, and push it"
        )
    name, suite = choose_suite(load_suite_file(source), request.suite)
    inputs = resolve_inputs(suite, request.inputs)
    # Another mode needs two sides, and without it the points would be in a series of their own.
    needs_a_pair = suite.measure.mode != Mode.INTERLEAVED

    def plan(sha: str) -> PlannedRun:
        head = ResolvedRef(sha)
        one = RunRequest(
            suite_name=name,
            suite=_for_points(suite),
            head=head,
            base=head if needs_a_pair else None,
            submitted_by=submitted_by,
            inputs=inputs,
            priority=Priority.BACKFILL,
            branch=branch,
            files_commit=tip,
        )
        return plan_run(one, repository, git, now)

    batch = Batch(
        repository_id=repository.id, suite=name, submitted_by=submitted_by, created_at=now
    )
    chosen = coarse_first(evenly_spaced(commits, request.points))
    return PlannedBackfill(batch, [plan(sha) for sha in chosen])


def evenly_spaced(commits: Sequence[str], count: int) -> list[str]:
    """Up to `count` of the commits, with the last and, if there is room, the first."""
    last, gaps = len(commits) - 1, min(count, len(commits)) - 1
    return [commits[last - round(n * last / max(gaps, 1))] for n in range(gaps, -1, -1)]


def coarse_first(commits: Sequence[str]) -> list[str]:
    """The newest, the oldest, and then the middle of each gap, so that any start is a sketch."""
    order = list(dict.fromkeys([commits[-1], commits[0]]))
    gaps = deque([(0, len(commits) - 1)])
    while gaps:
        low, high = gaps.popleft()
        if (middle := (low + high) // 2) > low:
            order.append(commits[middle])
            gaps += [(middle, high), (low, middle)]
    return order


def _resolve(text: str, git: GitRepository) -> tuple[str, list[str]]:
    """The branch that a range is on, and its commits, oldest first."""
    old, dots, new = text.rpartition("..")
    if old.endswith("."):
        raise InputError(f"{text!r} has three dots; write the range as OLD..NEW")
    if not (new := new or git.default_branch() or ""):
        raise InputError("the repository has no default branch; name a branch as the range")
    head = git.resolve(new)
    if (branch := branch_of(new, head, git)) is None:
        raise InputError(f"{new} is not on the default branch; end the range with a branch's name")
    if not (commits := git.first_parents(head, git.resolve(old) if dots and old else None)):
        raise InputError(f"{text} holds no commit; put the older commit first, as in OLD..NEW")
    return branch, commits


def _for_points(suite: Suite) -> Suite:
    """The suite without all that has no use for a past commit, with just the rounds for a point."""
    rounds = min(suite.measure.min_rounds or Policy.min_rounds, suite.measure.max_rounds or 10_000)
    measure = suite.measure.model_copy(update={"min_rounds": rounds, "max_rounds": rounds})
    unwanted = {"gate": False, "concurrency": None, "collect": None, "publish": ()}
    return suite.model_copy(update={**unwanted, "profile": "false", "measure": measure})


def _measured(session: Session, like: Run, commits: Collection[str]) -> set[str]:
    """Those of the commits that have, or will have, points from a run like this one."""
    has_points = select(HistoryEntry.id).where(HistoryEntry.run_id == Run.id).exists()
    query = select(Run).where(
        Run.repository_id == like.repository_id,
        Run.branch == like.branch,
        Run.suite == like.suite,
        col(Run.head_sha).in_(commits),
        or_(has_points, col(Run.finished_at).is_(None)),
    )
    return {each.head_sha for each in session.exec(query) if each.departures == like.departures}
