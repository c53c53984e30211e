"""Events on the repository's own branches: a push, a merge group, another workflow's success."""

import dataclasses
from collections.abc import Callable, Sequence
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.context import Effect, EventContext, PlannedTrigger
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import (
    BranchPushed,
    ForgeEvent,
    MergeGroupCreated,
    MergeGroupRemoved,
    WorkflowSucceeded,
)
from benchfleet_coordinator.forges.pull_requests import known_pull
from benchfleet_coordinator.forges.suites import combine
from benchfleet_coordinator.git import dependabot
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.scheduling.submission import parent_of
from benchfleet_coordinator.store import lifecycle, outbox, repositories, series, triggered
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_coordinator.store.tables.triggers import TriggerCause
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.model import Suite

_SuiteChoices = dict[str, RunRequest | str]
"""For each suite, the run that an event calls for, or why there is none."""


async def on_push(context: EventContext, event: BranchPushed) -> Effect:
    """Start the suites with a push trigger, against the commit that was measured last."""
    branch = event.branch
    measured = await context.database.read(series.measured_commits, context.repository.id, branch)

    def choose(git: GitRepository) -> _SuiteChoices:
        if not git.has(event.after):
            raise IgnoredError("the pushed commit is gone")
        head = ResolvedRef(event.after, branch)
        default = _default_branch(event, git)
        # On the default branch, it has only carried out a maintainer's request to merge.
        by_dependabot = event.sender == dependabot.LOGIN and branch != default
        # After a forced push, what the branch held before says nothing of this change.
        if event.before and git.is_ancestor(event.before, head.sha):
            before: ResolvedRef | None = ResolvedRef(event.before, "before the push")
        else:
            before = parent_of(head.sha, git)
        try:
            suites = git.suites_at(head.sha)
        except InputError as error:
            if branch == default:
                raise
            raise IgnoredError(str(error)) from error  # Its pull request will say so.
        choices: _SuiteChoices = {}
        for name, suite in suites.items():
            changed = git.changed_paths(before.sha if before else None, head.sha)
            trigger = suite.triggers.push
            reason = (
                trigger.skip_reason(branch, default, changed) if trigger else _no_trigger("push")
            )
            base = _last_measured(measured.get(name, []), head.sha, git) or before
            request = _on_branch(name, suite, head, base, event.sender)
            choices[name] = reason or dataclasses.replace(request, by_dependabot=by_dependabot)
        return choices

    start_runs = await _start_chosen(
        context, TriggerCause.PUSH, f"{branch}:{event.after}", event.after, choose
    )

    def apply(session: Session, now: datetime) -> str:
        repository = session.get_one(Repository, context.repository.id)
        repositories.request_scan(session, repository)
        # Otherwise a poll would join this push with the next, and judge their paths together.
        if (tips := repository.polled_tips) is not None and tips.get(branch) == event.before:
            repository.polled_tips = tips | {branch: event.after}
        return start_runs(session, now)

    return apply


def _last_measured(
    newest_first: Sequence[str], head: str, git: GitRepository
) -> ResolvedRef | None:
    """The newest measured ancestor, so that a skipped or failed commit's change still counts."""
    earlier = (sha for sha in newest_first if sha != head and git.is_ancestor(sha, head))
    return next((ResolvedRef(sha, "last measured") for sha in earlier), None)


def _on_branch(
    name: str, suite: Suite, head: ResolvedRef, base: ResolvedRef | None, by: str
) -> RunRequest:
    return RunRequest(name, suite, head, base, by, priority=Priority.BRANCH, branch=head.ref)


async def on_merge_group(context: EventContext, event: MergeGroupCreated) -> Effect:
    """Start the suites with a merge-queue trigger."""
    pull = await known_pull(context, event.pull_number) if event.pull_number else None

    def choose(git: GitRepository) -> _SuiteChoices:
        if not git.has(event.head_sha):
            raise UnavailableError(f"commit {event.head_sha[:10]} cannot be fetched yet")
        branch = event.base_branch
        default = _default_branch(event, git)
        head = ResolvedRef(event.head_sha, "merge queue")
        base = ResolvedRef(event.base_sha, branch)
        # The group is not merged yet, so as for a pull request the rules are the branch's.
        rules = git.suites_at(git.resolve(branch), f"{SUITE_FILE} on {branch}")
        # A squashed or rebased commit does not have the pull request's head as an ancestor.
        merges = (pull.head_sha,) if pull else ()
        choices: _SuiteChoices = {}
        for name, suite in combine(rules, git.suites_at(head.sha), trusted=True).items():
            changed = git.changed_paths(base.sha, head.sha)
            trigger = suite.triggers.merge_queue
            reason = (
                trigger.skip_reason(branch, default, changed)
                if trigger
                else _no_trigger("merge-queue")
            )
            # Every group in the queue needs its answer.
            uncancelled = suite.model_copy(update={"concurrency": None})
            request = RunRequest(name, uncancelled, head, base, event.sender, merges=merges)
            choices[name] = reason or request
        return choices

    return await _start_chosen(
        context, TriggerCause.MERGE_QUEUE, event.head_sha, event.head_sha, choose
    )


