"""What the fake remembers, and how GitHub would write it in JSON."""

import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user_json(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


class Event(NamedTuple):
    name: str
    payload: dict


@dataclass
class Pull:
    number: int
    author: str
    title: str
    branch: str
    sha: str
    base: str
    base_sha: str
    fork: dict | None
    draft: bool
    labels: list
    state: str = "open"
    updated_at: int = 0


@dataclass
class Comment:
    id: int
    on: int | str
    """A pull request's number, or a commit's SHA."""
    login: str
    history: list
    """Every body that it has had."""
    created_at: float
    updated_at: float
    reactions: list = field(default_factory=list)

    @property
    def body(self):
        return self.history[-1]

    def json(self):
        return {
            "id": self.id,
            "body": self.body,
            "user": user_json(self.login),
            "created_at": timestamp(self.created_at),
            "updated_at": timestamp(self.updated_at),
        }


@dataclass
class CheckRun:
    id: int
    head_sha: str
    name: str
    external_id: str | None = None
    details_url: str | None = None
    status: str = "queued"
    conclusion: str | None = None
    title: str | None = None
    summary: str | None = None
    actions: list = field(default_factory=list)
    history: list = field(default_factory=list)
    """(status, conclusion) after each write."""

    def json(self):
        shown = ["id", "head_sha", "name", "external_id", "details_url", "status", "conclusion"]
        output = {"title": self.title, "summary": self.summary}
        return {name: getattr(self, name) for name in shown} | {"output": output}


@dataclass(frozen=True)
class Status:
    sha: str
    state: str
    context: str
    description: str | None
    target_url: str | None


@dataclass(frozen=True)
class Token:
    secret: str
    login: str
    permissions: dict
    repository_ids: frozenset | None = None
    """None for all."""
    expires_at: float = float("inf")

    @property
    def is_installation(self):
        return self.login.endswith("[bot]")

    def reaches(self, repository):
        return self.repository_ids is None or repository.id in self.repository_ids


@dataclass(frozen=True)
class Fetch:
    repository: str
    token: Token | None


@dataclass(frozen=True)
class Delivery:
    id: int
    guid: str
    event: Event
    delivered_at: float
    status: int
    """0 if nobody answered."""
    redelivery: bool

    def json(self):
        return {
            "id": self.id,
            "guid": self.guid,
            "event": self.event.name,
            "delivered_at": timestamp(self.delivered_at),
            "status_code": self.status,
            "redelivery": self.redelivery,
        }
