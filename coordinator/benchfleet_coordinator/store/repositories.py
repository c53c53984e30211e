"""The repositories that may be measured."""

import re
from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from benchfleet_coordinator.store.tables.core import Repository, Run, Schedule, Secret
from benchfleet_coordinator.store.wakeups import BRANCHES, notify_on_commit
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.text.suggest import did_you_mean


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
        forgotten = dict.fromkeys(["removed_at", "github_id", "github_name", "polled_tips"])
        repository.sqlmodel_update({**forgotten, "url": url, "created_at": now})
    request_scan(session, repository)
    return repository


def request_scan(session: Session, repository: Repository) -> None:
    """Have the scanner check the repository's schedules and force pushes as soon as it can."""
    repository.next_look_at = None
    repository.looks_asked += 1
    notify_on_commit(session, BRANCHES)


def set_public(session: Session, name: str, public: bool) -> Repository:
    repository = find(session, name)
    repository.public = public
    return repository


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
