"""Finds the command in a pull request's comment, and checks that its author may give it."""

import dataclasses
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges import commands
from benchfleet_coordinator.forges.command_handler import CommandHandler
from benchfleet_coordinator.forges.context import Effect, EventContext
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import Comment, CommentCreated, CommentDeleted
from benchfleet_coordinator.forges.pull_requests import record_pull, report_problem
from benchfleet_coordinator.forges.suites import PullSuites
from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_shared.errors import InputError
from benchfleet_shared.reports import markers
from benchfleet_shared.reports.escaping import code, text
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import CommentTrigger


async def on_comment(context: EventContext, event: CommentCreated) -> Effect:
    """Carry out the command in a new comment, if its author may give it."""
    comment = event.comment
    if comment.by_bot or markers.is_marked(comment.body):
        raise IgnoredError("the comment is a bot's")
    if not (lines := commands.command_lines(comment.body)):
        raise IgnoredError("the comment holds no command")
    # A poll finds the comments that a webhook has brought too. A refusal must stand.
    key = context.repository.id, OutboxKind.REPLY, f"{event.number}/{comment.id}"
    if await context.database.read(lambda session: bool(session.get(OutboxMessage, key))):
        raise IgnoredError("this comment has been answered already")
    pull = await context.api.pull_request(event.number)
    # If this head is new to us, it must count as seen after the comment was written.
    context = dataclasses.replace(context, received_at=now())
    ref = context.api.pull_request_ref(pull.number)
    found = await context.mirrors.read(
        context.repository, lambda git: PullSuites.read(pull, ref, git)
    )
    word, arguments, suites = await _first_permitted_command(context, comment, lines, found)
    handler = CommandHandler(context, pull, comment, word, suites)
    try:
        command = commands.parse_command(arguments, suites)
        effect = await handler.effect_of(command, found.problem)
    except InputError as error:
        reply = f"Nothing was done: {text(str(error))}. {code(f'{word} help')} lists the commands."
        return handler.reply_with(reply, str(error))

    def apply(session: Session, now: datetime) -> str:
        if session.get(
            OutboxMessage, (context.repository.id, OutboxKind.REACTION, str(comment.id))
        ):
            return "this comment has been acted on already"
        outbox.enqueue(session, context.repository.id, OutboxKind.REACTION, comment.id, now)
        row, outcomes = record_pull(session, context, pull, now)
        report_problem(session, row, found.problem, now)
        if isinstance(command, commands.CancelCommand):
            row.last_cancel_id = max(row.last_cancel_id, comment.id)
        elif comment.id < row.last_cancel_id and not isinstance(command, commands.HelpCommand):
            return "nothing: a later comment has cancelled it"
        return f"#{pull.number}: {'; '.join([*outcomes, effect(session, now)])}"

    return apply


def on_comment_deleted(context: EventContext, event: CommentDeleted) -> Effect:
    """Post the report again, if that is what was deleted."""

    def apply(session: Session, now: datetime) -> str:
        repository_id = context.repository.id
        report = session.get(OutboxMessage, (repository_id, OutboxKind.COMMENT, str(event.number)))
        if report is None or report.remote_id != event.comment_id:
            return "nothing: the deleted comment was not our report"
        report.sent_digest = None
        outbox.enqueue(session, repository_id, OutboxKind.COMMENT, event.number, now)
        return f"#{event.number}: the report was deleted, and is posted again"

    return apply


async def _first_permitted_command(
    context: EventContext, comment: Comment, lines: list[tuple[str, str]], found: PullSuites
) -> tuple[str, str, dict[str, Suite]]:
    """The first command that a suite knows: its word, its arguments, and the permitted suites."""
    login = comment.author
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
