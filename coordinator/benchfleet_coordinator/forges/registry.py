"""Which of our repositories is which of GitHub's."""

import re

from sqlmodel import Session

from benchfleet_coordinator.forges.context import IgnoredError
from benchfleet_coordinator.forges.github import payloads
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Repository


def name_in_url(url: str, web_host: str) -> str | None:
    """OWNER/NAME, if the URL is on GitHub."""
    host = re.escape(web_host)
    match = re.fullmatch(
        rf"(?:\w+://)?(?:[\w-]+@)?{host}[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?", url, re.I
    )
    return match[1] if match else None


def github_name(repository: Repository, web_host: str) -> str | None:
    """As GitHub last called it, else as its URL or its own name says."""
    own = repository.name if "/" in repository.name else None
    return repository.github_name or name_in_url(repository.url, web_host) or own


def registered(session: Session, theirs: payloads.Repository, web_host: str) -> Repository:
    """Found by name the first time and by id ever after, since a name can pass to a stranger."""
    ours = repositories.listed(session)
    wanted = theirs.full_name.casefold()
    named = [each for each in ours if (github_name(each, web_host) or "").casefold() == wanted]
    found = [each for each in ours if each.github_id == theirs.id]
    found += [each for each in named if each.github_id is None]
    if not found:
        remedy = (
            "it was made anew, so remove it and add it again"
            if named
            else "see `benchctl repos add`"
        )
        raise IgnoredError(f"{theirs.full_name} is not registered; {remedy}")
    found[0].github_id, found[0].github_name = theirs.id, theirs.full_name
    return found[0]
