"""Carries out one slash command: start, approve, accept, cancel or help."""

import dataclasses
from collections.abc import Callable, Set
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges import commands
from benchfleet_coordinator.forges.context import Effect, EventContext, PlannedTrigger, describe
from benchfleet_coordinator.forges.events import Comment, PullRequest
from benchfleet_coordinator.forges.pull_requests import known_pull, plan_for_pull
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.results import acceptance
from benchfleet_coordinator.store import lifecycle, outbox, triggered
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_coordinator.store.tables.triggers import TriggerCause
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import is_sha
from benchfleet_shared.model.selection import check_patterns, matches_of, select
from benchfleet_shared.model.states import State
from benchfleet_shared.reports.escaping import code
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.text.suggest import did_you_mean
from benchfleet_shared.v1.verdicts_pb2 import Acceptance


@dataclasses.dataclass(frozen=True)
class CommandHandler:
    """The handler of one command, from a user who may give it to `suites`."""

    context: EventContext
    pull: PullRequest
    comment: Comment
    word: str
    suites: dict[str, Suite]

    async def effect_of(self, command: commands.SlashCommand, problem: str | None) -> Effect:
        """Return the command's effect. Raises InputError for a mistake that gets a reply."""
        if isinstance(command, commands.HelpCommand):
            return self.reply_with(self._help(), "help")
        if isinstance(command, commands.CancelCommand):
            return self._change_runs("cancel", lifecycle.cancel, lambda run: not run.state.is_final)
        if not self.pull.is_open:
            raise InputError("the pull request is closed; reopen it first")
        if problem:
            raise InputError(problem)
        if isinstance(command, commands.ApproveCommand):
            return await self._approve(command.sha)
        if isinstance(command, commands.AcceptCommand):
            return await self._accept(command)
        return await self._start(command)

    def reply_with(self, reply: str, outcome: str) -> Effect:
        def apply(session: Session, now: datetime) -> str:
            subject = f"{self.pull.number}/{self.comment.id}"
            outbox.enqueue(
                session, self.context.repository.id, OutboxKind.REPLY, subject, now, reply
            )
            return f"replied: {outcome}"

        return apply

    async def _approve(self, sha: str) -> Effect:
        head = self.pull.head_sha
        if not head.startswith(sha):
            raise InputError(f"{sha} is not this pull request's newest commit, which is {head}")
        # An author can craft a commit whose SHA has any given short prefix.
        if not is_sha(sha):
            await self._require_head_was_known()
        runs = await self.context.database.read(
            triggered.of_pull, self.context.repository.id, self.pull.number
        )
        if not any(run.head_sha == head and run.state != State.CANCELLED for run, _ in runs):
            # The commit's own event may still be on its way, or its suites start only by command.
            return await self._start(commands.StartCommand(), head_was_named=True)
        return self._change_runs(
            "approve",
            lifecycle.approve,
            lambda run: run.state == State.AWAITING_APPROVAL and run.head_sha == head,
        )

    async def _accept(self, command: commands.AcceptCommand) -> Effect:
        login = self.comment.author
        if self.pull.is_fork and login.casefold() == self.pull.author.casefold():
            raise InputError("the author of a fork cannot accept its regressions; ask a maintainer")
        if not await self.context.api.may_write(login):
            raise InputError("accepting a regression needs write permission; ask a maintainer")
        word = Acceptance(by=login, reason=acceptance.checked_reason(command.reason))
        check_patterns(command.benchmarks)
        await self._require_head_was_known("accept REASON")

        def to_accept(session: Session) -> list[tuple[Run, list[str]]]:
            """The newest commit's runs that have a chosen regression, each with its patterns."""
            found = triggered.of_pull(session, self.context.repository.id, self.pull.number)
            open_ones = [
                (run, acceptance.open_regressions(session, run))
                for run, _ in triggered.newest_of_each_suite(session, found)
                if run.suite in self.suites and run.head_sha == self.pull.head_sha
                if run.finished_at
            ]
            if not (names := {name for _, own in open_ones for name in own}):
                return []
            select(command.benchmarks, names)
            chosen = (
                (run, [each for each in command.benchmarks if matches_of(each, own)], own)
                for run, own in open_ones
            )
            return [
                (run, its) for run, its, own in chosen if its or (own and not command.benchmarks)
            ]

        if not await self.context.database.read(to_accept):
            raise InputError("the newest commit has no regression to accept; wait for its report")

        def apply(session: Session, now: datetime) -> str:
            found = to_accept(session)
            for run, patterns in found:
                acceptance.accept(session, run, patterns, word, login, now)
            return "; ".join(f"accept {describe(run)}" for run, _ in found) or "no run to act on"

        return apply

    async def _start(self, command: commands.StartCommand, head_was_named: bool = False) -> Effect:
        login = self.comment.author

        def plan_runs(git: GitRepository) -> list[PlannedTrigger]:
            return [
                plan_for_pull(self.context, self.pull, name, suite, command, login, git)
                for name, suite in self._suites_for(command).items()
            ]

        planned = await self.context.mirrors.read(self.context.repository, plan_runs)
        needs_review = self.pull.is_fork or any(each.planned.run.needs_approval for each in planned)
        if needs_review and not head_was_named:
            await self._require_head_was_known()
        for each in planned:
            each.planned.run.approved_by = login

        def apply(session: Session, now: datetime) -> str:
            number = self.pull.number
            key = session.get_one(Pull, (self.context.repository.id, number)).key
            commanded = (dataclasses.replace(each, cause=TriggerCause.COMMENT) for each in planned)
            return "; ".join(each.enqueue(session, key, now, number) for each in commanded)

        return apply

    def _suites_for(self, command: commands.StartCommand) -> dict[str, Suite]:
        if command.suite is None:
            fitting = {
                n: s for n, s in self.suites.items() if _accepts_inputs(s, command.inputs.keys())
            }
            return fitting or self.suites
        if command.suite not in self.suites:
            remedy = did_you_mean(
                command.suite, [*self.suites, "approve", "accept", "cancel", "help"]
            )
            raise InputError(f"there is no suite or command {command.suite!r}; {remedy}")
        return {command.suite: self.suites[command.suite]}

    async def _require_head_was_known(self, instead: str = "") -> None:
        """Refuse unless we saw this head before the comment was written.

        An author could otherwise push between a maintainer's review and our acting on it.
        """
        head = self.pull.head_sha
        known = await known_pull(self.context, self.pull.number)
        if not (known and known.head_sha == head and known.head_seen_at < self.comment.created_at):
            raise InputError(
                f"commit {head[:10]} may be newer than your comment; once you have read it, "
                f"comment `{self.word} {instead or f'approve {head}'}`"
            )

    def _change_runs(
        self,
        verb: str,
        change: Callable[[Session, Run, str, datetime], None],
        applies: Callable[[Run], bool],
    ) -> Effect:
        """Change some of the pull request's runs. `verb` is stored in the delivery's outcome."""

        def apply(session: Session, now: datetime) -> str:
            found = triggered.of_pull(session, self.context.repository.id, self.pull.number)
            runs = [run for run, _ in found if run.suite in self.suites and applies(run)]
            for run in runs:
                change(session, run, self.comment.author, now)
            return "; ".join(f"{verb} {describe(run)}" for run in runs) or "no run to act on"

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
            f"{code(f'{self.word} accept REASON')} lets regressions that are meant pass.",
            f"{code(f'{self.word} cancel')} stops this pull request's runs.",
        ]
        return "\n".join(f"- {line}" for line in lines)


def _accepts_inputs(suite: Suite, given: Set[str]) -> bool:
    required = {name for name, each in suite.inputs.items() if each.required and not each.default}
    return required <= given <= suite.inputs.keys()
