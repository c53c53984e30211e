"""Commands given in a pull request's comments."""

import dataclasses
from collections.abc import Callable, Set
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges import commands, markers
from benchfleet_coordinator.forges.context import Context, Effect, IgnoredError, Launch, describe
from benchfleet_coordinator.forges.github.payloads import Comment, IssueCommentEvent, PullRequest
from benchfleet_coordinator.forges.pull_requests import (
    known_pull,
    launch_for,
    record_pull,
    report_problem,
)
from benchfleet_coordinator.forges.suites import PullSuites
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store import lifecycle, outbox, triggered
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.tables.triggers import TriggerCause
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import is_sha
from benchfleet_shared.model.states import State
from benchfleet_shared.reports.escaping import code, text
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import CommentTrigger
from benchfleet_shared.text.suggest import did_you_mean


async def on_comment(context: Context, event: IssueCommentEvent) -> Effect:
    comment = event.comment
    if not event.on_pull_request:
        raise IgnoredError("the comment is not on a pull request")
    if event.action == "deleted":
        return lambda session, now: _post_again_if_ours(session, context, event, now)
    if event.action != "created":
        raise IgnoredError("an edit gives no command")
    if comment.user.is_bot or markers.is_marked(comment.body):
        raise IgnoredError("the comment is a bot's")
    if not (lines := commands.command_lines(comment.body)):
        raise IgnoredError("the comment holds no command")
    pull = await context.api.pull(event.number)
    # Whatever head we have just learnt of, we did not know it when the comment was written.
    context = dataclasses.replace(context, received_at=now())
    found = await context.mirrors.read(context.repository, lambda h: PullSuites.read(pull, h))
    word, arguments, suites = await _addressed(context, comment, lines, found)
    order = _Order(context, pull, comment, word, suites)
    try:
        command = commands.parse_command(arguments)
        act = await order.understand(command, found.problem)
    except InputError as mistake:
        reply = (
            f"Nothing was done: {text(str(mistake))}. {code(f'{word} help')} lists the commands."
        )
        return order.replying(reply, str(mistake))

    def apply(session: Session, now: datetime) -> str:
        if session.get(
            OutboxMessage, (context.repository.id, OutboxKind.REACTION, str(comment.id))
        ):
            return "this comment has been acted on already"
        outbox.enqueue(session, context.repository.id, OutboxKind.REACTION, comment.id, now)
        row, outcomes = record_pull(session, context, pull, now)
        report_problem(session, row, found.problem, now)
        if isinstance(command, commands.Cancel):
            row.last_cancel_id = max(row.last_cancel_id, comment.id)
        elif comment.id < row.last_cancel_id and not isinstance(command, commands.Help):
            return "nothing: a later comment has cancelled it"
        return f"#{pull.number}: {'; '.join([*outcomes, act(session, now)])}"

    return apply


def _post_again_if_ours(
    session: Session, context: Context, event: IssueCommentEvent, now: datetime
) -> str:
    ours = session.get(
        OutboxMessage, (context.repository.id, OutboxKind.COMMENT, str(event.number))
    )
    if ours is None or ours.remote_id != event.comment.id:
        return "nothing: the deleted comment was not our report"
    outbox.enqueue(session, context.repository.id, OutboxKind.COMMENT, event.number, now)
    return f"#{event.number}: the report was deleted, and is posted again"


async def _addressed(
    context: Context, comment: Comment, lines: list[tuple[str, str]], found: PullSuites
) -> tuple[str, str, dict[str, Suite]]:
    """The first command that is ours, and the suites that its author may give it to."""
    login = comment.user.login
    rules = {name: s.triggers.comment for name, s in found.suites.items() if s.triggers.comment}
    # With no readable suite file, a maintainer who uses the default word still learns why.
    rules = rules or ({"": CommentTrigger()} if found.problem else {})
    for word, arguments in lines:
        named = {name: rule for name, rule in rules.items() if rule.command.lower() == word}
        permitted = [
            name for name, rule in named.items() if await context.permits(login, rule.allow)
        ]
        if permitted:
            return word, arguments, {name: found.suites[name] for name in permitted if name}
        if named:
            lacks = (
                "write permission"
                if any(r.allow is None for r in named.values())
                else "a place in `allow`"
            )
            raise IgnoredError(f"{login} may not give commands, for lack of {lacks}")
    raise IgnoredError(f"no suite answers to {lines[0][0]}")


