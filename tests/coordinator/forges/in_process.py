"""A coordinator's forge side in the test's own process, which the test moves on step by step."""

from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.forges.polling import Poller
from benchfleet_coordinator.operations import repositories as operations
from benchfleet_coordinator.operations.runs import submit_run
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.store import deliveries, outbox, repositories
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from tests.coordinator.forges.drivers import NAME


class SteppedCoordinator:
    def __init__(self, services, bridge, admin):
        self.services, self.bridge, self.admin = services, bridge, admin
        self.read = services.database.read
        self._inbox = Inbox(services.database, services.mirrors, bridge.identities, None)

    async def add(self, url, name=NAME, link=None):
        return await operations.add_repository(self.services, self.admin, name, url, link)

    async def set(self, name=NAME, **settings):
        return await operations.update_repository(self.services, self.admin, name, **settings)

    async def submit(self, head, base=None):
        return await submit_run(self.services, self.admin, Submission(NAME, head, base))

    async def row(self):
        return await self.read(repositories.find, NAME)

    async def handle(self, webhook):
        """Receives a webhook, tries once to act on it, and returns the outcome."""
        [receive] = self.bridge.webhook_handlers().values()
        assert await receive(*webhook)
        [delivery] = await self.read(deliveries.listed, 1)
        await self._inbox.work(delivery)
        return await self.read(lambda s: s.get_one(WebhookDelivery, delivery.id).outcome)

    async def poll(self):
        """Polls once, and acts on what is found."""
        [forge], services = self.bridge.registry.forges, self.services
        poller = Poller(services.database, services.mirrors, self.bridge.identities, forge)
        await poller.poll(await self.row(), forge.repository(NAME))
        await self.retry()

    async def retry(self):
        """Tries once to act on each waiting delivery, and returns the outcomes of all."""
        for delivery in await self.read(deliveries.listed, 100):
            if delivery.due_at:
                await self._inbox.work(delivery)
        return [each.outcome for each in await self.read(deliveries.listed, 100)]

    async def post(self):
        """Tries once to send each waiting message, and returns the errors."""
        relay = OutboxRelay(self.services.database, self.bridge.senders)
        for message in await self.read(outbox.undelivered):
            if message.post in self.bridge.senders:
                await relay.deliver(message)
        return [each.error for each in await self.read(outbox.undelivered) if each.error]
