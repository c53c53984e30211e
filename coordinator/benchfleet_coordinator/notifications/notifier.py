"""The outbox's two senders for notifications: one decides on messages, and one delivers each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.notifications import agents, runs, steps
from benchfleet_coordinator.notifications.delivery import deliver
from benchfleet_coordinator.notifications.messages import Fact, Message, News, compose
from benchfleet_coordinator.outbox.contract import SenderTable
from benchfleet_coordinator.store import outbox
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.notify_events import EventSource
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.notifications import Announcement
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.vault import Vault
from benchfleet_coordinator.views import messages
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.notifications import NotifyEvent

Wishes = Mapping[str, Collection[NotifyEvent]]
"""The events that each address is to hear of, by the name of its secret."""


@dataclass(frozen=True)
class Notifier:
    """The senders of events and of notifications."""

    database: Database
    vault: Vault
    mirrors: Mirrors
    lease: timedelta
    public_url: str | None

    def by_kind(self) -> SenderTable:
        return {OutboxKind.EVENT: self._decide, OutboxKind.NOTIFICATION: self._deliver}

    async def _decide(self, event: OutboxMessage) -> None:
        """Enqueue one notification for each address that has not heard this event's news."""
        repository = await self._repository(event)
        if repository.removed_at:
            return
        # Only the default branch says where messages go, so no pull request can.
        suites = await self.mirrors.read(repository, GitRepository.last_valid_default_suites)
        if any(each.notify for each in suites.values()):
            news, wishes = await self.database.read(self._news, event, suites, now())
            await self.database.write(self._announce, repository.id, news, wishes, now())

    def _news(
        self, session: Session, event: OutboxMessage, suites: Mapping[str, Suite], now: datetime
    ) -> tuple[News, Wishes]:
        source, _, source_id = event.subject.partition("/")
        if source == EventSource.RUN:
            run = session.get_one(Run, source_id)
            wishes = _wishes(suites, [run.suite], run.branch)
            wants_steps = any(NotifyEvent.STEP in each for each in wishes.values())
            found = steps.recent_steps(session, run) if wants_steps else []
            return runs.of_run(messages.run(session, run, now), found), wishes
        if source == EventSource.BISECTION:
            batch = messages.batch(session, session.get_one(Batch, source_id), now)
            return runs.of_bisection(batch), _wishes(suites, [batch.suite], None)
        repository = session.get_one(Repository, event.repository_id)
        return agents.of_fleet(session, repository, self.lease, now), _wishes(suites, suites, None)

    def _announce(
        self, session: Session, repository_id: str, news: News, wishes: Wishes, now: datetime
    ) -> None:
        ours = col(Announcement.repository_id) == repository_id
        ended = col(Announcement.subject).in_(news.ended_subjects)
        session.exec(delete(Announcement).where(ours, ended))
        about = col(Announcement.subject).in_({each.subject for each in news.facts})
        told = {
            (e.secret, e.subject, e.key)
            for e in session.exec(select(Announcement).where(ours, about))
        }

        def is_new(secret: str, fact: Fact) -> bool:
            return told.isdisjoint((secret, fact.subject, k) for k in (fact.key, *fact.near_keys))

        for secret, events in wishes.items():
            facts = [each for each in news.facts if each.event in events and is_new(secret, each)]
            if not facts:
                continue
            session.add_all(
                Announcement(repository_id=repository_id, subject=subject, secret=secret, key=key)
                for subject, key in {(each.subject, each.key) for each in facts}
            )
            text = compose(news, facts, self.public_url).model_dump_json()
            subject = f"{secret}/{digest([text, now.isoformat()])}"
            outbox.enqueue(session, repository_id, OutboxKind.NOTIFICATION, subject, now, text)

    async def _deliver(self, notification: OutboxMessage) -> int:
        # No service can be asked whether a message has arrived, so only our own record says.
        if not notification.remote_id:
            repository = await self._repository(notification)
            secret = notification.subject.partition("/")[0]
            await self.database.require_leader()
            message = Message.model_validate_json(notification.text)
            await deliver(self.database, self.vault, repository, secret, message)
        return 1

    async def _repository(self, message: OutboxMessage) -> Repository:
        return await self.database.read(lambda s: s.get_one(Repository, message.repository_id))


def _wishes(suites: Mapping[str, Suite], names: Collection[str], branch: str | None) -> Wishes:
    wishes: dict[str, set[NotifyEvent]] = {}
    for name in suites.keys() & set(names):
        for entry in suites[name].notify:
            wishes.setdefault(entry.secret, set()).update(entry.events_for(branch))
    return wishes
