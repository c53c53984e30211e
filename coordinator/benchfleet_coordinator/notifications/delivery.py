"""Sends a message to the address in one of a repository's secrets."""

import asyncio
import logging
import re
import ssl

import httpx

from benchfleet_coordinator.notifications.messages import Message
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.vault import Vault, named
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.text.sanitize import one_line

_TIMEOUT_SECONDS = 30


async def deliver(
    database: Database, vault: Vault, repository: Repository, secret: str, message: Message
) -> str:
    """Return the name of the service that took the message. No error quotes the address."""
    remedy = f"`benchctl secrets set {repository.name} {secret}`"
    address = vault.open(await database.read(named, repository.id, [secret])).get(secret)
    if not address:
        raise InputError(f"the secret {secret} is not set; give it an address with {remedy}")
    if service := await asyncio.to_thread(send, address.strip(), message):
        return service
    raise InputError(
        f"the secret {secret} is not an address that Apprise knows; give it one, such as a "
        f"webhook's URL, with {remedy}"
    )


def send(address: str, message: Message) -> str | None:
    """Return the name of the service, or None if the address is of none."""
    import apprise  # It takes most of a second to load.

    logging.getLogger(apprise.LOGGER_NAME).propagate = False  # Its errors can quote an address.
    # Without these, messages would carry Apprise's name, and images from its repository.
    asset = apprise.AppriseAsset(
        app_id="benchfleet", app_desc="benchfleet", app_url="", image_url_mask="", image_url_logo=""
    )
    service = apprise.Apprise.instantiate(address, asset)
    if service is None:
        return _post_json(address, message) if re.match("https?://", address) else None
    result = apprise.Apprise(service).notify(
        message.body,
        message.title,
        notify_type=message.level,
        body_format=apprise.NotifyFormat.TEXT,
        timeout=_TIMEOUT_SECONDS,
    )
    if not result:
        cause = " ".join(each.message for each in result.logs()) or result.status.name.lower()
        raise UnavailableError(f"{service.service_name} did not take it: {_masked(cause, address)}")
    return str(service.service_name)


def _post_json(address: str, message: Message) -> str | None:
    """Apprise can post JSON too, but it rewrites the URL, which breaks one that is signed."""
    body = {"title": message.title, "message": message.body, "type": message.level}
    try:
        response = httpx.post(
            address, json=body, timeout=_TIMEOUT_SECONDS, verify=ssl.create_default_context()
        )
    except (httpx.InvalidURL, OverflowError):
        return None
    except httpx.HTTPError as error:
        cause = _masked(str(error) or type(error).__name__, address)
        raise UnavailableError(f"the webhook did not answer: {cause}") from None
    if not response.is_success:
        raise UnavailableError(f"the webhook answered {response.status_code}")
    return "JSON"


def _masked(cause: str, address: str) -> str:
    for word in sorted(re.findall(r"[\w-]{5,}", address.partition("://")[2]), key=len)[::-1]:
        cause = cause.replace(word, "***")
    return one_line(cause)[:300].rstrip(".")
