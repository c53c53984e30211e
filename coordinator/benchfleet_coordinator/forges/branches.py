"""Events on the repository's own branches: a push, a merge group, another workflow's success."""

import dataclasses
from collections.abc import Callable, Sequence
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.context import Context, Effect, IgnoredError, Launch
from benchfleet_coordinator.forges.github.payloads import (
    MergeGroupEvent,
    PushEvent,
    WorkflowRunEvent,
)
from benchfleet_coordinator.forges.suites import combine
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

Choices = dict[str, RunRequest | str]
"""For each suite, the run that an event calls for, or why there is none."""


async def on_push(context: Context, event: PushEvent) -> Effect:
    branch = event.branch
    if branch is None or event.deleted:
        raise IgnoredError("it deleted a branch" if branch else "it pushed a tag")
    measured = await context.database.read(series.measured_commits, context.repository.id, branch)

    def choose(history: GitRepository) -> Choices:
        if not history.has(event.after):
            raise IgnoredError("the pushed commit is gone")
        head, default = ResolvedRef(event.after, branch), _default_branch(event, history)
        # After a forced push, what the branch held before says nothing of this change.
        continues = history.is_ancestor(event.before, head.sha)
        before = (
            ResolvedRef(event.before, "before the push")
            if continues
            else parent_of(head.sha, history)
        )
        try:
            suites = history.suites_at(head.sha)
        except InputError as error:
            if branch == default:
                raise
            raise IgnoredError(str(error)) from error  # Its pull request will say so.
        choices: Choices = {}
        for name, suite in suites.items():
            changed = history.changed_paths(before.sha if before else None, head.sha)
            trigger = suite.triggers.push
            objection = trigger.skip_reason(branch, default, changed) if trigger else _none("push")
            base = _last_measured(measured.get(name, []), head.sha, history) or before
            choices[name] = objection or _on_branch(name, suite, head, base, event.sender.login)
        return choices

    launch = await _launching(
        context, TriggerCause.PUSH, f"{branch}:{event.after}", event.after, choose
    )

    def apply(session: Session, now: datetime) -> str:
        repositories.request_scan(session, session.get_one(Repository, context.repository.id))
        return launch(session, now)

    return apply


def _last_measured(
    newest_first: Sequence[str], head: str, history: GitRepository
) -> ResolvedRef | None:
    """So that the change of a commit that was skipped, or failed, is not lost from view."""
    earlier = (sha for sha in newest_first if sha != head and history.is_ancestor(sha, head))
    return next((ResolvedRef(sha, "last measured") for sha in earlier), None)


def _on_branch(
    name: str, suite: Suite, head: ResolvedRef, base: ResolvedRef | None, by: str
) -> RunRequest:
    return RunRequest(name, suite, head, base, by, priority=Priority.BRANCH, branch=head.ref)


async def on_merge_group(context: Context, event: MergeGroupEvent) -> Effect:
    if event.action == "destroyed":
        return lambda session, now: _cancel(session, context, event.head_sha, now)

    def choose(history: GitRepository) -> Choices:
        if not history.has(event.head_sha):
            raise UnavailableError(f"commit {event.head_sha[:10]} cannot be fetched yet")
        branch, default = event.base_branch, _default_branch(event, history)
        head, base = ResolvedRef(event.head_sha, "merge queue"), ResolvedRef(event.base_sha, branch)
        # The group is not merged yet, so as for a pull request the rules are the branch's.
        rules = history.suites_at(history.resolve(branch), f"{SUITE_FILE} on {branch}")
        choices: Choices = {}
        for name, suite in combine(rules, history.suites_at(head.sha), trusted=True).items():
            changed, trigger = history.changed_paths(base.sha, head.sha), suite.triggers.merge_queue
            objection = (
                trigger.skip_reason(branch, default, changed) if trigger else _none("merge-queue")
            )
            # Every group in the queue needs its answer.
            uncancelled = suite.model_copy(update={"concurrency": None})
            choices[name] = objection or RunRequest(
                name, uncancelled, head, base, event.sender.login
            )
        return choices

    return await _launching(
        context, TriggerCause.MERGE_QUEUE, event.head_sha, event.head_sha, choose
    )


