"""The outbox's senders for what goes to a forge.

A write that timed out may have been accepted, so a retry looks for its result before creating it.
"""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from benchfleet_coordinator.forges.contract import CommitStatus, ForgeRepository
from benchfleet_coordinator.forges.errors import ForgeNotFoundError
from benchfleet_coordinator.forges.events import Comment
from benchfleet_coordinator.forges.identities import IdentityChecker
from benchfleet_coordinator.forges.registry import ForgeAddress
from benchfleet_coordinator.forges.render import MessageRenderer, problem_status
from benchfleet_coordinator.outbox.contract import SenderTable
from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_shared.errors import InputError
from benchfleet_shared.reports import markers

_REPORT_MARKER = "report"


@dataclass(frozen=True)
class ForgeSenders:
    """The senders of comments, reactions and commit statuses."""

    database: Database
    identities: IdentityChecker
    renderer: MessageRenderer

    def by_kind(self) -> SenderTable:
        return {
            OutboxKind.COMMENT: self._send_report,
            OutboxKind.CHECK: self._send_run_status,
            OutboxKind.PROBLEM: self._send_problem_status,
            OutboxKind.COMMIT_COMMENT: self._send_commit_comment,
            OutboxKind.CULPRIT: self._send_culprit_comment,
            OutboxKind.REACTION: self._send_reaction,
            OutboxKind.REPLY: self._send_reply,
        }

    async def _send_report(self, message: OutboxMessage) -> int | None:
        number = int(message.subject)
        text = await self.database.read(self.renderer.report, message.repository_id, number, now())
        body = markers.marked(text, _REPORT_MARKER)
        return await self._if_changed(message, body, partial(self._keep_report, message, body))

    async def _keep_report(self, message: OutboxMessage, body: str) -> int:
        """Update the pull request's one report, or create it if there is none."""
        api = await self._client(message)
        number = int(message.subject)
        if message.remote_id:
            with contextlib.suppress(ForgeNotFoundError):
                await api.update_comment(message.remote_id, body)
                return message.remote_id
        if found := await self._find_ours(message, _REPORT_MARKER, await api.comments(number)):
            await api.update_comment(found, body)
            return found
        return (await api.create_comment(number, body)).id

    async def _send_run_status(self, message: OutboxMessage) -> int | None:
        status = await self.database.read(self.renderer.run_status, message.subject, now())
        return await self._set_status(message, status)

    async def _send_problem_status(self, message: OutboxMessage) -> int | None:
        return await self._set_status(message, problem_status(message.subject, message.text))

    async def _send_commit_comment(self, message: OutboxMessage) -> int:
        sha, text = await self.database.read(self.renderer.commit_comment, message.subject, now())
        return await self._comment_on_commit(message, sha, text, f"run:{message.subject}")

    async def _send_culprit_comment(self, message: OutboxMessage) -> int:
        batch_id, _, sha = message.subject.partition("/")
        text = await self.database.read(self.renderer.culprit_comment, batch_id, sha, now())
        return await self._comment_on_commit(message, sha, text, f"bisection:{batch_id}")

    async def _comment_on_commit(
        self, message: OutboxMessage, sha: str, text: str, marker: str
    ) -> int:
        api = await self._client(message)
        if found := await self._sent_before(message, marker, partial(api.commit_comments, sha)):
            return found
        return (await api.create_commit_comment(sha, markers.marked(text, marker))).id

    async def _send_reaction(self, message: OutboxMessage) -> None:
        api = await self._client(message)
        with contextlib.suppress(ForgeNotFoundError):
            await api.react(int(message.subject))

    async def _send_reply(self, message: OutboxMessage) -> int:
        api = await self._client(message)
        number = int(message.subject.partition("/")[0])
        marker = f"reply:{message.subject}"
        if found := await self._sent_before(message, marker, partial(api.comments, number)):
            return found
        return (await api.create_comment(number, markers.marked(message.text, marker))).id

    async def _set_status(self, message: OutboxMessage, status: CommitStatus) -> int | None:
        async def send() -> int | None:
            api = await self._client(message)
            return await api.set_status(status, message.remote_id, is_retry=message.tries > 0)

        return await self._if_changed(message, repr(status), send)

    async def _if_changed(
        self, message: OutboxMessage, content: str, send: Callable[[], Awaitable[int | None]]
    ) -> int | None:
        """Send, unless the forge shows this content already. After a failed try, it may not."""
        content_digest = digest(content)
        if message.sent_digest == content_digest and not message.tries:
            return message.remote_id
        remote_id = await send()
        await self.database.write(outbox.note_sent, message, content_digest)
        return remote_id

    async def _sent_before(
        self,
        message: OutboxMessage,
        marker: str,
        list_comments: Callable[[], Awaitable[list[Comment]]],
    ) -> int | None:
        """The id of the comment that an earlier try created, if any did."""
        if message.remote_id or not message.tries:
            return message.remote_id
        return await self._find_ours(message, marker, await list_comments())

    async def _find_ours(
        self, message: OutboxMessage, marker: str, comments: list[Comment]
    ) -> int | None:
        forge = self._address_of(await self._repository(message)).forge
        login = (await forge.login()).casefold()
        ours = (each for each in comments if each.author.casefold() == login)
        return next((each.id for each in ours if markers.has_marker(each.body, marker)), None)

    async def _client(self, message: OutboxMessage) -> ForgeRepository:
        repository = await self._repository(message)
        address = self._address_of(repository)
        hosted = await self.identities.confirm(repository)
        return address.forge.repository(hosted.name if hosted else address.name)

    def _address_of(self, repository: Repository) -> ForgeAddress:
        if address := self.identities.registry.address_of(repository.url, repository.link):
            return address
        raise InputError(
            f"{repository.url} is on no forge that is set up; if it is a mirror, run "
            f"`benchctl repos set {repository.name} --link FORGE:OWNER/NAME`"
        )

    async def _repository(self, message: OutboxMessage) -> Repository:
        return await self.database.read(lambda s: s.get_one(Repository, message.repository_id))
