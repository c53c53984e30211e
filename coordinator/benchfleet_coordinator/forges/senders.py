"""Puts a message of the outbox on GitHub.

A write that timed out may have been accepted, so nothing is created without first looking for it.
"""

import contextlib
from collections.abc import Awaitable, Callable

from benchfleet_coordinator.forges import markers
from benchfleet_coordinator.forges.errors import ForgeNotFoundError
from benchfleet_coordinator.forges.github.api import GitHub, RepositoryApi
from benchfleet_coordinator.forges.github.payloads import Comment
from benchfleet_coordinator.forges.render import Posts, Standing, problem_standing
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage

POSTS = frozenset(OutboxKind) - {OutboxKind.PUBLICATION}


class Poster:
    def __init__(self, database: Database, github: GitHub, posts: Posts) -> None:
        self._database = database
        self._github = github
        self._posts = posts

    async def send(self, message: OutboxMessage) -> int | None:
        """Returns GitHub's id of what was made, if it can be changed later."""
        read, posts, subject = self._database.read, self._posts, message.subject
        repository = await read(lambda session: session.get_one(Repository, message.repository_id))
        api = self._github.repository(repository.github_name or repository.name)
        match message.post:
            case OutboxKind.COMMENT:
                body = await read(posts.comment, repository.id, int(subject), now())
                return await self._report(api, int(subject), body, message.remote_id)
            case OutboxKind.CHECK:
                return await self._standing(
                    api, await read(posts.standing, subject, now()), message
                )
            case OutboxKind.PROBLEM:
                return await self._standing(api, problem_standing(subject, message.text), message)
            case OutboxKind.REACTION:
                with contextlib.suppress(ForgeNotFoundError):
                    await api.react(int(subject))
                return None
            case OutboxKind.REPLY:
                number, name = int(subject.partition("/")[0]), f"reply:{subject}"
                return await self._once(
                    message,
                    name,
                    lambda: api.comments(number),
                    lambda: api.create_comment(number, markers.marked(message.text, name)),
                )
            case OutboxKind.COMMIT_COMMENT:
                (sha, body), name = (
                    await read(posts.commit_comment, subject, now()),
                    f"run:{subject}",
                )
                return await self._once(
                    message,
                    name,
                    lambda: api.commit_comments(sha),
                    lambda: api.create_commit_comment(sha, markers.marked(body, name)),
                )
            case _:
                raise AssertionError(f"{message.post} is not for GitHub")

    async def _report(self, api: RepositoryApi, number: int, body: str, known: int | None) -> int:
        body = markers.marked(body, "report")
        if known:
            with contextlib.suppress(ForgeNotFoundError):
                await api.update_comment(known, body)
                return known
        if found := markers.find(await api.comments(number), "report", await self._github.login()):
            await api.update_comment(found, body)
            return found
        return (await api.create_comment(number, body)).id

    async def _once(
        self,
        message: OutboxMessage,
        name: str,
        existing: Callable[[], Awaitable[list[Comment]]],
        create: Callable[[], Awaitable[Comment]],
    ) -> int:
        found = message.remote_id
        if not found and message.tries:
            found = markers.find(await existing(), name, await self._github.login())
        return found or (await create()).id

    async def _standing(
        self, api: RepositoryApi, standing: Standing, message: OutboxMessage
    ) -> int | None:
        sha, check = standing.sha, standing.check
        if not self._github.is_app:
            if not standing.superseded:
                await api.set_status(
                    sha, standing.status, check.name, check.title, check.details_url
                )
            return None
        known = message.remote_id
        if not known and message.tries:
            known = await api.find_check(sha, check.name, check.external_id)
        if known:
            await api.update_check(known, check)
        elif not standing.superseded:
            known = await api.create_check(sha, check)
        # A completed check cannot be opened again, so an approved run gets a new one.
        return None if check.actions else known