async def on_workflow_run(context: Context, event: WorkflowRunEvent) -> Effect:
    if event.action != "completed" or event.conclusion != "success":
        raise IgnoredError("the workflow run is not a success")
    if event.is_fork:
        raise IgnoredError("the workflow ran for a fork")

    if event.event.startswith(("issue", "discussion", "pull_request_")):
        raise IgnoredError(f"anybody can write the title of a workflow run for {event.event}")

    def choose(history: GitRepository) -> Choices:
        if not (history.has(event.head_sha) and history.is_on_a_branch(event.head_sha)):
            raise IgnoredError("the workflow ran for a commit that is on none of our branches")
        default = _default_branch(event, history)
        head = ResolvedRef(history.resolve(default), default)
        choices: Choices = {}
        for name, suite in history.suites_at(head.sha).items():
            trigger = suite.triggers.workflow
            if not (trigger and trigger.name in (event.name, event.workflow_name)):
                choices[name] = f"it does not follow {event.workflow_name or event.name!r}"
            elif (inputs := trigger.inputs_from(event.display_title)) is None:
                choices[name] = "the run's title does not match `title`"
            else:
                wanted = _on_branch(name, suite, head, None, event.sender.login)
                choices[name] = dataclasses.replace(wanted, inputs=inputs)
        return choices

    return await _launching(
        context, TriggerCause.WORKFLOW, f"{event.id}:{event.attempt}", None, choose
    )


async def _launching(
    context: Context,
    cause: TriggerCause,
    key: str,
    sha: str | None,
    choose: Callable[[GitRepository], Choices],
) -> Effect:
    """A broken suite file is reported on `sha`, where a check is awaited."""

    def launches(history: GitRepository) -> tuple[list[Launch], list[str]]:
        found, skipped = [], []
        for name, choice in choose(history).items():
            if isinstance(choice, str):
                skipped.append(f"{name}: skipped, as {choice}")
            else:
                drafted = plan_run(_with_inputs(choice), context.repository, history, now())
                found.append(Launch(drafted, choice.suite, cause))
        return found, skipped

    problem = None
    try:
        found, skipped = await context.mirrors.read(context.repository, launches)
    except InputError as error:
        found, skipped, problem = [], [str(error)], str(error)

    def apply(session: Session, now: datetime) -> str:
        if problem and sha:
            outbox.enqueue(session, context.repository.id, OutboxKind.PROBLEM, sha, now, problem)
        started = [launch.enqueue_once(session, f"{cause}:{key}", now) for launch in found]
        return "; ".join(started + skipped) or f"nothing: there is no {SUITE_FILE}"

    return apply


def _with_inputs(wanted: RunRequest) -> RunRequest:
    """A title's groups need no declaring; those that are declared must fit their rules."""
    declared = {k: v for k, v in wanted.inputs.items() if k in wanted.suite.inputs}
    return dataclasses.replace(
        wanted, inputs={**wanted.inputs, **resolve_inputs(wanted.suite, declared)}
    )


def _cancel(session: Session, context: Context, sha: str, now: datetime) -> str:
    found = triggered.of_key(session, context.repository.id, f"{TriggerCause.MERGE_QUEUE}:{sha}")
    unfinished = [run for run, _ in found if not run.state.is_final]
    for run in unfinished:
        lifecycle.cancel(session, run, "the merge queue", now)
    return "; ".join(f"cancelled run {run.id}" for run in unfinished) or "nothing: no run to cancel"


def _default_branch(
    event: PushEvent | MergeGroupEvent | WorkflowRunEvent, history: GitRepository
) -> str:
    return event.repository.default_branch or history.default_branch() or "main"


def _none(trigger: str) -> str:
    return f"it has no {trigger} trigger"
