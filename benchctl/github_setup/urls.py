"""The addresses of a GitHub site."""

import re
from urllib.parse import urlsplit

from benchfleet_shared.errors import InputError


def checked_url(url: str, what: str) -> str:
    """Returns `url` if it is a whole web address. `what` names it in the error."""
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?", url, re.ASCII):
        raise InputError(f"{what} is {url!r}; give a whole URL, starting with https://")
    return url


def api_url(site: str) -> str:
    host = urlsplit(site).netloc.lower().removeprefix("www.")
    hosted_by_github = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if hosted_by_github else f"{site}/api/v3"


def new_app_url(site: str, organisation: str | None) -> str:
    if organisation is None:
        return f"{site}/settings/apps/new"
    if not re.fullmatch(r"[\w-]+", organisation, re.ASCII):
        raise InputError(f"{organisation!r} is not an organisation's name; use the one in its URL")
    return f"{site}/organizations/{organisation}/settings/apps/new"
