"""Signing in to the dashboard, and out of it."""

import structlog

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.registry import operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import logins
from benchfleet_coordinator.store.database import now
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import READERS

log = structlog.get_logger()
LOGIN_SECONDS = int(logins.LIFETIME.total_seconds())


@operation(roles=READERS, visitors=True)
async def sign_in(services: Services, actor: Actor, token_secret: str) -> str:
    """Trade a token for a new login, and return the login's secret."""
    try:
        return await services.database.write(logins.begin, token_secret, now())
    except InputError as error:
        log.info("sign_in_refused", cause=str(error))
        raise


@operation(roles=READERS)
async def sign_out(services: Services, actor: Actor, login_secret: str) -> None:
    await services.database.write(logins.end, login_secret)