def on_merge_group_removed(context: EventContext, event: MergeGroupRemoved) -> Effect:
    """Cancel the merge group's unfinished runs."""

    def apply(session: Session, now: datetime) -> str:
        key = f"{TriggerCause.MERGE_QUEUE}:{event.head_sha}"
        found = triggered.of_key(session, context.repository.id, key)
        unfinished = [run for run, _ in found if not run.state.is_final]
        for run in unfinished:
            lifecycle.cancel(session, run, "the merge queue", now)
        cancelled = "; ".join(f"cancelled run {run.id}" for run in unfinished)
        return cancelled or "nothing: no run to cancel"

    return apply


async def on_workflow(context: EventContext, event: WorkflowSucceeded) -> Effect:
    """Start the suites that follow this workflow, on the default branch."""
    if event.is_fork:
        raise IgnoredError("the workflow ran for a fork")
    if event.public_cause:
        raise IgnoredError(
            f"anybody can write the title of a workflow run for {event.public_cause}"
        )

    def choose(git: GitRepository) -> _SuiteChoices:
        if not (git.has(event.head_sha) and git.is_on_a_branch(event.head_sha)):
            raise IgnoredError("the workflow ran for a commit that is on none of our branches")
        default = _default_branch(event, git)
        head = ResolvedRef(git.resolve(default), default)
        choices: _SuiteChoices = {}
        for name, suite in git.suites_at(head.sha).items():
            trigger = suite.triggers.workflow
            if not (trigger and trigger.name in (event.run_name, event.workflow_name)):
                choices[name] = f"it does not follow {event.workflow_name or event.run_name!r}"
            elif (inputs := trigger.inputs_from(event.title)) is None:
                choices[name] = "the run's title does not match `title`"
            else:
                request = _on_branch(name, suite, head, None, event.sender)
                choices[name] = dataclasses.replace(request, inputs=inputs)
        return choices

    return await _start_chosen(context, TriggerCause.WORKFLOW, event.key, None, choose)


async def _start_chosen(
    context: EventContext,
    cause: TriggerCause,
    key: str,
    sha: str | None,
    choose: Callable[[GitRepository], _SuiteChoices],
) -> Effect:
    """Start the runs that `choose` returns. A broken suite file is reported on commit `sha`."""

    def plan_chosen(git: GitRepository) -> tuple[list[PlannedTrigger], list[str]]:
        found = []
        skipped = []
        for name, choice in choose(git).items():
            if isinstance(choice, str):
                skipped.append(f"{name}: skipped, as {choice}")
            else:
                planned = plan_run(_with_inputs(choice), context.repository, git, now())
                found.append(PlannedTrigger(planned, choice.suite, cause))
        return found, skipped

    problem = None
    try:
        found, skipped = await context.mirrors.read(context.repository, plan_chosen)
    except InputError as error:
        problem = str(error)
        found = []
        skipped = [problem]

    def apply(session: Session, now: datetime) -> str:
        if problem and sha:
            outbox.enqueue(session, context.repository.id, OutboxKind.PROBLEM, sha, now, problem)
        started = [each.enqueue_once(session, f"{cause}:{key}", now) for each in found]
        return "; ".join(started + skipped) or f"nothing: there is no {SUITE_FILE}"

    return apply


def _with_inputs(request: RunRequest) -> RunRequest:
    """Check the declared inputs and add their defaults. A title may give undeclared ones too."""
    declared = {k: v for k, v in request.inputs.items() if k in request.suite.inputs}
    return dataclasses.replace(
        request, inputs={**request.inputs, **resolve_inputs(request.suite, declared)}
    )


def _default_branch(event: ForgeEvent, git: GitRepository) -> str:
    return event.repository.default_branch or git.default_branch() or "main"


def _no_trigger(trigger: str) -> str:
    return f"it has no {trigger} trigger"
