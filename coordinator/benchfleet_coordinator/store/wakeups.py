"""Wakes tasks when a transaction has changed what they wait for.

A wake-up carries no data: the task that wakes reads the database.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator

from sqlmodel import Session

from benchfleet_shared.runtime.waiting import wait_at_most

FLEET = "fleet"
"""A job or an agent changed its state."""
INBOX = "inbox"
OUTBOX = "outbox"
BRANCHES = "branches"
"""A repository's branches may have moved."""
BATCHES = "batches"
"""A batch may be able to go on, or a bisection may be due."""
SERIES_CHANGED = "series-changed"
STEPS_FOUND = "steps-found"
IMPORTING = "importing"
"""A long import has stored another part."""


def run_topic(run_id: str) -> str:
    return f"run:{run_id}"


def batch_topic(batch_id: str) -> str:
    return f"batch:{batch_id}"


def log_topic(run_id: str) -> str:
    return f"log:{run_id}"


def token_topic(token_id: str) -> str:
    return f"token:{token_id}"


def notify_on_commit(session: Session, *topics: str) -> None:
    """Wake the listeners of these topics if the transaction commits."""
    session.info.setdefault("topics", set()).update(topics)


class Subscription:
    """One task's subscription to some topics. A wake-up that comes while it is busy is kept."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def wait(self, at_most_seconds: float) -> None:
        """Wait for a wake-up or the timeout. Returns at once if one came since the last wait."""
        await wait_at_most(self._woken, at_most_seconds)
        self._woken.clear()


class Wakeups:
    """The registry of this process's listeners, by topic."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Callable[[], None]]] = {}

    def publish(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
                listener()

    def publish_all(self) -> None:
        self.publish(list(self._listeners))

    @contextlib.contextmanager
    def listening(self, listener: Callable[[], None], *topics: str) -> Iterator[None]:
        """Call `listener` on each wake-up of these topics, until the block ends."""
        for topic in topics:
            self._listeners.setdefault(topic, set()).add(listener)
        try:
            yield
        finally:
            for topic in topics:
                self._listeners[topic].remove(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    @contextlib.contextmanager
    def subscribe(self, *topics: str) -> Iterator[Subscription]:
        """A subscription to these topics, until the block ends."""
        subscription = Subscription()
        with self.listening(subscription.wake, *topics):
            yield subscription
