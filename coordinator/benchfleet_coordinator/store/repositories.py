"""The repositories that may be measured."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, delete, or_, select

from benchfleet_coordinator.store.tables.core import Repository, Run, Schedule, Secret
from benchfleet_coordinator.store.wakeups import BRANCHES, notify_on_commit
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.text.suggest import did_you_mean


class ForgeIdentity(NamedTuple):
    """What a forge knows a repository by."""

    forge: str
    id: int
    name: str
    """Its current OWNER/NAME."""


def check(name: str, url: str) -> None:
    """Raise unless the name and the git URL are acceptable."""
    if len(name) > 140 or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name, re.ASCII):
        raise InputError(
            f"{name!r} is not a valid repository name; use NAME or OWNER/NAME, in ASCII"
        )
    if re.match(r"https?://[^/]*@", url):
        raise InputError(
            "the URL holds a credential, which would be stored and shown; remove it, and give "
            "the machines a git credential helper or an SSH key"
        )
    form = r"/.*|(https?|ssh|git|file)://.+|\w[\w.@-]*:[^:].*"
    if not url.isprintable() or not re.fullmatch(form, url):
        raise InputError(f"{url!r} is not a git URL; give an https or ssh URL, or an existing path")


def add(session: Session, name: str, url: str, now: datetime) -> Repository:
    """Register a repository. A name that was removed earlier gets its old runs back."""
    repository = session.exec(select(Repository).where(Repository.name == name)).first()
    if repository is None:
        repository = Repository(name=name, url=url, created_at=now)
        session.add(repository)
    elif not repository.removed_at and repository.url != url:
        raise ConflictError(
            f"{name!r} is already {repository.url}; choose another name, or remove that one first"
        )
    if repository.removed_at:
        forgotten = dict.fromkeys(
            ["removed_at", "forge", "link", "github_id", "github_name", "polled_tips"]
        )
        repository.sqlmodel_update({**forgotten, "url": url, "created_at": now})
    request_scan(session, repository)
    notify_on_commit(session, BRANCHES)  # The scanner knows nothing of a new or removed one.
    return repository


def identify(repository: Repository, identity: ForgeIdentity | None) -> None:
    repository.forge, repository.github_id, repository.github_name = identity or (None, None, None)


def has_identity(repository: Repository, identity: ForgeIdentity) -> bool:
    # The first release stored no forge.
    return repository.github_id == identity.id and repository.forge in (None, identity.forge)


def lost_link(repository: Repository) -> str | None:
    """For a URL on no forge: what to do if only its name tied it to one, as in release 0.1.0."""
    if repository.github_id is None or repository.link:
        return None
    name, forge = repository.name, repository.forge or "github"
    return (
        f"no pull request or push starts a run of {name}, since its URL is on no forge that is set "
        f"up; if it is a mirror or an SSH alias, run `benchctl repos set {name} --link "
        f"{forge}:{repository.github_name}`, and otherwise give `--link none`"
    )


def earlier_name_of(session: Session, repository: Repository) -> str | None:
    """The name under which the same repository was registered first, if that is another."""
    url = repository.url.removesuffix("/").removesuffix(".git")
    spellings = [url, f"{url}/", f"{url}.git", f"{url}.git/"]
    same: ColumnElement[bool] = col(Repository.url).in_(spellings)
    if repository.github_id is not None:
        on_its_forge = or_(col(Repository.forge).is_(None), Repository.forge == repository.forge)
        same &= col(Repository.github_id).is_(None)
        same |= (col(Repository.github_id) == repository.github_id) & on_its_forge
    query = select(Repository.name).where(same, col(Repository.removed_at).is_(None))
    first = session.exec(query.order_by(col(Repository.created_at), Repository.id)).first()
    return None if first == repository.name else first


def request_scan(session: Session, repository: Repository) -> None:
    """Have the scanner check the repository's schedules and force pushes as soon as it can."""
    if repository.next_look_at:  # Otherwise the scanner has been woken for it already.
        notify_on_commit(session, BRANCHES)
    repository.next_look_at = None
    repository.looks_asked += 1


def commit_url(repository: Repository) -> str:
    """The URL that, with a SHA appended, is a commit's page on the usual git hosts; or empty."""
    url = repository.url.removesuffix("/").removesuffix(".git")
    if over_ssh := re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])(.+)", url):
        url = f"https://{over_ssh[1]}/{over_ssh[2]}"
    return f"{url}/commit/" if re.fullmatch(r"https?://[\w.:/~%-]+", url) else ""


def listed(session: Session) -> Sequence[Repository]:
    query = select(Repository).where(col(Repository.removed_at).is_(None))
    return session.exec(query.order_by(Repository.name)).all()


def find(session: Session, name: str, *, even_removed: bool = False) -> Repository:
    repository = session.exec(select(Repository).where(Repository.name == name)).first()
    if repository is None or (repository.removed_at and not even_removed):
        names = [each.name for each in listed(session)]
        remedy = did_you_mean(name, names, "register it with `benchctl repos add NAME URL`")
        raise NotFoundError(f"no repository is named {name!r}; {remedy}")
    return repository


def remove(session: Session, name: str, now: datetime) -> None:
    """Remove a repository. Its runs stay; its secrets are deleted, as the name may be reused."""
    repository = find(session, name)
    unfinished = select(Run.id).where(
        Run.repository_id == repository.id, col(Run.finished_at).is_(None)
    )
    if run_id := session.exec(unfinished).first():
        raise ConflictError(f"{name!r} has an unfinished run; wait for {run_id}, or cancel it")
    repository.removed_at = now
    repository.public = False
    for table in (Secret, Schedule):
        session.exec(delete(table).where(col(table.repository_id) == repository.id))