@dataclasses.dataclass(frozen=True)
class _Order:
    context: Context
    pull: PullRequest
    comment: Comment
    word: str
    suites: dict[str, Suite]

    async def understand(self, command: commands.Command, problem: str | None) -> Effect:
        """Raises InputError for a mistake that deserves a reply."""
        if isinstance(command, commands.Help):
            return self.replying(self._help(), "help")
        if isinstance(command, commands.Cancel):
            return self._on_runs(lambda run: not run.state.is_final, lifecycle.cancel)
        if self.pull.state != "open":
            raise InputError("the pull request is closed; reopen it first")
        if problem:
            raise InputError(problem)
        if isinstance(command, commands.Approve):
            return await self._approve(command.sha)
        return await self._start(command)

    def replying(self, reply: str, outcome: str) -> Effect:
        def apply(session: Session, now: datetime) -> str:
            subject = f"{self.pull.number}/{self.comment.id}"
            outbox.enqueue(
                session, self.context.repository.id, OutboxKind.REPLY, subject, now, reply
            )
            return f"replied: {outcome}"

        return apply

    async def _approve(self, sha: str) -> Effect:
        head = self.pull.head.sha
        if not head.startswith(sha):
            raise InputError(f"{sha} is not this pull request's newest commit, which is {head}")
        # A commit can be made to start with any seven digits.
        if not is_sha(sha):
            await self._require_head_was_known()
        repository_id, number = self.context.repository.id, self.pull.number
        runs = await self.context.database.read(triggered.of_pull, repository_id, number)
        if not any(run.head_sha == head and run.state != State.CANCELLED for run, _ in runs):
            # The commit's own event may still be on its way, or its suites start only by command.
            return await self._start(commands.Start(), head_was_named=True)
        return self._on_runs(
            lambda run: run.state == State.AWAITING_APPROVAL and run.head_sha == head,
            lifecycle.approve,
        )

    async def _start(self, command: commands.Start, head_was_named: bool = False) -> Effect:
        login = self.comment.user.login

        def launches(history: GitRepository) -> list[Launch]:
            return [
                launch_for(self.context, self.pull, name, suite, command, login, history)
                for name, suite in self._chosen(command).items()
            ]

        wanted = await self.context.mirrors.read(self.context.repository, launches)
        guarded = self.pull.is_fork or any(each.draft.run.needs_approval for each in wanted)
        if guarded and not head_was_named:
            await self._require_head_was_known()
        for each in wanted:
            each.draft.run.approved_by = login

        def apply(session: Session, now: datetime) -> str:
            number = self.pull.number
            key = session.get_one(Pull, (self.context.repository.id, number)).key
            commanded = (dataclasses.replace(each, cause=TriggerCause.COMMENT) for each in wanted)
            return "; ".join(each.enqueue(session, key, now, number) for each in commanded)

        return apply

    def _chosen(self, command: commands.Start) -> dict[str, Suite]:
        if command.suite is None:
            fitting = {n: s for n, s in self.suites.items() if _takes(s, command.inputs.keys())}
            return fitting or self.suites
        if command.suite not in self.suites:
            remedy = did_you_mean(command.suite, [*self.suites, "approve", "cancel", "help"])
            raise InputError(f"there is no suite or command {command.suite!r}; {remedy}")
        return {command.suite: self.suites[command.suite]}

    async def _require_head_was_known(self) -> None:
        """Or an author could push between a maintainer's reading and our looking."""
        known, head = await known_pull(self.context, self.pull.number), self.pull.head.sha
        if not (known and known.head_sha == head and known.head_seen_at < self.comment.created_at):
            raise InputError(
                f"commit {head[:10]} may be newer than your comment; once you have read it, "
                f"comment `{self.word} approve {head}`"
            )

    def _on_runs(
        self, wanted: Callable[[Run], bool], act: Callable[[Session, Run, str, datetime], None]
    ) -> Effect:
        def apply(session: Session, now: datetime) -> str:
            found = triggered.of_pull(session, self.context.repository.id, self.pull.number)
            runs = [run for run, _ in found if run.suite in self.suites and wanted(run)]
            for run in runs:
                act(session, run, self.comment.user.login, now)
            return (
                "; ".join(f"{act.__name__} {describe(run)}" for run in runs) or "no run to act on"
            )

        return apply

    def _help(self) -> str:
        suites = (
            " ".join(
                [self.word, name, *(f"{k}={v.default or '…'}" for k, v in suite.inputs.items())]
            )
            for name, suite in list(self.suites.items())[:20]
        )
        lines = [
            f"{code(self.word)} measures the newest commit with every suite.",
            *(f"{code(line, 400)} measures it with that suite." for line in suites),
            f"{code(f'{self.word} --bench PATTERN')} measures only the benchmarks that match.",
            f"{code(f'{self.word} approve SHA')} lets that one commit run.",
            f"{code(f'{self.word} cancel')} stops this pull request's runs.",
        ]
        return "\n".join(f"- {line}" for line in lines)


def _takes(suite: Suite, given: Set[str]) -> bool:
    required = {name for name, each in suite.inputs.items() if each.required and not each.default}
    return required <= given <= suite.inputs.keys()
